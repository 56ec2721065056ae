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
  head: {type: integer, x-kubernetes-validations: [{rule: self / 7 / 11 != 99}]}
  finds: [x-kubernetes-validations spec (NotFound)]
a rule compares two durations:
  base: &times
    type: object
    required: [a, b]
    properties: {a: &seconds {type: string, maxLength: 16, pattern: '^[0-9]+s$'}, b: *seconds}
  head: {<<: *times, x-kubernetes-validations: [{rule: "duration(self.a) <= duration(self.b)"}]}
  finds: [x-kubernetes-validations spec]
a duration loses its bound, in another unit:
  base: {<<: *seconds, x-kubernetes-validations: [{rule: "duration(self) <= duration('1h')"}]}
  head: {<<: *seconds, x-kubernetes-validations: [{rule: "duration(self) < duration('60m')"}]}
  finds: [x-kubernetes-validations spec]
a duration may be longer:
  base: {<<: *seconds, x-kubernetes-validations: [{rule: "duration(self) <= duration('1h')"}]}
  head: {<<: *seconds, x-kubernetes-validations: [{rule: "duration('90m') > duration(self)"}]}
  finds: []
a URL needs a scheme:
  base: {<<: &short {type: string, maxLength: 64}, x-kubernetes-validations: [{rule: isURL(self)}]}
  head: {<<: *short, x-kubernetes-validations: [{rule: "isURL(self) && url(self).getScheme() == 'https'"}]}
  finds: [x-kubernetes-validations spec]
a URL may have no port:
  base: {<<: *short, x-kubernetes-validations: [{rule: "isURL(self)"}]}
  head: {<<: *short, x-kubernetes-validations: [{rule: "url(self).getPort() == ''"}]}
  finds: [x-kubernetes-validations spec]
a quantity has a lower limit:
  base: {<<: *short, x-kubernetes-validations: [{rule: "!quantity(self).isGreaterThan(quantity('1Gi'))"}]}
  head: {<<: *short, x-kubernetes-validations: [{rule: "quantity(self).compareTo(quantity('1G')) <= 0"}]}
  finds: [x-kubernetes-validations spec]
an address may not be local:
  base: {<<: *short, x-kubernetes-validations: [{rule: "isIP(self)"}]}
  head: {<<: *short, x-kubernetes-validations: [{rule: "!ip(self).isLoopback()"}]}
  finds: [x-kubernetes-validations spec]
an address is in a smaller range:
  base: {<<: *short, x-kubernetes-validations: [{rule: "cidr('10.0.0.0/8').containsIP(self)"}]}
  head: {<<: *short, x-kubernetes-validations: [{rule: "cidr('10.0.0.0/9').containsIP(self)"}]}
  finds: [x-kubernetes-validations spec]
a range is larger:
  base: {<<: *short, x-kubernetes-validations: [{rule: "cidr(self).prefixLength() <= 28"}]}
  head: {<<: *short, x-kubernetes-validations: [{rule: "cidr(self).prefixLength() < 28"}]}
  finds: [x-kubernetes-validations spec]
a version is newer:
  base: {<<: *short, x-kubernetes-validations: [{rule: "isSemver(self)"}]}
  head: {<<: *short, x-kubernetes-validations: [{rule: "semver(self).major() >= 1"}]}
  finds: [x-kubernetes-validations spec]
a name has fewer parts:
  base: {<<: *short, x-kubernetes-validations: [{rule: "size(self.split('.')) <= 5"}]}
  head: {<<: *short, x-kubernetes-validations: [{rule: "size(self.split('.')) <= 4"}]}
  finds: [x-kubernetes-validations spec]
a name is a label:
  base: {<<: *short, x-kubernetes-validations: [{rule: "!format.dns1123Subdomain().validate(self).hasValue()"}]}
  head: {<<: *short, x-kubernetes-validations: [{rule: "!format.dns1123Label().validate(self).hasValue()"}]}
  finds: [x-kubernetes-validations spec]
