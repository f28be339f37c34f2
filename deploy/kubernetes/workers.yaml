apiVersion: apps/v1
kind: Deployment
metadata:
  name: odesweep-worker
  labels: {app.kubernetes.io/name: odesweep}
spec:
  replicas: 1
  # Every GPU may be taken, so an old pod has to go before a new one can start.
  strategy: {type: Recreate}
  selector:
    matchLabels: {app.kubernetes.io/name: odesweep, app.kubernetes.io/component: worker}
  template:
    metadata:
      labels: {app.kubernetes.io/name: odesweep, app.kubernetes.io/component: worker}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      # A worker needs up to 28 s to save its trainings and hand them in.
      terminationGracePeriodSeconds: 45
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        fsGroup: 10001
        seccompProfile: {type: RuntimeDefault}
      tolerations:
        - {key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}
      containers:
        # It opens no port to probe. It replaces a hung slot itself, and exits if none can start.
        - name: worker
          image: odesweep
          args:
            - worker
            - --access=/etc/odesweep/access.json
            - --cache=/cache
            - --log-format=json
          resources:
            limits: {cpu: 4, memory: 16Gi, nvidia.com/gpu: 1}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: access, mountPath: /etc/odesweep, readOnly: true}
            - {name: cache, mountPath: /cache}
      volumes:
        - name: access
          secret: {secretName: odesweep-worker, defaultMode: 288} # 0440
        - name: cache
          emptyDir: {}
