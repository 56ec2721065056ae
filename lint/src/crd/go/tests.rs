use crate::model::Finding;
use crate::testing::{Check, go_types, widget_crd};

const TYPES: &str = "api/v1/types.go";

fn crd(properties: &str) -> String {
    widget_crd(&format!(
        "{{type: object, properties: {{spec: {{type: object, properties: {{{properties}}}}}}}}}"
    ))
}

/// A new CRD with these properties of `spec`, beside a `WidgetSpec` with these fields.
fn check(properties: &str, fields: &str, more: &str) -> Check {
    let go = go_types(fields) + more;
    Check::new().base("a.yaml", "").file("crd.yaml", crd(properties)).file(TYPES, go)
}

fn found(check: &Check, rule: &str) -> Vec<String> {
    let line = |it: &Finding| format!("{} {}", it.severity, it.path.as_ref().unwrap());
    check.findings(rule).iter().map(line).collect()
}

fn undeclared(check: &Check) -> String {
    found(check, "undeclared-go-field").join(" ").replace("error spec.", "")
}

#[test]
fn a_struct_has_the_keys_that_encoding_json_gives_it() {
    let more = "type Inner struct { B int `json:\"b\"`; Same int }\ntype other struct { Same int }\n\
                type Loop struct { *Loop; C int `json:\"c\"` }\ntype Name string\ntype name string";
    for (fields, expected) in [
        ("A, B int", "A B"),
        ("A int `protobuf:\"x,y\" json:\"a,omitempty\"`", "a"),
        ("A int \"json:\\\"a\\\"\"", "a"),
        ("A int `json: \"a\"`", "A"),
        ("a int `json:\"a\"`\nB int `json:\"-\"`\nC int `json:\"-,\"`", "-"),
        ("*Inner `json:\",inline\"`", "Same b"),
        ("Inner `json:\"inner\"`", "inner"),
        ("Named Inner `json:\",inline\"`", "Named"),
        ("Inner\nother", "b"),
        ("Loop\nName\nname", "Name c"),
        ("metav1.Condition", ""),
        ("// <gateway:experimental>\nInner\nA int `json:\"a\"`", "a"),
    ] {
        assert_eq!(undeclared(&check("", fields, more)), expected, "{fields}");
    }
}

#[test]
fn lists_maps_aliases_and_recursive_types_are_followed_as_far_as_the_schema_goes() {
    let node = "{type: object, properties: {next: {type: object}}}";
    let properties = format!(
        "l: {{type: array, items: {node}}}, m: {{type: object, additionalProperties: {{type: object}}}}, \
         free: {{type: object, x-kubernetes-preserve-unknown-fields: true}}, odd: {{type: object}}"
    );
    let fields = "L []*Alias `json:\"l\"`\nM map[string]Defined `json:\"m\"`\n\
                  Free Node `json:\"free\"`\nOdd Cycle `json:\"odd\"`";
    let more = "type (\nNode struct { Next *Node `json:\"next\"` }\nAlias = Node\nDefined Node\nCycle Cycle\n)";
    assert_eq!(undeclared(&check(&properties, fields, more)), "l[*].next.next m.*.next");
}

#[test]
fn a_type_that_encodes_itself_is_unknown_also_when_it_is_embedded() {
    let more = "type Own struct { X int }\ntype Outer struct { Own }\n\
                func (o *Own) MarshalJSON() ([]byte, error) { return new(1 + ), nil }";
    let fields = "A Own `json:\"a\"`\nB Outer `json:\"b\"`\nC int `json:\"c\"`";
    assert_eq!(undeclared(&check("a: {type: object}, b: {type: object}", fields, more)), "c");
}

#[test]
fn an_import_is_followed_only_within_its_module() {
    let go = go_types("A shared.Ref `json:\"a\"`")
        .replace("import ", "import \"example.com/m/pkg/shared\"\nimport ");
    let with = |other_file: &str, module: &str| {
        let shared = "package shared\ntype Ref struct { Name string `json:\"name\"` }";
        let check = Check::new().file("crd.yaml", crd("a: {type: object}")).file(TYPES, &*go);
        let check = check.file("pkg/shared/ref.go", shared).file(other_file, "module inner\n");
        undeclared(&check.file("go.mod", format!("module {module} // ours\r\n")))
    };
    assert_eq!(with("pkg/README", "example.com/m"), "a.name");
    assert_eq!(with("pkg/README", "example.com/other"), "");
    assert_eq!(with("pkg/go.mod", "example.com/m"), "");
}