a list has a largest sum:
  base: &numbers {type: array, maxItems: 12, items: {type: integer, minimum: 0, maximum: 100}}
  head: {<<: *numbers, x-kubernetes-validations: [{rule: "self.sum() <= 1000"}]}
  finds: [x-kubernetes-validations spec]
a list is sorted:
  base: *numbers
  head: {<<: *numbers, x-kubernetes-validations: [{rule: "self.isSorted()"}]}
  finds: [x-kubernetes-validations spec]
only a list of three different items shows it:
  base: {<<: *numbers, x-kubernetes-validations: [{rule: "self.exists(n, n == 1)"}, {rule: "self.exists(n, n == 2)"}, {rule: "self.exists(n, n == 3)"}]}
  head: {<<: *numbers, x-kubernetes-validations: [{rule: "self.exists(n, n == 1)"}, {rule: "self.exists(n, n == 2)"}, {rule: "self.exists(n, n == 3)"}, {rule: "self.all(n, n != 7)"}]}
  finds: [x-kubernetes-validations spec]
a rule is respelt by logic:
  base: {<<: &pair {type: object, properties: {a: *short, b: *short}}, x-kubernetes-validations: [{rule: "!has(self.a) || isURL(self.a) && url(self.a).getScheme() in ['http', 'https']"}]}
  head: {<<: *pair, x-kubernetes-validations: [{rule: "has(self.a) ? !(!isURL(self.a) || 'https' != url(self.a).getScheme() && url(self.a).getScheme() != 'http') : true"}]}
  finds: []
a quantifier is turned round:
  base: {<<: *numbers, x-kubernetes-validations: [{rule: "self.all(n, n * n < 50)"}]}
  head: {<<: *numbers, x-kubernetes-validations: [{rule: "!self.exists(m, 49 < m * m)"}]}
  finds: []
a guard that can fail becomes a condition:
  base: {<<: *pair, x-kubernetes-validations: [{rule: "!isURL(self.a) || !has(self.b)"}]}
  head: {<<: *pair, x-kubernetes-validations: [{rule: "isURL(self.a) ? !has(self.b) : true"}]}
  finds: [x-kubernetes-validations spec]
a rule agrees on both sides of each test:
  base:
    <<: &link {type: object, required: [a, copies], properties: {a: *short, copies: {type: integer, minimum: 0}}}
    x-kubernetes-validations: [{rule: "self.copies < 1 || isURL(self.a)"}]
  head: {<<: *link, x-kubernetes-validations: [{rule: "self.copies == 0 || isURL(self.a)"}]}
  finds: [x-kubernetes-validations spec (Agrees)]
a rule extends to a new member:
  base:
    <<: &terms {type: array, maxItems: 9, items: {type: object, properties: {a: *short, op: {type: string, enum: [In, Gt]}}}}
    x-kubernetes-validations: [{rule: "self.all(x, x.op == 'Gt' ? int(x.a) >= 0 : true)"}]
  head:
    <<: *terms
    items: {type: object, properties: {a: *short, op: {type: string, enum: [In, Gt, Gte]}}}
    x-kubernetes-validations: [{rule: "self.all(x, x.op == 'Gt' || x.op == 'Gte' ? int(x.a) >= 0 : true)"}]
  finds: []
one of many fields may now be set:
  base:
    <<: &many {type: object, properties: {a: *string, b: *string, c: *string, d: *string, e: *string, f: *string, g: *string, h: *string, i: *string, j: *string, k: *string}}
    x-kubernetes-validations: [{rule: "[has(self.a), has(self.b), has(self.c), has(self.d), has(self.e), has(self.f), has(self.g), has(self.h), has(self.i), has(self.j), has(self.k)].filter(x, x).size() == 0"}]
  head:
    <<: *many
    x-kubernetes-validations: [{rule: "[has(self.a), has(self.b), has(self.c), has(self.d), has(self.e), has(self.f), has(self.g), has(self.h), has(self.i), has(self.j)].filter(x, x).size() == 0"}]
  finds: [x-kubernetes-validations spec (Agrees)]
a test is never reached:
  base: {<<: *short, x-kubernetes-validations: [{rule: "isIP(self)"}]}
  head: {<<: *short, x-kubernetes-validations: [{rule: "isIP(self) && size(self) * 7 != 259"}]}
  finds: [x-kubernetes-validations spec (NotFound)]
