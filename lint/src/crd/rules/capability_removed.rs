//! `capability-removed`: a subresource, a selectable field, a short name or a category is gone.

use crdlint_manifest::Path;
use crdlint_schema::Version;

use crate::crd::analysis::breaks::has_same_cause;
use crate::crd::analysis::pairing::Pair;
use crate::crd::checks::Check;
use crate::model::{About, Basis, Example, Finding, Rule, Sample, Severity};

pub(super) const RULE: Rule = Rule {
    name: "capability-removed",
    about: About::Change,
    summary: "A subresource, a selectable field, a short name or a category of the base is gone.",
    why: "The CRD and its objects still apply, and the programs that use them fail. Without the status or the scale
subresource, a request to it gets 404. Without a selectable field, a list or a watch by that field is
refused. These are errors. A short name or a category is a note, since only commands and scripts break.",
    fix: "Restore it. To retire it, first release clients that do without it, and remove it in a later release.",
    overlaps: None,
    example: Example {
        base: &[Sample::Version("subresources: {status: {}}\nschema: {openAPIV3Schema: {type: object}}")],
        bad: &[Sample::Schema("type: object")],
        good: &[Sample::Version("subresources: {status: {}}\nschema: {openAPIV3Schema: {type: object}}")],
    },
};

/// Something that the base had.
struct Gone {
    what: String,
    /// In the base's document, and where it would be in the head's.
    at: [Path; 2],
    effect: String,
}

pub(super) const CHECKS: &[Check] =
    &[Check::Change(has_same_cause, |_, pair| of_versions(pair).chain(of_names(pair)).collect())];

fn of_versions(pair: Pair<'_>) -> impl Iterator<Item = Finding> {
    let served = pair.base.crd.versions.iter().filter(|old| old.served);
    let both = served.filter_map(move |old| {
        Some((old, pair.head.crd.version(&old.name).filter(|new| new.served)?))
    });
    both.flat_map(move |(old, new)| {
        gone_from(old, new).into_iter().map(move |gone| {
            let owner = format!("{} {}", pair.head.crd.names.kind, new.name);
            finding(pair, Severity::Error, &owner, gone).version(&new.name).help(
                "restore it; or first release clients that do without it, and remove it in a later release",
            )
        })
    })
}

fn gone_from(old: &Version, new: &Version) -> Vec<Gone> {
    let subresources = [
        (
            "status",
            old.status_subresource && !new.status_subresource,
            "a controller's writes to /status get 404",
        ),
        (
            "scale",
            old.scale.is_some() && new.scale.is_none(),
            "`kubectl scale` and every autoscaler of this kind get 404",
        ),
    ];
    let subresources =
        subresources.into_iter().filter(|&(_, is_gone, _)| is_gone).map(|(name, _, effect)| Gone {
            what: format!("the {name} subresource"),
            at: [old, new].map(|version| version.subresources_path.child(name)),
            effect: effect.to_owned(),
        });
    let remains =
        |json_path| new.selectable_fields.iter().any(|field| field.json_path == json_path);
    let fields =
        old.selectable_fields.iter().filter(|field| !remains(field.json_path.as_str())).map(
            |field| Gone {
                what: format!("the selectable field {}", field.json_path),
                at: [field.path.child("jsonPath"), new.path.child("selectableFields")],
                effect: "a client that lists or watches by that field is refused".to_owned(),
            },
        );
    subresources.chain(fields).collect()
}

fn of_names(pair: Pair<'_>) -> impl Iterator<Item = Finding> {
    let (old, new) = (&pair.base.crd.names, &pair.head.crd.names);
    let lists = [
        ("shortNames", "short name", &old.short_names, &new.short_names),
        ("categories", "category", &old.categories, &new.categories),
    ];
    lists.into_iter().flat_map(move |(key, what, before, after)| {
        before.iter().enumerate().filter(|(_, name)| !after.contains(name)).map(
            move |(index, name)| {
                let at = Path::from(["spec", "names", key]);
                let effect = format!("`kubectl get {name}` no longer lists these objects");
                let gone = Gone {
                    what: format!("the {what} `{name}`"),
                    at: [at.child(index), at],
                    effect,
                };
                finding(pair, Severity::Note, &new.kind, gone)
            },
        )
    })
}

fn finding(Pair { base, head }: Pair<'_>, severity: Severity, owner: &str, gone: Gone) -> Finding {
    let Gone { what, at: [before, after], effect } = gone;
    Finding::new(severity, head.document.key_place(&after), format!("{owner} no longer has {what}"))
        .cause(what)
        .related(base.document.place(&before), "the base had this")
        .note(effect)
        .basis(Basis::Keys { own: after, other: before })
}
