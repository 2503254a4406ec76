# It expects a ConfigMap and a Secret, both called kwire:
#   kubectl create configmap kwire --from-file=kwire.toml      with audit_log = "/dev/stdout", and the store's url for its dir
#   kubectl create secret generic kwire --from-env-file=secrets.env      with KWIRE_STORE=postgres://…
apiVersion: apps/v1
kind: Deployment
metadata: { name: kwire }
spec:
  replicas: 2
  selector: { matchLabels: { app: kwire } }
  template:
    metadata: { labels: { app: kwire } }
    spec:
      terminationGracePeriodSeconds: 40
      automountServiceAccountToken: false
      containers:
        - name: kwire
          image: registry.example.com/kwire:0.1.0
          ports: [{ name: http, containerPort: 8080 }]
          envFrom: [{ secretRef: { name: kwire } }]
          volumeMounts: [{ name: config, mountPath: /etc/kwire }]
          readinessProbe: { httpGet: { path: /healthz, port: http } }
          livenessProbe: { httpGet: { path: /healthz, port: http } }
          resources: { requests: { cpu: 50m, memory: 128Mi }, limits: { memory: 1Gi } }
          securityContext:
            runAsNonRoot: true
            readOnlyRootFilesystem: true
            allowPrivilegeEscalation: false
            capabilities: { drop: [ALL] }
      volumes: [{ name: config, configMap: { name: kwire } }]
---
apiVersion: v1
kind: Service
metadata: { name: kwire }
spec:
  selector: { app: kwire }
  ports: [{ port: 80, targetPort: http }]
