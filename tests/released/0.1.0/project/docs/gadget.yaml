apiVersion: example.com/v1
kind: Gadget
metadata: {name: tutorial}
spec:
  size: huge
