# Needs the image in a registry that the cluster can reach, a ReadWriteMany storage class, and:
#   kubectl create secret generic svmserve --from-literal=admin-keys=... --from-literal=predict-keys=... \
#     --from-literal=database-url=postgresql://...
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: svmserve-home
spec:
  accessModes: [ReadWriteMany]
  resources:
    requests: {storage: 20Gi}
---
apiVersion: v1
kind: Service
metadata:
  name: svmserve
spec:
  selector: {app.kubernetes.io/name: svmserve, app.kubernetes.io/component: api}
  ports:
    - {name: http, port: 80, targetPort: http}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: svmserve-api
spec:
  replicas: 2
  strategy:
    rollingUpdate: {maxUnavailable: 0}
  selector:
    matchLabels: {app.kubernetes.io/name: svmserve, app.kubernetes.io/component: api}
  template:
    metadata:
      labels: {app.kubernetes.io/name: svmserve, app.kubernetes.io/component: api}
    spec:
      enableServiceLinks: false  # or the Service above sets SVMSERVE_PORT=tcp://...
      automountServiceAccountToken: false
      terminationGracePeriodSeconds: 35
      securityContext: {runAsNonRoot: true, fsGroup: 10001, seccompProfile: {type: RuntimeDefault}}
      containers:
        - name: api
          image: svmserve:0.1.0
          args: [serve, --no-trainer]
          ports:
            - {name: http, containerPort: 8000}
          env:
            - {name: SVMSERVE_JOB_MEMORY_MB, value: "6144"}  # the workers' limit, by which jobs are refused
            - {name: SVMSERVE_ADMIN_KEYS_FILE, value: /run/secrets/svmserve/admin-keys}
            - {name: SVMSERVE_PREDICT_KEYS_FILE, value: /run/secrets/svmserve/predict-keys}
            - name: SVMSERVE_DATABASE_URL
              valueFrom: {secretKeyRef: {name: svmserve, key: database-url}}
          resources:
            requests: {cpu: "2", memory: 1Gi}
            limits: {cpu: "2", memory: 4Gi}
          # On a processor unlike the one that built the image, the first start compiles.
          startupProbe: {httpGet: {path: /readyz, port: http}, periodSeconds: 2, failureThreshold: 150}
          readinessProbe: {httpGet: {path: /readyz, port: http}, periodSeconds: 5, timeoutSeconds: 5}
          livenessProbe: {httpGet: {path: /healthz, port: http}, periodSeconds: 20, timeoutSeconds: 10}
          lifecycle:
            preStop: {exec: {command: [sleep, "5"]}}  # until the Service has stopped sending requests
          securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}
          volumeMounts:
            - {name: home, mountPath: /data}
            - {name: keys, mountPath: /run/secrets/svmserve, readOnly: true}
      volumes:
        - {name: home, persistentVolumeClaim: {claimName: svmserve-home}}
        - {name: keys, secret: {secretName: svmserve}}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: svmserve-worker
spec:
  replicas: 2
  selector:
    matchLabels: {app.kubernetes.io/name: svmserve, app.kubernetes.io/component: worker}
  template:
    metadata:
      labels: {app.kubernetes.io/name: svmserve, app.kubernetes.io/component: worker}
    spec:
      enableServiceLinks: false
      automountServiceAccountToken: false
      securityContext: {runAsNonRoot: true, fsGroup: 10001, seccompProfile: {type: RuntimeDefault}}
      containers:
        - name: worker
          image: svmserve:0.1.0
          args: [worker]
          env:
            - {name: SVMSERVE_JOB_PRIORITY, value: normal}
            - name: SVMSERVE_DATABASE_URL
              valueFrom: {secretKeyRef: {name: svmserve, key: database-url}}
          resources:
            requests: {cpu: "4", memory: 8Gi}
            limits: {cpu: "4", memory: 8Gi}
          securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}
          volumeMounts:
            - {name: home, mountPath: /data}
      volumes:
        - {name: home, persistentVolumeClaim: {claimName: svmserve-home}}
