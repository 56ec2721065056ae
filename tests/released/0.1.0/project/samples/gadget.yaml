apiVersion: example.com/v1
kind: Gadget
metadata: {name: sample}
spec:
  extras: [{name: a, colour: red}]
  size: huge
  # crdlint: ignore[pruned-field] read by our own tooling
  shape: round
  weight: 1
