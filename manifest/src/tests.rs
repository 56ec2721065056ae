//! Reading and printing, through the public interface.

use serde_json::{Value, json};

use crate::{Error, Limit, Lines, Path, Segment, Tree, decode, suggest, to_yaml};

fn documents(text: &str) -> Vec<Value> {
    Tree::parse(text)
        .unwrap_or_else(|error| panic!("{text:?}: {error}"))
        .documents()
        .map(|root| root.to_json())
        .collect()
}

fn read(text: &str) -> Value {
    documents(text).remove(0)
}

fn refusal(text: &str) -> Error {
    Tree::parse(text).unwrap_err()
}

#[test]
fn scalars_are_typed_as_kubectl_types_them() {
    assert_eq!(
        read("[y, n, yes, No, on, OFF, ~, Null]"),
        json!([true, false, true, false, true, false, null, null])
    );
    assert_eq!(
        read("[010, 0o10, 08, 0x1F, 0b11, 1_000, 1e3, -0x10, +1]"),
        json!([8, 8, 8, 31, 3, 1000, 1000, -16, 1])
    );
    assert_eq!(
        read("[1.0, 1.5, .5, 18446744073709551615]"),
        json!([1, 1.5, 0.5, 18446744073709551615.0])
    );
    for text in ["1:30", "2024-01-02", "=", "yEs", "1.2.3", "+inf", "1e999", "0x", "-", "."] {
        assert_eq!(read(&format!("a: [{text}]")), json!({"a": [text]}));
    }
    assert_eq!(
        read("['yes', \"1\", !!str 1, !!int '2', !Ref 3, !!binary aGk=]"),
        json!(["yes", "1", "1", 2, "3", "hi"])
    );
    assert_eq!(
        refusal("a:\n  b: .inf").to_string(),
        "line 2, column 6: `.inf` is a number that JSON cannot hold; quote it"
    );
}

#[test]
fn keys_become_strings_and_the_last_duplicate_wins() {
    assert_eq!(read("on: 1\n010: 2\na: 3\na: 4"), json!({"true": 1, "8": 2, "a": 4}));
    let many: String = (0..40).map(|n| format!("k{}: {n}\n", n % 20)).collect();
    assert_eq!(read(&many), (20..40).map(|n| (format!("k{}", n % 20), n)).collect::<Value>());
    assert_eq!(refusal("a: {{ b }}").cause, "a key cannot be a list or a map");
}

#[test]
fn a_merge_overrides_what_stands_above_it() {
    let merged =
        read("a: &a {x: 1, z: 1}\nb: &b {x: 2, w: 2}\nc: {z: 0, <<: [*a, *b], w: 3}\nd: {'<<': 1}");
    assert_eq!(merged["c"], json!({"x": 1, "z": 1, "w": 3}));
    assert_eq!(merged["d"], json!({"<<": 1}));
    assert_eq!(refusal("a: {<<: 1}").cause, "`<<` needs a map, or a list of maps");
    assert_eq!(refusal("a: &a [*a]").cause, "this alias is inside its own anchor");
}

#[test]
fn empty_documents_are_left_out() {
    assert_eq!(
        documents("---\n# nothing\n---\na: 1\n---\n---\nb: 2\n...\n"),
        [json!({"a": 1}), json!({"b": 2})]
    );
    assert_eq!(documents(""), [] as [Value; 0]);
}

#[test]
fn joined_files_may_keep_their_byte_order_marks() {
    for joint in ["\n---\n\u{feff}", "\r\n--- # next\r\n\u{feff}", "\n\u{feff}---\n"] {
        let both = documents(&format!("a: x{joint}b: 2\nc: 3"));
        assert_eq!(both, [json!({"a": "x"}), json!({"b": 2, "c": 3})], "{joint:?}");
    }
}

#[test]
fn a_long_run_of_comments_is_passed_over() {
    let comments = "  # left out\n".repeat(5000);
    assert_eq!(read(&format!("a:\n{comments}  -\n{comments}    b")), json!({"a": ["b"]}));
}

