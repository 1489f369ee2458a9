# A gateway with Hookscope beside it. Set both images, create the secret `hookscope` (docs/deployment.md), then:
#
#   kubectl apply -k deploy/kubernetes
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - gateway.yaml
  # Needs the Prometheus Operator.
  - pod-monitor.yaml
images:
  - name: gateway
    newName: registry.example.com/gateway
    newTag: 1.0.0
  - name: hookscope
    newName: registry.example.com/hookscope
    newTag: 0.1.0
