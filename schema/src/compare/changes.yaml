# Changes to the schema of `spec`, from `base` (or from `v1beta1`) to `head`, and what each finds: a kind of
# loss or a refusing keyword, and the path. A finding has a witness unless a reason follows in brackets.

# Pruning.
a property is removed:
  base: &ab {type: object, properties: &a-b {a: &string {type: string}, b: *string}}
  head: &a {type: object, properties: {a: *string}}
  finds: [Property spec.b]
an open object is emptied:
  base: &open {type: object, x-kubernetes-preserve-unknown-fields: true}
  head: &bare {type: object}
  finds: [Emptied spec]
an open object is closed:
  base: {<<: *a, x-kubernetes-preserve-unknown-fields: true}
  head: *a
  finds: [Closed spec]
a property is removed under a marker:
  base: *ab
  head: {<<: *a, x-kubernetes-preserve-unknown-fields: true}
  finds: []
a map becomes an object:
  base: &map {type: object, additionalProperties: *string}
  head: *a
  finds: [Map spec]
additionalProperties true keeps one level:
  base: *open
  head: {type: object, additionalProperties: true}
  finds: [Flattened spec]
additionalProperties false refuses what it does not keep:
  base: *map
  head: {type: object, additionalProperties: false}
  finds: [additionalProperties spec]
a marker stops at a child:
  v1beta1: {type: object, properties: {child: *a}}
  head: {<<: *open, properties: {child: *a}}
  finds: [BelowMarker spec.child, Unlisted(1)]
listed objects close quietly:
  v1beta1: {type: array, items: *a}
  head: {type: array, items: *a}
  finds: ["Unlisted(2) spec[*]"]
a free-form object is closed once, not at every level:
  v1beta1: *bare
  head: {type: object, properties: {child: {type: object, properties: {inner: *a}}}}
  finds: [Closed spec, Unlisted(1), type spec.child]
a key that was not listed is declared empty:
  v1beta1: *a
  head: {type: object, properties: {a: *string, marker: *bare}}
  finds: [DeclaredEmpty spec.marker, Unlisted(2) spec, type spec.marker]
an embedded resource loses its implicit keys:
  base: {<<: *a, x-kubernetes-embedded-resource: true}
  head: {type: object, properties: {a: *string, apiVersion: *string, kind: *string, metadata: *bare}}
  finds: [Emptied spec.metadata]
a null is dropped:
  base: {type: string, nullable: true}
  head: *string
  finds: [Null spec]
a required field is renamed, so no object suits both sides:
  base: {type: object, required: [a], properties: {a: *string}}
  head: {type: object, required: [b], properties: {b: *string}}
  finds: [Property spec.a (NotFound), required spec.b]
a loss lies below required fields, a oneOf and a rule:
  base:
    <<: &guarded
      type: object
      required: [name, ports]
      oneOf: [{required: [git]}, {required: [oci]}]
      x-kubernetes-validations: [{rule: "!has(self.child) || (has(self.mode) && self.mode == 'Custom')"}]
    properties:
      <<: &guards
        name: {type: string, pattern: '^[A-Z]{2}-\d+$', minLength: 6}
        ports: {type: array, minItems: 2, x-kubernetes-list-type: set, items: {type: integer, minimum: 80}}
        git: {type: object, minProperties: 1, properties: {url: {type: string, format: uri}}}
        oci: *a
        mode: {type: string, enum: [Auto, Custom]}
      child: *ab
  head: {<<: *guarded, properties: {<<: *guards, child: *a}}
  finds: [Property spec.child.b]

# Scalars.
int-or-string becomes a string:
  base: {x-kubernetes-int-or-string: true}
  head: *string
  finds: [type spec]
a number with whole members becomes an integer:
  base: {type: number, enum: [1, 2]}
  head: &integer {type: integer}
  finds: []
items are no longer nullable:
  base: {type: array, items: {type: string, nullable: true}}
  head: &strings {type: array, items: *string}
  finds: ["type spec[*]"]
an enum meets a nullable field:
  base: {type: boolean, nullable: true}
  head: {type: boolean, nullable: true, enum: [true, false]}
  finds: [enum spec]
an enum covers a range:
  base: {type: integer, minimum: 1, maximum: 3}
  head: {type: integer, enum: [3, 2, 1]}
  finds: []
an enum leaves a gap in a range:
  base: {type: integer, minimum: 1, maximum: 3}
  head: {type: integer, enum: [1, 3]}
  finds: [enum spec]
a bound becomes exclusive:
  base: {type: number, maximum: 1.5}
  head: {type: number, maximum: 1.5, exclusiveMaximum: true}
  finds: [maximum spec]
