apiVersion: v1
kind: Service
metadata:
  name: otel-balancer
spec:
  selector:
    app.kubernetes.io/name: otel-balancer
  ports:
    - { name: otlp-grpc, port: 4317 }
    - { name: otlp-http, port: 4318 }
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: otel-balancer
spec:
  serviceName: otel-balancer
  replicas: 2
  selector:
    matchLabels:
      app.kubernetes.io/name: otel-balancer
  template:
    metadata:
      labels:
        app.kubernetes.io/name: otel-balancer
    spec:
      automountServiceAccountToken: false
      securityContext:
        runAsNonRoot: true
        fsGroup: 10001
        seccompProfile: { type: RuntimeDefault }
      containers:
        - name: collector
          image: collector
          args: [--config=/etc/otel/otel-collector.yaml, --config=/etc/otel/balancer.yaml]
          env:
            - { name: LISTEN_HOST, value: 0.0.0.0 }
            - { name: SAMPLER_PLAINTEXT, value: "true" }
          ports:
            - { name: metrics, containerPort: 8888 }
          readinessProbe:
            httpGet: { path: /, port: 13133 }
          resources:
            requests: { cpu: 200m, memory: 512Mi }
            limits: { memory: 512Mi }
          securityContext:
            readOnlyRootFilesystem: true
            allowPrivilegeEscalation: false
            capabilities: { drop: [ALL] }
          volumeMounts:
            - { name: config, mountPath: /etc/otel }
            - { name: queue, mountPath: /var/lib/otelcol }
      volumes:
        - name: config
          configMap: { name: otel-fleet }
  volumeClaimTemplates:
    - metadata:
        name: queue
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: { storage: 2Gi }
---
apiVersion: v1
kind: Service
metadata:
  name: otel-sampler
spec:
  # Headless, so that the name resolves to every pod.
  clusterIP: None
  selector:
    app.kubernetes.io/name: otel-sampler
  ports:
    - { name: otlp-grpc, port: 4317 }
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: otel-sampler
spec:
  serviceName: otel-sampler
  replicas: 2
  selector:
    matchLabels:
      app.kubernetes.io/name: otel-sampler
  template:
    metadata:
      labels:
        app.kubernetes.io/name: otel-sampler
    spec:
      automountServiceAccountToken: false
      securityContext:
        runAsNonRoot: true
        fsGroup: 10001
        seccompProfile: { type: RuntimeDefault }
      containers:
        - name: collector
          image: collector
          args: [--config=/etc/otel/otel-collector.yaml, --config=/etc/otel/sampler.yaml]
          env:
            - { name: LISTEN_HOST, value: 0.0.0.0 }
            - { name: TEMPO_ENDPOINT, value: "tempo:4317" }
            - { name: TEMPO_PLAINTEXT, value: "true" }
          ports:
            - { name: metrics, containerPort: 8888 }
          readinessProbe:
            httpGet: { path: /, port: 13133 }
          resources:
            requests: { cpu: 200m, memory: 2Gi }
            limits: { memory: 2Gi }
          securityContext:
            readOnlyRootFilesystem: true
            allowPrivilegeEscalation: false
            capabilities: { drop: [ALL] }
          volumeMounts:
            - { name: config, mountPath: /etc/otel }
            - { name: queue, mountPath: /var/lib/otelcol }
      volumes:
        - name: config
          configMap: { name: otel-fleet }
  volumeClaimTemplates:
    - metadata:
        name: queue
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: { storage: 2Gi }
