# A CRD, then objects that it refuses. No object has faults under two keys of one map, since the
# server reports those in a random order.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: widgets.wording.example.com}
spec:
  group: wording.example.com
  names: {kind: Widget, plural: widgets}
  scope: Namespaced
  versions:
    - name: v1
      served: true
      storage: true
      subresources:
        status: {}
        scale: {specReplicasPath: .spec.replicas, statusReplicasPath: .status.replicas}
      schema:
        openAPIV3Schema:
          type: object
          x-kubernetes-validations: [{rule: self.metadata.name != 'taken'}]
          properties:
            spec:
              type: object
              properties: &fields
                replicas: {type: integer}
                text: {type: string, minLength: 2, maxLength: 3, pattern: '^[a-z]+$'}
                letter: {type: string, maxLength: 1, enum: [a, <b>]}
                day: {type: string, format: date, minLength: 3}
                count: {type: integer, format: int32, minimum: 10, maximum: 20, multipleOf: 5}
                ratio: {type: number, minimum: 0.00001, maximum: 1000000000, exclusiveMaximum: true}
                port: {x-kubernetes-int-or-string: true, anyOf: [{type: integer}, {type: string}]}
                list:
                  type: array
                  minItems: 2
                  maxItems: 3
                  items: {type: string, enum: [a]}
                set: {type: array, maxItems: 4, x-kubernetes-list-type: set, items: {type: string}}
                keyed:
                  type: array
                  x-kubernetes-list-type: map
                  x-kubernetes-list-map-keys: [name, id]
                  items:
                    type: object
                    required: [name, id]
                    properties: {name: {type: string}, id: {type: integer}}
                map:
                  type: object
                  minProperties: 1
                  maxProperties: 1
                  additionalProperties:
                    type: string
                    pattern: ^a
                    x-kubernetes-validations: [{rule: self != 'b', message: is b}]
                pair:
                  type: object
                  minProperties: 2
                  required: [b, a]
                  properties: {a: {type: string}, b: {type: string}, c: {type: string, minLength: 1}}
                closed: {type: object, additionalProperties: false}
                address: {type: string, anyOf: [{format: ipv4}, {format: ipv6}]}
                choice:
                  type: object
                  properties: {a: {type: string}, b: {type: string}}
                  oneOf: [{required: [a]}, {required: [b], properties: {b: {minLength: 2}}}]
                both: {type: string, allOf: [{pattern: ^a}, {pattern: b$}], not: {enum: [ab]}}
                resource:
                  type: object
                  x-kubernetes-embedded-resource: true
                  x-kubernetes-preserve-unknown-fields: true
                reasons:
                  type: object
                  properties: {k: {type: integer}, m: {type: object, additionalProperties: {type: string}}}
                  x-kubernetes-validations:
                    - {rule: self.k != 1, message: one, reason: FieldValueForbidden}
                    - {rule: self.k != 2, message: two, reason: FieldValueRequired, fieldPath: ".m['a.b']"}
                    - {rule: self.k != 3, message: three, reason: FieldValueDuplicate}
                    - {rule: self.k < 4, messageExpression: "'is ' + 'large'"}
                    - {rule: self.k < 5, message: is large}
                sum:
                  type: integer
                  x-kubernetes-validations:
                    - {rule: self != 1 || 1 / (self - 1) == 0}
                    - {rule: self != 2 || 1 % (self - 2) == 0}
                    - {rule: 'self != 3 || [0][self] == 0'}
                    - {rule: self != 4 || self + 9223372036854775807 > 0}
                    - {rule: 'self != 5 || [0][?self].value() == 0'}
                parsed:
                  type: string
                  maxLength: 20
                  x-kubernetes-validations:
                    - {rule: self != 'int' || int(self) > 0}
                    - {rule: self != 'double' || double(self) > 0.0}
                    - {rule: self != 'duration' || duration(self) > duration('0s')}
                link: {type: string, maxLength: 20, x-kubernetes-validations: [{rule: url(self).getScheme() != ''}]}
                ip: {type: string, maxLength: 20, x-kubernetes-validations: [{rule: ip(self).family() == 4}]}
                range: {type: string, maxLength: 20, x-kubernetes-validations: [{rule: cidr(self).prefixLength() > 0}]}
                amount: {type: string, maxLength: 20, x-kubernetes-validations: [{rule: quantity(self).isInteger()}]}
            status: {type: object, properties: *fields}