a bound cuts off no multiple:
  base: {type: integer, multipleOf: 5, maximum: 14}
  head: {type: integer, maximum: 10}
  finds: []
a multiple gets coarser:
  base: {type: integer, multipleOf: 2}
  head: {type: integer, multipleOf: 4}
  finds: [multipleOf spec]
a length follows from the pattern:
  base: {type: string, pattern: '^[a-z]{1,8}$'}
  head: {type: string, minLength: 1, maxLength: 8}
  finds: []
patterns differ only beyond the longest length:
  base: {type: string, pattern: '^a+$', maxLength: 3}
  head: {type: string, pattern: '^a{1,3}$'}
  finds: []
a long limit meets a pattern:
  base: {type: string, pattern: '^[a-z0-9]([-a-z0-9]*[a-z0-9])?$'}
  head: {type: string, maxLength: 32768}
  finds: [maxLength spec]
a limit is too long for any witness:
  base: *string
  head: {type: string, maxLength: 1000000}
  finds: [maxLength spec (NotFound)]
a pattern is too large to compare:
  base: {type: string, pattern: '^[ab]*a[ab]{24}$'}
  head: {type: string, pattern: '^(a|b)*a(a|b){24}$'}
  finds: [pattern spec (NotFound)]
a format narrows:
  base: {type: string, format: uuid}
  head: {type: string, format: uuid4}
  finds: [format spec]
a format is never empty:
  base: {type: string, format: date-time}
  head: {type: string, format: date-time, minLength: 1}
  finds: []
a format meets a length:
  base: {type: string, format: uri}
  head: {type: string, format: uri, maxLength: 2048}
  finds: [maxLength spec]
an enum has a format:
  base: {type: string, enum: [192.0.2.1]}
  head: {type: string, format: ipv4}
  finds: []

# Lists and objects.
a map list gets a limit:
  base: &keyed
    type: array
    x-kubernetes-list-type: map
    x-kubernetes-list-map-keys: [a]
    items: &item {<<: *ab, required: [a, b]}
  head: {<<: *keyed, maxItems: 64}
  finds: [maxItems spec]
a set of two members gets a limit of two:
  base: &flags {type: array, x-kubernetes-list-type: set, items: {type: string, enum: [r, w]}}
  head: {<<: *flags, maxItems: 2}
  finds: []
a map list gains a key:
  base: *keyed
  head: {<<: *keyed, x-kubernetes-list-map-keys: [b, a]}
  finds: []
a map list changes its key:
  base: *keyed
  head: {<<: *keyed, x-kubernetes-list-map-keys: [b]}
  finds: [x-kubernetes-list-type spec]
a set becomes a map list:
  base: {type: array, x-kubernetes-list-type: set, items: {<<: *item, x-kubernetes-map-type: atomic}}
  head: *keyed
  finds: [x-kubernetes-list-type spec]
a list may not be empty:
  base: *strings
  head: {<<: *strings, minItems: 1}
  finds: [minItems spec]
a map gets a limit:
  base: *map
  head: {<<: *map, maxProperties: 16}
  finds: [maxProperties spec]
a required key gives the fewest keys:
  base: {<<: *ab, required: [a]}
  head: {<<: *ab, minProperties: 1}
  finds: []
a new default exceeds the most keys:
  base: {<<: *ab, maxProperties: 1}
  head: {type: object, maxProperties: 1, properties: {a: *string, b: {type: string, default: x}}}
  finds: [maxProperties spec]
a default makes its parent, which lacks nothing:
  base: {type: object, properties: {child: *a}}
  head: {type: object, properties: {child: {<<: *a, default: {}}}}
  finds: []

# Junctors.
branches are reordered:
  base: {<<: *ab, oneOf: [{required: [a]}, {required: [b]}]}
  head: {<<: *ab, oneOf: [{required: [b]}, {required: [a]}]}
  finds: []
a oneOf gains a branch for a new field:
  base: {<<: *ab, oneOf: [{required: [a]}, {required: [b]}]}
  head:
    type: object
    properties: {<<: *a-b, c: *string}
    oneOf: [{required: [a]}, {required: [b]}, {required: [c]}]
  finds: []
a branch is removed:
  base: {<<: *ab, anyOf: [{required: [a]}, {required: [b]}]}
  head: {<<: *ab, anyOf: [{required: [a]}]}
  finds: [anyOf spec]
two fields now exclude each other:
  base: *ab
  head: {<<: *ab, not: {required: [a, b]}}
  finds: [not spec]
a bound moves into allOf:
  base: {type: integer, minimum: 1}
  head: {type: integer, allOf: [{minimum: 1}]}
  finds: []
