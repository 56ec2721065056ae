crdName: widgets.acme.io
tests:
  onCreate:
    - initial: "{apiVersion: acme.io/v1, kind: Widget, spec: {zone: a, size: 11}}"
      expectedError: spec.size in body should be less than or equal to 10
