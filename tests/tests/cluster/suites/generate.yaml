# Each sort of constraint, in each sort of place.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: widgets.generate.example.com}
spec:
  group: generate.example.com
  names: {kind: Widget, plural: widgets}
  scope: Namespaced
  versions:
    - name: v1
      served: true
      storage: true
      subresources: {status: {}}
      schema:
        openAPIV3Schema:
          type: object
          required: [spec]
          properties:
            spec:
              type: object
              required: [mode, size]
              x-kubernetes-validations:
                - {rule: "(self.mode == 'Remote') == has(self.remote)", message: only Remote has remote}
                - {rule: '!has(oldSelf.day) || has(self.day)', message: day cannot be removed, fieldPath: .day}
              properties:
                mode: {type: string, minLength: 1, enum: [Local, Remote]}
                size: {type: integer, default: 2, minimum: 2, maximum: 10, multipleOf: 2}
                day: {type: string, format: date}
                port: {x-kubernetes-int-or-string: true, anyOf: [{type: integer}, {type: string}]}
                remote:
                  type: object
                  required: [host]
                  x-kubernetes-validations: [{rule: self == oldSelf, message: remote is immutable}]
                  properties:
                    host: {type: string, maxLength: 20, pattern: '^[a-z.]+$'}
                ports:
                  type: array
                  minItems: 1
                  maxItems: 3
                  x-kubernetes-list-type: map
                  x-kubernetes-list-map-keys: [name]
                  items:
                    type: object
                    required: [name]
                    properties:
                      name: {type: string, maxLength: 8}
                      number:
                        type: integer
                        x-kubernetes-validations: [{rule: self >= oldSelf, reason: FieldValueForbidden}]
                labels:
                  type: object
                  minProperties: 1
                  maxProperties: 2
                  additionalProperties:
                    type: string
                    x-kubernetes-validations: [{rule: "!self.startsWith('-')", messageExpression: "'not ' + 'so'"}]
                source:
                  type: object
                  properties: {a: {type: string}, b: {type: string}}
                  oneOf: [{required: [a]}, {required: [b]}]
                address: {type: string, anyOf: [{format: ipv4}, {format: ipv6}]}
                code: {type: string, allOf: [{pattern: ^a}, {pattern: b$}], not: {enum: [ab]}}
                closed: {type: object, additionalProperties: false}
            status:
              type: object
              required: [phase]
              properties:
                phase: {type: string, enum: [Pending, Ready]}
                id:
                  type: string
                  x-kubernetes-validations: [{rule: self == oldSelf, message: id is immutable}]
