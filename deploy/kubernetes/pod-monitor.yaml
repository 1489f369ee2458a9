apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  name: hookscope
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: gateway
  podMetricsEndpoints:
    - port: hookscope
      interval: 15s
      authorization:
        credentials: { name: hookscope, key: scrape-token }
