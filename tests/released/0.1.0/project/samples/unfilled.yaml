apiVersion: example.com/v1
kind: Gadget
metadata: {name: unfilled}
spec:
  size: ${SIZE}