#[test]
fn only_the_copy_that_fits_best_is_held_to_the_types() {
    let fields = "A metav1.Duration `json:\"a\"`\nB int `json:\"b\"`";
    let stale = crd("a: {type: string}");
    let current = "a: {type: string, pattern: '^[0-9]+s$'}, b: {type: integer}";
    let both = check(current, fields, "").file("bundle/crd.yaml", &*stale);
    assert_eq!((undeclared(&both), found(&both, "undecodable-value")), (String::new(), vec![]));
    let snapshot =
        Check::new().file("releases/1.2/crd.yaml", &*stale).file(TYPES, go_types(fields));
    assert_eq!(undeclared(&snapshot), "");
    for (ours, theirs) in [("example.com", "other.io"), ("package v1", "package v2")] {
        let go = go_types(fields).replace(ours, theirs);
        assert_eq!(undeclared(&Check::new().file("crd.yaml", &*stale).file(TYPES, go)), "");
    }
}

#[test]
fn crlf_and_a_byte_order_mark_change_nothing() {
    let go = go_types("A int `json:\"a\"`");
    let text = |go: String| Check::new().file("crd.yaml", crd("")).file(TYPES, go).text();
    assert!(text(go.clone()).contains("the Go field `A`"));
    assert_eq!(text(format!("\u{feff}{}", go.replace('\n', "\r\n"))), text(go));
}

#[test]
fn a_file_that_does_not_parse_is_skipped_with_its_place() {
    let nested = format!("package v1\ntype Deep {}int\n", "[]".repeat(5000));
    let inventory = check("", "A int", "")
        .file("api/v1/broken.go", "package v1\n\ntype B struct {\n\tX int = 1\n}\n")
        .file("api/v1/deep.go", nested)
        .file("api/v1/old_mac.go", "package v1\rtype C int\r")
        .file("api/v1/types_test.go", "type {")
        .file("cmd/main.go", "type {")
        .inventory();
    let skipped: Vec<_> = inventory
        .skipped
        .iter()
        .map(|it| format!("{}: {}", it.path().display(), it.message))
        .collect();
    assert_eq!(skipped[0], "api/v1/broken.go: line 4, column 8: this is not valid Go");
    assert!(skipped.len() == 2 && skipped[1].starts_with("api/v1/old_mac.go"), "{skipped:?}");
}

#[test]
fn a_zero_is_unsendable_if_it_is_valid_hidden_and_not_the_default() {
    for (schema, field, expected) in [
        ("type: integer, default: 1", "int32 `json:\"a,omitzero\"`", "warning spec.a"),
        (
            "type: string, default: x, enum: [x, '']",
            "Name `json:\"a,omitempty\"`",
            "warning spec.a",
        ),
        ("type: string, default: x", "Name `json:\"a,omitempty\"`", "note spec.a"),
        (
            "type: array, items: {type: string}, default: [x]",
            "[]Name `json:\"a,omitempty\"`",
            "warning spec.a",
        ),
        ("type: array, items: {type: string}, default: [x]", "[]Name `json:\"a,omitzero\"`", ""),
        ("type: integer, default: 1, minimum: 1", "int32 `json:\"a,omitempty\"`", ""),
        ("type: number, default: 0.0", "float64 `json:\"a,omitempty\"`", ""),
        ("type: boolean, default: true", "bool `json:\"a\"`", ""),
    ] {
        let check = check(&format!("a: {{{schema}}}"), &format!("A {field}"), "type Name string");
        assert_eq!(found(&check, "unsendable-value").concat(), expected, "{schema} as {field}");
    }
}