a bound moves out of allOf:
  base: {type: object, properties: {size: *integer}, allOf: [{properties: {size: {minimum: 1}}}]}
  head: {type: object, properties: {size: {type: integer, minimum: 1}}}
  finds: []
two patterns become one:
  base: {type: string, anyOf: [{pattern: ^a}, {pattern: ^b}]}
  head: {type: string, pattern: '^[ab]'}
  finds: []

# Rules.
a rule is loosened:
  base: {type: integer, x-kubernetes-validations: [{rule: self > 5}]}
  head: {type: integer, x-kubernetes-validations: [{rule: self >= 0}]}
  finds: []
a rule is tightened:
  base: {type: integer, x-kubernetes-validations: [{rule: self >= 5}]}
  head: {type: integer, x-kubernetes-validations: [{rule: 5 < self}]}
  finds: [x-kubernetes-validations spec]
a rule replaces a keyword:
  base: {type: string, pattern: '^https://', maxLength: 20}
  head: {type: string, x-kubernetes-validations: [{rule: "self.startsWith('http') && size(self) <= 20"}]}
  finds: []
a keyword replaces a rule:
  base: {type: string, x-kubernetes-validations: [{rule: "self in ['a', 'b']"}]}
  head: {type: string, enum: [b, a]}
  finds: []
a keyword replaces a rule on the parent:
  base: {type: object, required: [size], properties: {size: *integer}, x-kubernetes-validations: [{rule: self.size > 0}]}
  head: {type: object, required: [size], properties: {size: {type: integer, minimum: 1}}}
  finds: []
a rule is respelt, split and weakened:
  base:
    <<: &range {type: object, required: [min, max], properties: {min: *integer, max: *integer}}
    x-kubernetes-validations: [{rule: self.min <= self.max && self.max % 2 == 0}]
  head:
    <<: *range
    x-kubernetes-validations: [{rule: (self.max%2==0)}, {rule: self.max == 0 || self.min <= self.max}]
  finds: []
a rule compares two fields:
  base: *range
  head: {<<: *range, x-kubernetes-validations: [{rule: self.min <= self.max}]}
  finds: [x-kubernetes-validations spec]
a rule is only about a new field:
  base: *a
  head: {<<: *ab, x-kubernetes-validations: [{rule: "!has(self.b) || (has(self.a) && self.a != self.b)"}]}
  finds: []
a rule is only about a new member:
  base: {type: object, required: [mode], properties: {a: *string, mode: {type: string, enum: [Old]}}}
  head:
    type: object
    properties: {a: *string, mode: {type: string, enum: [Old, New]}}
    x-kubernetes-validations: [{rule: "self.mode == 'New' ? isURL(self.a) : true"}]
  finds: []
a rule counts one more field:
  base: {<<: *ab, x-kubernetes-validations: [{rule: has(self.a) != has(self.b)}]}
  head:
    type: object
    properties: {<<: *a-b, c: *string}
    x-kubernetes-validations: [{rule: "[has(self.a), has(self.b), has(self.c)].exists_one(x, x)"}]
  finds: []
a rule wants unique names:
  base: &items {type: array, maxItems: 8, items: {type: object, required: [a], properties: {a: {type: string, maxLength: 9}}}}
  head: {<<: *items, x-kubernetes-validations: [{rule: "self.all(x, self.exists_one(y, x.a == y.a))"}]}
  finds: [x-kubernetes-validations spec]
a rule judges the keys of a map:
  base: &few {<<: *map, maxProperties: 8}
  head: {<<: *few, x-kubernetes-validations: [{rule: "self.all(key, key.size() < 64)"}]}
  finds: [x-kubernetes-validations spec]
a field becomes immutable:
  base: *string
  head: {type: string, x-kubernetes-validations: [{rule: self == oldSelf}]}
  finds: [x-kubernetes-validations spec (OnUpdate)]
a new field may not be removed:
  base: *a
  head: {<<: *ab, x-kubernetes-validations: [{rule: "!has(oldSelf.b) || has(self.b)"}]}
  finds: []
a default breaks an unchanged rule:
  base: {<<: *ab, x-kubernetes-validations: &exclusive [{rule: "!(has(self.a) && has(self.b))"}]}
  head: {type: object, properties: {a: *string, b: {type: string, default: x}}, x-kubernetes-validations: *exclusive}
  finds: [x-kubernetes-validations spec]
a rule is beyond the search:
  base: *integer
  head: {type: integer, x-kubernetes-validations: [{rule: self * self != 1522756}]}
  finds: [x-kubernetes-validations spec (NotFound)]