---
- {metadata: {name: taken}}
- {metadata: {name: Not_A_Name}}
- {metadata: {name: w, labels: {a: -b}}}
- {metadata: {name: w, labels: {-a: b}}}
- {spec: {replicas: -1}}
- {spec: {replicas: 3000000000}}
- {spec: {text: A}}
- {spec: {text: "A\t\u00e9\u0001\u00a0"}}
- {spec: {text: "\t\u00a0\u0001"}}
- {spec: {text: 1}}
- {spec: {letter: bb}}
- {spec: {letter: 1.5}}
- {spec: {letter: {z: [1, null, true, 0.5], a: <}}}
- {spec: {letter: [a, 0.5, null, "<"]}}
- {spec: {day: x}}
- {spec: {day: 1}}
- {spec: {day: true}}
- {spec: {count: 1}}
- {spec: {count: 21}}
- {spec: {count: 15.5}}
- {spec: {count: a}}
- {spec: {ratio: 0.000001}}
- {spec: {ratio: 1000000000.5}}
- {spec: {ratio: 1.5e+30}}
- {spec: {ratio: 1000000000}}
- {spec: {port: true}}
- {spec: {port: 1.5}}
- {spec: {list: [b]}}
- {spec: {list: [a, null, b, a]}}
- {spec: {set: [a, a, a, b, b]}}
- {spec: {keyed: [{name: a, id: 1}, {name: a, id: 1}, {name: a, id: 1}]}}
- {spec: {keyed: [{name: a}, {name: a}]}}
- {spec: {keyed: [a, a]}}
- {spec: {map: {}}}
- {spec: {map: {a.b: b}}}
- {spec: {map: {a: a, b: b}}}
- {spec: {pair: {c: ""}}}
- {spec: {closed: {a: 1}}}
- {spec: {address: x}}
- {spec: {choice: {}}}
- {spec: {choice: {b: x}}}
- {spec: {choice: {a: x, b: xx}}}
- {spec: {both: x}}
- {spec: {both: a}}
- {spec: {both: ab}}
- {spec: {resource: {}}}
- {spec: {reasons: {}}}
- {spec: {reasons: {k: 1}}}
- {spec: {reasons: {k: 2}}}
- {spec: {reasons: {k: 3}}}
- {spec: {reasons: {k: 5}}}
- {spec: {sum: 1}}
- {spec: {sum: 2}}
- {spec: {sum: 3}}
- {spec: {sum: 4}}
- {spec: {sum: 5}}
- {spec: {parsed: int}}
- {spec: {parsed: double}}
- {spec: {parsed: duration}}
- {spec: {link: ""}}
- {spec: {link: "abc"}}
- {spec: {link: ":x"}}
- {spec: {link: "\n"}}
- {spec: {ip: "abc"}}
- {spec: {ip: "1.2.3"}}
- {spec: {ip: "1.2.3.4.5"}}
- {spec: {ip: "1.2.3.256"}}
- {spec: {ip: "01.2.3.4"}}
- {spec: {ip: "1..2.3"}}
- {spec: {ip: "1.2.3.4/8"}}
- {spec: {range: "1.2.3.4"}}
- {spec: {range: "1.2.3/8"}}
- {spec: {range: "1.2.3.4/33"}}
- {spec: {range: "1.2.3.4/a"}}
- {spec: {amount: "1GB"}}
- {spec: {text: A, set: [a, a], sum: 1}}
- {status: {text: A}}
- {status: {replicas: -1}}
- {status: {address: x}}
- {status: {pair: {}}}
- {status: {map: {a: b}}}
- {status: {set: [a, a]}}