#[test]
fn a_change_to_the_go_type_alone_can_be_new() {
    let crd = crd("a: {type: boolean, default: true}");
    let go = |ty: &str| go_types(&format!("A {ty} `json:\"a,omitempty\"`"));
    for (base, expected) in [
        (go("*bool"), "warning spec.a"),
        (go("bool"), "note spec.a"),
        (String::new(), "note spec.a"),
    ] {
        let check = Check::new().base("crd.yaml", &*crd).base(TYPES, base);
        let check = check.file("crd.yaml", &*crd).file(TYPES, go("bool"));
        assert_eq!(found(&check, "unsendable-value"), [expected]);
    }
}

#[test]
fn the_undecodable_value_is_one_that_people_write() {
    let more = "type Own string\nfunc (o *Own) UnmarshalJSON([]byte) error { return nil }";
    let rule = "x-kubernetes-validations: [{rule: duration(self) > duration('0s')}]";
    for (schema, ty, expected) in [
        ("type: string, format: duration", "*metav1.Duration", Some("\"1d\"")),
        ("type: string, pattern: '^[0-9]+[hw]$'", "metav1.Duration", Some("\"1w\"")),
        ("type: string", "metav1.Time", Some("\"2024-01-31\"")),
        ("type: string", "[]byte", Some("\"not base64\"")),
        ("type: integer", "uint32", Some("-1")),
        ("type: number", "int", Some("0.5")),
        ("type: string, enum: [x]", "bool", Some("\"x\"")),
        ("x-kubernetes-int-or-string: true", "string", Some("1")),
        (&format!("type: string, {rule}"), "metav1.Duration", None),
        ("type: string, format: date-time", "metav1.Time", None),
        ("type: integer", "int8", None),
        ("type: integer", "Own", None),
        ("type: integer", "metav1.Other", None),
    ] {
        let check = check(&format!("a: {{{schema}}}"), &format!("A {ty} `json:\"a\"`"), more);
        let witness = check.findings("undecodable-value").pop().and_then(|it| it.witness);
        let value = witness.map(|it| it["spec"]["a"].to_string());
        assert_eq!(value.as_deref(), expected, "{schema} as {ty}");
    }
}

#[test]
fn a_finding_reaches_the_last_go_field_on_its_path_and_an_object_keeps_its_own_line() {
    let limited = |most| {
        format!("a: {{type: object, properties: {{b: {{type: integer, maximum: {most}}}}}}}")
    };
    let check = Check::new()
        .base("crd.yaml", crd(&limited(9)))
        .file("crd.yaml", crd(&limited(5)))
        .file("widget.yaml", crate::testing::widget("{a: {b: 7}}"))
        .file(TYPES, go_types("A metav1.Other `json:\"a\"`"));
    let origin = |rule| check.findings(rule)[0].origin.as_ref().map(|it| it.text().to_owned());
    assert_eq!(origin("validation-regression").unwrap(), "A metav1.Other `json:\"a\"`");
    assert_eq!(origin("invalid-object"), None);
}

#[test]
fn a_fault_inside_a_type_of_another_module_is_a_note() {
    let fixed = "{type: string, x-kubernetes-validations: [{rule: self == oldSelf}]}";
    let properties = format!("a: {{type: object, properties: {{b: {fixed}}}}}, c: {fixed}");
    let check = check(&properties, "A metav1.Other `json:\"a\"`\nC string `json:\"c\"`", "");
    assert_eq!(found(&check, "bypassable-immutability"), ["warning spec.c", "note spec.a.b"]);
}

#[test]
fn one_declaration_has_only_so_many_names() {
    let names: Vec<_> = (0..1000).map(|it| format!("A{it}")).collect();
    let check = check("", &format!("{} int", names.join(", ")), "");
    assert_eq!(found(&check, "undeclared-go-field").len(), 64);
}

#[test]
fn a_field_that_a_patch_removes_is_meant_to_go() {
    let path = "/spec/versions/0/schema/openAPIV3Schema/properties/spec/properties/a";
    let patch = format!(
        "{{target: {{name: widgets.example.com}}, patch: '[{{op: remove, path: {path}}}]'}}"
    );
    let check = check("a: {type: integer}, b: {type: integer}", "A int `json:\"a\"`", "")
        .file("kustomization.yaml", format!("resources: [crd.yaml]\npatches: [{patch}]"));
    assert_eq!(found(&check, "undeclared-go-field"), ["note spec.a"]);
}
