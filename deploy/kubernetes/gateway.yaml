apiVersion: apps/v1
kind: Deployment
metadata:
  name: gateway
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: gateway
  template:
    metadata:
      labels:
        app.kubernetes.io/name: gateway
    spec:
      # The gateway stops first, and Hookscope then needs up to 7 s to deliver its last spans.
      terminationGracePeriodSeconds: 45
      securityContext:
        fsGroup: 1000
      initContainers:
        # A native sidecar (Kubernetes 1.29 or later) starts before the gateway and stops after it.
        - name: hookscope
          image: hookscope
          restartPolicy: Always
          ports:
            - name: hookscope
              containerPort: 9470
          env:
            # Otherwise, a Service named hookscope makes Kubernetes set this to tcp://..., and the sidecar cannot start.
            - name: HOOKSCOPE_PORT
              value: "9470"
            - name: HOOKSCOPE_TOKEN
              valueFrom:
                secretKeyRef: { name: hookscope, key: token }
            - name: HOOKSCOPE_SCRAPE_TOKEN
              valueFrom:
                secretKeyRef: { name: hookscope, key: scrape-token }
            # The first tier of deploy/fleet, or any other Collector.
            - name: OTEL_EXPORTER_OTLP_ENDPOINT
              value: http://otel-balancer:4318
            - name: POD_NAME
              valueFrom:
                fieldRef: { fieldPath: metadata.name }
            - name: OTEL_RESOURCE_ATTRIBUTES
              value: k8s.pod.name=$(POD_NAME)
          # No readiness probe: trouble in the sidecar must not take the gateway out of its service.
          startupProbe:
            httpGet: { path: /readyz, port: hookscope }
            periodSeconds: 1
            failureThreshold: 60
          livenessProbe:
            httpGet: { path: /healthz, port: hookscope }
            timeoutSeconds: 5
          resources:
            requests: { cpu: 50m, memory: 192Mi }
            limits: { memory: 512Mi }
          securityContext:
            runAsNonRoot: true
            readOnlyRootFilesystem: true
            allowPrivilegeEscalation: false
            capabilities: { drop: [ALL] }
            seccompProfile: { type: RuntimeDefault }
          volumeMounts:
            - { name: hookscope-state, mountPath: /var/lib/hookscope }
            - { name: hookscope-tmp, mountPath: /tmp }
      containers:
        - name: gateway
          image: gateway
          env:
            # The sidecar listens beyond loopback so that it can be scraped. It then wants the token from its own pod too.
            - name: HOOKSCOPE_TOKEN
              valueFrom:
                secretKeyRef: { name: hookscope, key: token }
      volumes:
        # Room for a raw-stream capture at its default cap. Use a claim if plugin state must outlive the pod.
        - name: hookscope-state
          emptyDir: { sizeLimit: 512Mi }
        - name: hookscope-tmp
          emptyDir: { sizeLimit: 64Mi }
