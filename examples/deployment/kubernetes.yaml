# Three copies of one pipeline. The Secret `deals` holds DATABASE_URL, and the image holds `bycatch`.
apiVersion: v1
kind: ConfigMap
metadata: {name: deals}
data:
  deals.yaml: |
    name: deals
    state_dir: /state
    store: {postgres: {url: "${DATABASE_URL}"}}
    source: {kafka: {brokers: "kafka:9092", topic: deals}}
    sink: {postgres: {url: "${DATABASE_URL}", table: deals}}
    metrics: {prometheus: {listen: "0.0.0.0:9464"}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: deals}
spec:
  replicas: 3
  selector:
    matchLabels: {app: deals}
  template:
    metadata:
      labels: {app: deals}
    spec:
      terminationGracePeriodSeconds: 30
      containers:
        - name: bycatch
          image: registry.example.com/bycatch
          command: [bycatch, run, /config/deals.yaml]
          envFrom:
            - secretRef: {name: deals}
          ports:
            - {name: metrics, containerPort: 9464}
          # As long as `retry.outage_limit`.
          startupProbe:
            httpGet: {path: /healthz, port: metrics}
            periodSeconds: 5
            failureThreshold: 180
          livenessProbe:
            httpGet: {path: /healthz, port: metrics}
          resources:
            requests: {cpu: "1", memory: 512Mi}
          volumeMounts:
            - {name: config, mountPath: /config, readOnly: true}
            - {name: state, mountPath: /state}
      volumes:
        - name: config
          configMap: {name: deals}
        - name: state
          emptyDir: {}
