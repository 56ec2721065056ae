//! Refuses a key that narrows a rule and has no value.
//!
//! That is what commenting out its last entry leaves. Read as absent, it would mean "any".

use crdlint_manifest::{Error, Node};

const OF_A_RULE: [&str; 2] = ["images", "serviceAccounts"];
const SELECTORS: [&str; 2] = ["namespaceSelector", "podSelector"];
const OF_A_SELECTOR: [&str; 2] = ["matchLabels", "matchExpressions"];

pub(crate) fn check(policy: Node<'_>) -> Result<(), Error> {
    let any = "give it one, or leave it out to match any";
    for rule in policy.items_at(&["pullSecrets"]).chain(policy.items_at(&["gcpCredentials"])) {
        require_values(rule, &OF_A_RULE, any)?;
        require_values(rule, &SELECTORS, any)?;
        for selector in SELECTORS.iter().filter_map(|key| rule.get(key)) {
            require_values(selector, &OF_A_SELECTOR, any)?;
        }
    }
    let step = r#"write `[]` for no identity but the defaults, or `["*"]` for any"#;
    policy.get("profiles").map_or(Ok(()), |profiles| require_values(profiles, &["allow"], step))
}

fn require_values(map: Node<'_>, keys: &[&str], step: &str) -> Result<(), Error> {
    keys.iter().try_for_each(|name| match map.pair(name) {
        Some((key, value)) if value.is_null() => {
            Err(key.error(format!("`{name}` has no value; {step}")))
        }
        _ => Ok(()),
    })
}
