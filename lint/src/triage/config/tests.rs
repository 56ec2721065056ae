//! Parsing `.crdlint.toml`, and what its entries match.

use crdlint_manifest::{Encoding, Path as ObjectPath};

use super::*;
use crate::model::Found;
use crate::triage::{Gate, Scope};

/// As if read from `/repo/.crdlint.toml` while in `/repo/sub`.
fn parse(text: &str) -> Result<Config, String> {
    let source = Source::new("../.crdlint.toml".into(), text, Encoding::default(), None);
    file::parse(&source, Path::new("/repo/sub")).map_err(|error| error.to_string())
}

fn finding(file: &str, path: ObjectPath) -> Finding {
    let place = Source::new(file.into(), "", Encoding::default(), None).place(0..0);
    let mut finding = Finding::new(Severity::Error, place, "");
    finding.rule = "removed-api";
    finding.resource("w\"x").path(path)
}

#[test]
fn mistakes_are_named_with_their_place_and_a_suggestion() {
    let refusal = |text| parse(text).err().unwrap();
    assert_eq!(
        refusal("\nexlude = []"),
        "../.crdlint.toml:2:1: unknown key `exlude`; did you mean `exclude`?"
    );
    assert_eq!(
        refusal("[severity]\nremoved_api = 'off'"),
        "../.crdlint.toml:2:1: unknown rule `removed_api`; did you mean `removed-api`?"
    );
    assert_eq!(
        refusal("[severity]\nremoved-api = 'warnin'"),
        "../.crdlint.toml:2:15: unknown value `warnin`; did you mean `warning`?"
    );
    assert_eq!(
        refusal("[[accept]]\nrule = 'removed-api'"),
        "../.crdlint.toml:1:1: missing key `reason`"
    );
    assert_eq!(
        refusal("[[accept]]\nrule = 'removed-api'\nreason = ' '"),
        "../.crdlint.toml:3:10: an acceptance needs a reason"
    );
    assert!(refusal("kubernetes = '1.9..'").starts_with("../.crdlint.toml:1:14: \"1.9\" is not a"));
}

#[test]
fn paths_are_relative_to_the_file() {
    let config = parse("exclude = ['./sub/old', '*.gen.yaml']\ncrds = ['crds']").unwrap();
    assert_eq!(config.crds, [Path::new("../crds")]);
    let excluded = ["old/a.yaml", "../x/a.gen.yaml", "new/old/a.yaml", "../../a.gen.yaml"]
        .map(|path| config.exclude.matches(Path::new(path)));
    assert_eq!(excluded, [true, true, false, false]);
}

#[test]
fn an_override_wins_for_its_files() {
    let config = parse("severity.removed-api = 'warning'\n[[override]]\nfiles = ['legacy/']\nseverity.removed-api = 'off'").unwrap();
    let severity = |file| config.setting(&finding(file, ObjectPath::root()));
    assert_eq!(
        (severity("a.yaml"), severity("legacy/a.yaml")),
        (Setting::To(Severity::Warning), Setting::Off)
    );
}

#[test]
fn the_printed_lines_accept_their_finding_and_nothing_near_it() {
    let path = ObjectPath::from(["spec", "a.b"]).child(0);
    let findings = vec![finding("a.yaml", path.with_any_items())];
    let (config, scope) = (&Config::default(), Scope::default());
    let gate = Gate { config, ignores: &[], earlier: None, scope, only_new: false };
    let reported = gate.apply(Found { findings, baseline: Vec::new() }).reported;
    let entries = crate::triage::entries::entries_for(&reported, "x");
    let config = parse(&entries.concat()).unwrap();
    let accepts = |path| !config.acceptances.matching(&finding("b.yaml", path)).is_empty();
    assert!(accepts(path.with_any_items()) && accepts(path.clone()) && !accepts(path.child("c")));
    assert!(!accepts(path.parent()) && !accepts(["spec", "a.bc"].into()));
}

#[test]
fn every_form_of_pattern_is_found_among_many() {
    let accepts = |pattern: &str| {
        let entry = |it: &str| {
            format!("[[accept]]\nrule = 'removed-api'\nreason = 'x'\nfiles = ['{it}']\n")
        };
        let config = parse(&(entry("other/c.yaml") + &entry(pattern))).unwrap();
        config.acceptances.matching(&finding("../a/b/c.yaml", ObjectPath::root())) == [1]
    };
    for pattern in
        ["c.yaml", "b/", "./a", "/a/*/c.yaml ", "**/b/**", "*.yaml", "a/{b/c.yaml,x/y/z}"]
    {
        assert!(accepts(pattern), "{pattern}");
    }
    assert!(!accepts("/b") && !accepts("!c.yaml"));
}
