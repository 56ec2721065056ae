//! Data goes one way through `lint/src`, as `docs/development.md` draws it.

use regex::Regex;

use crate::project::repository;

/// Each folder, and the modules that it must not use.
const BARRED: [(&str, &str); 6] = [
    ("model", "crd|gke|check::inventory|triage|report|cli"),
    ("input", "crd|gke|check|triage|report|cli"),
    ("crd", "gke|check|triage|report|cli"),
    ("gke", "crd|check|triage|report|cli"),
    ("triage", "crd|gke|check::inventory|report|cli"),
    ("report", "crd|gke|check|triage::config|cli"),
];

fn use_of(modules: &str) -> Regex {
    Regex::new(&format!(r"\b(crate|super::super)::(\{{([^;]*,)?\s*)?({modules})\b")).unwrap()
}

fn sources(folder: &str) -> Vec<(String, String)> {
    let entries = ignore::Walk::new(repository().join("lint/src").join(folder)).flatten();
    let files = entries.map(ignore::DirEntry::into_path).filter(|path| path.is_file());
    files.map(|path| (path.display().to_string(), std::fs::read_to_string(path).unwrap())).collect()
}

#[test]
fn crd_and_gke_use_neither_each_other_nor_a_later_step() {
    for text in
        ["use crate::gke::facts;", "use crate::{\n    rule,\n    gke};", "crate::gke::check()"]
    {
        assert!(use_of("gke").is_match(text), "{text}");
    }
    for (folder, modules) in BARRED {
        let (barred, files) = (use_of(modules), sources(folder));
        assert!(!files.is_empty(), "{folder} is gone");
        for (path, text) in files {
            // In a folder's own mod.rs, `super` is the crate.
            let is_top = path.ends_with(&format!("src/{folder}/mod.rs"));
            let text = if is_top { text.replace("super::", "crate::") } else { text };
            assert_eq!(barred.find(&text).map(|found| found.as_str()), None, "in {path}");
        }
    }
}

#[test]
fn no_rule_about_crds_reads_a_path() {
    for (path, text) in sources("crd/rules") {
        assert!(!text.contains("source.path") && !text.contains("copy.file()"), "{path}");
    }
}

#[test]
fn a_rules_folder_holds_only_rules() {
    for (path, text) in [sources("crd/rules"), sources("gke/rules")].concat() {
        assert!(path.ends_with("mod.rs") || text.contains("const RULE: Rule"), "{path}");
    }
}
