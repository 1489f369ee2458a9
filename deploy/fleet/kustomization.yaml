# Two tiers of Collectors, for tail sampling. The flag lets kustomize read otel-collector.yaml from outside this folder:
#
#   kubectl kustomize --load-restrictor LoadRestrictionsNone deploy/fleet | kubectl apply -f -
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - collectors.yaml
configMapGenerator:
  - name: otel-fleet
    files:
      - ../../otel-collector.yaml
      - balancer.yaml
      - sampler.yaml
images:
  - name: collector
    newName: ghcr.io/open-telemetry/opentelemetry-collector-releases/opentelemetry-collector-contrib
    newTag: 0.159.0
