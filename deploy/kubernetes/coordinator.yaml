apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: odesweep-coordinator
  labels: {app.kubernetes.io/name: odesweep}
spec:
  serviceName: odesweep-coordinator
  replicas: 1
  selector:
    matchLabels: {app.kubernetes.io/name: odesweep, app.kubernetes.io/component: coordinator}
  template:
    metadata:
      labels: {app.kubernetes.io/name: odesweep, app.kubernetes.io/component: coordinator}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        fsGroup: 10001
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: coordinator
          image: odesweep
          args:
            - coordinator
            - --dir=/volume/state
            - --data=/volume/data
            - --listen=0.0.0.0:7421
            - --advertise=odesweep-coordinator
            - --credentials=/etc/odesweep/credentials.json
            - --log-format=json
          ports:
            - {name: grpc, containerPort: 7421}
          # The kubelet's gRPC probe cannot speak TLS. The port opens once the store is loaded,
          # and closes if the store fails.
          startupProbe: {tcpSocket: {port: grpc}, periodSeconds: 2, failureThreshold: 300}
          readinessProbe: {tcpSocket: {port: grpc}, periodSeconds: 5}
          livenessProbe: {tcpSocket: {port: grpc}, periodSeconds: 20}
          resources:
            requests: {cpu: 500m, memory: 512Mi}
            limits: {memory: 4Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: credentials, mountPath: /etc/odesweep, readOnly: true}
            - {name: volume, mountPath: /volume}
      volumes:
        - name: credentials
          secret: {secretName: odesweep-coordinator, defaultMode: 288} # 0440
  volumeClaimTemplates:
    - metadata: {name: volume}
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: {storage: 50Gi}