#[test]
fn accepts_what_kubectl_accepts_and_yaml_forbids() {
    assert_eq!(read("a: \"x\"#c\nb: [x]#é\nc: 'x'#c"), json!({"a": "x", "b": ["x"], "c": "x"}));
    assert_eq!(read("a: [-, x, -]"), json!({"a": ["-", "x", "-"]}));
    assert_eq!(read("a:\n  b: [\n\t1,\n\t{c: 2}\n\t]"), json!({"a": {"b": [1, {"c": 2}]}}));
    assert_eq!(refusal("a:\n\tb: 1").position.line, 2);
}

#[test]
fn json_may_be_tab_indented_and_concatenated() {
    let text = "{\n\t\"a\": [1.0, -2e-1, \"\\ud83d\\ude00\\/\", null]\n}{\"on\": true}";
    assert_eq!(documents(text), [json!({"a": [1, -0.2, "😀/", null]}), json!({"on": true})]);
    assert_eq!(documents("{\"a\": 1}\n---\n{b: 2}"), [json!({"a": 1}), json!({"b": 2})]);
    assert_eq!(
        refusal("{\"a\": 1\n \"b\": 2}").to_string(),
        "line 2, column 2: invalid JSON: expected `,` or `}`"
    );
}

#[test]
fn each_limit_is_named() {
    let doubling = |seed: &str, times| {
        (1..times).fold(format!("a0: &a0 {seed}\n"), |text, n| {
            text + &format!("a{n}: &a{n} [*a{0}, *a{0}]\n", n - 1)
        })
    };
    assert_eq!(refusal(&doubling("x", 40)).limit, Some(Limit::Nodes));
    assert_eq!(refusal(&doubling(&"x".repeat(10_000), 20)).limit, Some(Limit::Size));
    let chain = (1..300)
        .fold("a0: &a0 x\n".to_owned(), |text, n| text + &format!("a{n}: &a{n} [*a{}]\n", n - 1));
    for deep in
        ["[".repeat(100_000), format!("a: {}", "[".repeat(100_000)), "- ".repeat(100_000), chain]
    {
        assert_eq!(refusal(&deep).cause, "nested deeper than the limit of 256 levels");
    }
}

#[test]
fn spans_cover_exactly_the_node() {
    let text = "é: \"ü\"\r\nlist:\r\n- {a: 1}\r\n- b: 2 # why\r\n\r\nlast: x";
    let tree = Tree::parse(text).unwrap();
    let root = tree.documents().next().unwrap();
    let span = |path: Path| root.locate(&path).value.span();
    assert_eq!(&text[span(["é"].into())], "\"ü\"");
    assert_eq!(&text[span(Path::from(["list"]).child(0))], "{a: 1}");
    assert_eq!(&text[span(Path::from(["list"]).child(1))], "b: 2");
    let place = |path| Lines::new(text).position(text, span(path).start);
    assert_eq!((place(["é"].into()).column, place(["last"].into()).line), (4, 6));
    assert!(!root.locate(&["list", "nowhere"].into()).exact);
}

#[test]
fn every_encoding_round_trips() {
    let utf16 = |text: &str, bytes: fn(u16) -> [u8; 2]| {
        text.encode_utf16().flat_map(bytes).collect::<Vec<_>>()
    };
    let (plain, marked) = ("a: é😀\n", "\u{feff}a: é😀\n");
    let orders = [u16::to_le_bytes, u16::to_be_bytes];
    for bytes in
        [plain.into(), marked.into()].into_iter().chain(orders.map(|order| utf16(marked, order)))
    {
        let (text, encoding) = decode(&bytes).unwrap();
        assert_eq!((&*text, encoding.encode(&text)), (plain, bytes));
    }
    for order in orders {
        let cause = decode(utf16(plain, order)).unwrap_err().cause;
        assert!(cause.contains("UTF-16 without a byte order mark"), "{cause}");
    }
    let cut_short = decode(b"\xff\xfea\0b").unwrap_err().to_string();
    assert_eq!(cut_short, "line 1, column 2: not valid UTF-16LE; save the file as UTF-8");
    let latin1 = decode(b"a:\n b: \xe9").unwrap_err();
    assert_eq!(latin1.to_string(), "line 2, column 5: not valid UTF-8; save the file as UTF-8");
}

