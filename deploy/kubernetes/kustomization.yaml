# A base to build an overlay on. `odesweep launch kubernetes --secrets-only` makes the two Secrets
# that it names.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [service.yaml, coordinator.yaml, workers.yaml]