a test for a new member can fail:
  base: &modes {type: object, properties: {a: *string, mode: {type: string, enum: [Old]}}}
  head: {<<: *modes, x-kubernetes-validations: [{rule: "self.mode != 'New' || !has(self.a)"}]}
  finds: [x-kubernetes-validations spec]
only an update can set what is now refused:
  base: {<<: *a, x-kubernetes-validations: [&later {rule: "oldSelf.hasValue() || !has(self.a)", optionalOldSelf: true}]}
  head: {<<: *a, x-kubernetes-validations: [*later, {rule: "!has(self.a) || self.a != 'x'"}]}
  finds: [x-kubernetes-validations spec (NotFound)]
a rule for updates is respelt:
  base: {<<: *ab, x-kubernetes-validations: [{rule: "self == oldSelf"}]}
  head: {<<: *ab, x-kubernetes-validations: [{rule: "!(oldSelf != self)"}]}
  finds: []
a rule for updates is tightened:
  base: {<<: *seconds, x-kubernetes-validations: [{rule: "duration(self) >= duration(oldSelf)"}]}
  head: {<<: *seconds, x-kubernetes-validations: [{rule: "duration(self) > duration(oldSelf)"}]}
  finds: [x-kubernetes-validations spec (OnUpdate)]
a loss lies beside a rule that compares durations:
  base:
    <<: *times
    properties: {a: *seconds, b: *seconds, c: *string}
    x-kubernetes-validations: &ordered [{rule: "duration(self.a) > duration(self.b) + duration('1m')"}]
  head: {<<: *times, x-kubernetes-validations: *ordered}
  finds: [Property spec.c]
an open object becomes an embedded resource:
  base: *open
  head: {<<: *open, x-kubernetes-embedded-resource: true}
  finds: [Metadata spec.metadata, x-kubernetes-embedded-resource spec]
a rule gains a guard:
  base: {<<: *pair, x-kubernetes-validations: [{rule: "isURL(self.a) ? self.a < self.b : true"}]}
  head: {<<: *pair, x-kubernetes-validations: [{rule: "isURL(self.a) && has(self.b) ? self.a < self.b : true"}]}
  finds: []
a whole object is frozen no longer, only a field:
  base: {<<: *ab, x-kubernetes-validations: [{rule: "!has(oldSelf.a) || self == oldSelf"}]}
  head: {<<: *ab, x-kubernetes-validations: [{rule: "!has(oldSelf.a) || has(self.a) && self.a == oldSelf.a"}]}
  finds: []
a field that is frozen alone may be absent:
  base: {<<: *ab, x-kubernetes-validations: [{rule: self == oldSelf}]}
  head: {<<: *ab, x-kubernetes-validations: [{rule: self.a == oldSelf.a}]}
  finds: [x-kubernetes-validations spec (OnUpdate)]
a computed text is searched for more:
  base: {<<: *short, x-kubernetes-validations: [{rule: "self.trim().matches('^[a-z]*$')"}]}
  head: {<<: *short, x-kubernetes-validations: [{rule: "self.trim().matches('^[a-y]*$')"}]}
  finds: [x-kubernetes-validations spec]
a required field of an item becomes optional, and guarded:
  base: {<<: *items, x-kubernetes-validations: [{rule: "self.all(x, self.exists_one(y, x.a == y.a))"}]}
  head:
    <<: *items
    items: {type: object, properties: {a: {type: string, maxLength: 9}}}
    x-kubernetes-validations: [{rule: "self.all(x, has(x.a) ? self.exists_one(y, has(y.a) && x.a == y.a) : true)"}]
  finds: []
the guard of an absent parent is dropped:
  base: {<<: &nested {type: object, properties: {b: {<<: *a, required: [a]}}}, x-kubernetes-validations: [{rule: "!has(self.b) || has(self.b.a)"}]}
  head: {<<: *nested, x-kubernetes-validations: [{rule: has(self.b.a)}]}
  finds: [x-kubernetes-validations spec]
