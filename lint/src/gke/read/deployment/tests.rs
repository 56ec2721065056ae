use crate::testing::Check;

fn config(properties: &str) -> String {
    format!(
        "imports: [{{path: pool.jinja}}]\nresources:\n- {{name: ml, type: pool.jinja, properties: {{{properties}}}}}"
    )
}

/// `before` is line 1, and `scopes` is on line 9.
fn template(before: &str, scopes: &str) -> String {
    format!(
        "{before}
resources:
- name: {{{{ env['name'] }}}}
  type: container.v1.nodePool
  properties:
    nodePool:
      name: p
      config:
        oauthScopes: {scopes}
"
    )
}

fn deployment(properties: &str, before: &str, scopes: &str) -> Check {
    Check::new()
        .file("config.yaml", config(properties))
        .file("pool.jinja", template(before, scopes))
}

#[test]
fn renders_what_templates_use() {
    for (before, scopes, expected) in [
        ("", "{{ properties['list'] + ['c'] }}", "a b c"),
        ("", "[{% for s in properties.list if s != 'a' %}x{{ s }},{% endfor %}]", "xb"),
        ("", "[{% for k, v in properties.map.iteritems() %}{{ k ~ v }}{% endfor %}]", "k1"),
        ("", "{{ properties.missing | default(['d']) }}", "d"),
        ("", "{{ properties.get('missing', ['d']) if 'list' in properties }}", "d"),
        ("", "[{{ properties.list | join(', ') | replace('a', 'c') }}]", "c b"),
        (
            "{% set l = [] %}{% for s in ['e'] %}{% do l.append('%s1' % s) %}{% endfor %}",
            "{{ l }}",
            "e1",
        ),
        ("{% macro m(a, b='z') -%}[{{ a }}, {{ b }}]{%- endmacro %}", "{{ m('x') }}", "x z"),
        ("", "[a, {{ env['project'] }}]", "a ?"),
        ("", "{{ ['c', 'Bb', 'a', 'c'] | unique | sort }}", "a Bb c"),
        ("", "[x{{ [10, 9] | sort | first }}, {{ properties.map | list | first }}]", "x9 k"),
        ("", "[x{{ range(-1, 1) | join }}, x{{ '2.7' | int }}, x{{ 'é' | length }}]", "x-10 x2 x1"),
        ("", "{{ properties.list | shuffle }}", "?"),
    ] {
        let pools = deployment("list: [a, b], map: {k: 1}", before, scopes).pools();
        assert_eq!(pools, [format!("p: {expected}")], "{scopes}");
    }
}

#[test]
fn a_condition_on_a_placeholder_goes_every_way() {
    let scopes =
        "{% if properties.v == 'a' %}[a]{% elif properties.v == 'b' %}[b]{% else %}[c]{% endif %}";
    assert_eq!(deployment("v: b", "", scopes).pools(), ["p: b"]);
    let check = deployment("v: SET_THE_VERSION", "", scopes);
    assert_eq!(check.pools(), ["p: a", "p: b", "p: c"]);
    assert!(check.facts().gke.pools.iter().all(|pool| pool.is_conditional));
    let unaffected =
        deployment("v: <version>", "{% if properties.v %}{% endif %}", "[a]").facts().gke.pools;
    assert!(matches!(&unaffected[..], [pool] if !pool.is_conditional));
}

#[test]
fn a_schema_gives_defaults_with_or_without_a_config() {
    let schema = "properties: {scopes: {default: [s]}}";
    let alone = || Check::new().file("pool.jinja", template("", "{{ properties.scopes }}"));
    assert_eq!(alone().pools(), ["p: ?"]);
    assert_eq!(alone().file("pool.jinja.schema", schema).pools(), ["p: s"]);
    assert_eq!(
        alone().file("pool.jinja.schema", schema).file("c.yaml", config("")).pools(),
        ["p: s"]
    );
    assert_eq!(
        alone().file("pool.jinja.schema", schema).file("c.yaml", config("scopes: [t]")).pools(),
        ["p: t"]
    );
}

#[test]
fn imports_stay_within_the_checked_paths() {
    let importing =
        |name| deployment("", &format!("{{% import '{name}' as lib %}}"), "{{ lib.SCOPES }}");
    assert_eq!(
        importing("lib.jinja").file("lib.jinja", "{% set SCOPES = ['l'] %}").pools(),
        ["p: l"]
    );
    let outside = tempfile::NamedTempFile::new().unwrap();
    let check = importing(outside.path().to_str().unwrap());
    assert!(check.pools().is_empty());
    assert!(check.unknowns()[0].ends_with("is not among the paths being checked"));
}

#[test]
fn runaway_templates_say_so() {
    for (before, why) in [
        (
            "{% for a in range(9999) %}{% for b in range(9999) %}{% endfor %}{% endfor %}"
                .to_owned(),
            "steps",
        ),
        ("{% macro m() %}{{ m() }}{% endmacro %}{% set x = m() %}".to_owned(), "levels"),
        ("{% macro m() %}{{ m() }}{{ m() }}{% endmacro %}{{ m() }}".to_owned(), "levels"),
        (
            "{% set l = range(9999) %}{% for a in range(999) %}{% set m = {l: 1} %}{% endfor %}"
                .to_owned(),
            "steps",
        ),
        ("{% include 'pool.jinja' %}".to_owned(), "levels"),
        (format!("{{% for a in range(9999) %}}{}{{% endfor %}}", "#".repeat(1000)), "one value"),
        (format!("{{{{ 1{} }}}}", " + 1".repeat(50_000)), "nested too deeply"),
        (format!("{{{{ {}1 }}}}", "not ".repeat(50_000)), "nested too deeply"),
        (
            format!("{{% if a %}}{}{{% endif %}}", "{% elif a %}".repeat(50_000)),
            "nested too deeply",
        ),
    ] {
        let unknowns = deployment("", &before, "[a]").inventory().facts.gke.unknowns;
        assert!(unknowns.iter().any(|said| said.message.ends_with(why)), "{why}: {unknowns:?}");
    }
}

#[test]
fn only_the_elifs_of_open_blocks_count_as_nesting() {
    let separate = "{% if 1 %}{% elif 2 %}{% endif %}".repeat(150);
    assert_eq!(deployment("", &separate, "[a]").pools(), ["p: a"]);
}
