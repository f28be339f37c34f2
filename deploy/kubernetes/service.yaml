apiVersion: v1
kind: Service
metadata:
  name: odesweep-coordinator
  labels: {app.kubernetes.io/name: odesweep}
spec:
  selector: {app.kubernetes.io/name: odesweep, app.kubernetes.io/component: coordinator}
  ports:
    - {name: grpc, port: 7421, targetPort: grpc}