#[test]
fn printed_yaml_reads_back_the_same() {
    let strings = [
        "",
        "on",
        "1e3",
        "a: b",
        "a #b",
        "- x",
        " x",
        "x\n",
        "x\n\ny",
        "x\n\n",
        "\u{1b}[0m\u{85}",
        "<<",
        "é",
    ];
    let keyed: Value =
        strings.iter().map(|&text| (text, json!([text, {text: text}, [[], {}]]))).collect();
    assert_eq!(read(&to_yaml(&keyed)), keyed);
    assert_eq!(
        to_yaml(&json!({"a": [{"b": 1, "c": {"d": "x\ny\n"}}]})),
        "a:\n- b: 1\n  c:\n    d: |\n      x\n      y\n"
    );
}

#[test]
fn paths_quote_keys_that_are_not_plain_words() {
    let any = Path::from(["spec", "a.b/c"]).child(Segment::AnyItem).child(Segment::AnyValue);
    assert_eq!(any.to_string(), "spec[\"a.b/c\"][*].*");
    assert!(any.covers(&Path::from(["spec", "a.b/c"]).child(3).child("x").child("y")));
    assert!(!any.covers(&any.parent()));
}

#[test]
fn decoding_errors_point_at_the_value() {
    #[derive(Debug, serde::Deserialize, PartialEq)]
    #[serde(deny_unknown_fields)]
    struct Rule {
        secret: String,
    }
    let rules = |text: &str| {
        let tree = Tree::parse(text).unwrap();
        let rules = tree.documents().next().unwrap().deserialize::<Vec<Rule>>();
        rules.map_err(|error| error.to_string())
    };
    assert_eq!(rules("- secret: a"), Ok(vec![Rule { secret: "a".into() }]));
    assert_eq!(
        rules("- secret: a\n- secert: b").unwrap_err(),
        "line 2, column 3: unknown key `secert`; did you mean `secret`?"
    );
    assert_eq!(
        rules("- secret: no").unwrap_err(),
        "line 1, column 11: invalid type: boolean `false`, expected a string"
    );
    assert_eq!(
        rules("- secret: a\n- {}").unwrap_err(),
        "line 2, column 3: the key `secret` is missing"
    );
}

#[test]
fn a_long_key_is_printed_so_that_it_reads_back() {
    let key = "k".repeat(1100);
    for below in [json!(1), json!("a\nb"), json!([1, 2]), json!({&key: {}, "b": 1})] {
        let value = json!({&key: below, "list": [{&key: below}]});
        assert_eq!(read(&to_yaml(&value)), value);
    }
}

#[test]
fn a_wide_map_finds_each_key_and_keeps_its_order() {
    let entries: String = (0..300).rev().map(|n| format!("  k{n}: {n}\n")).collect();
    let tree = Tree::parse(format!("a: &a\n{entries}b: {{<<: *a, k7: -7}}\nc: [1]")).unwrap();
    let root = tree.documents().next().unwrap();
    let number = |map, n| root.at(&[map, &format!("k{n}")]).and_then(|node| node.as_i64());
    assert!((0..300).all(|n| number("a", n) == Some(n)));
    assert_eq!([7, 8, 300].map(|n| number("b", n)), [Some(-7), Some(8), None]);
    assert_eq!(root.get("a").unwrap().entries().next().unwrap().0, "k299");
}

#[test]
fn columns_count_characters_on_a_long_line() {
    let text = format!("é\n{}", "€".repeat(2000));
    let lines = Lines::new(&text);
    for before in [0, 341, 342, 1023, 2000] {
        assert_eq!(lines.position(&text, 3 + 3 * before).column, before + 1);
    }
}

#[test]
fn suggests_only_close_words() {
    let known = ["maxLength", "minLength", "name", "port"];
    assert_eq!(suggest("max_lenght", known), Some("maxLength"));
    assert_eq!(suggest("Name", known), Some("name"));
    assert_eq!(suggest("host", known), None);
}
