//! Finds grants. Every format writes one as a role beside its members.

use super::identity::email_of;
use crate::gke::facts::{Facts, Grant};
use crate::gke::read::evaluation::{Value, spelt};

/// Each role goes with each member, so a short binding can make many grants, or long ones.
const MOST_GRANTS: usize = 10_000;
const MOST_BYTES: usize = 16 << 20;

/// Given a member, what lets it read the registry; `None` unless the grants are on a whole project.
pub(crate) type Remedy<'a> = &'a dyn Fn(&Value) -> Option<String>;

/// Adds every grant in `value`.
pub(crate) fn grants(value: &Value, remedy: Remedy<'_>, facts: &mut Facts) {
    let setting = |names: &[&str]| value.as_map().and_then(|_| value.any_field(names));
    let (Some(roles), Some(members)) =
        (setting(&["role", "roles"]), setting(&["member", "members", "memberFrom"]))
    else {
        let added = value.entries().filter(|(key, _)| &***key != "remove").map(|(_, below)| below);
        return value.items().iter().chain(added).for_each(|below| grants(below, remedy, facts));
    };
    let (roles_size, members_size) = (roles.size, members.size);
    let (roles, members) = (roles.flattened(), members.flattened());
    if roles.len().saturating_mul(members.len()) > MOST_GRANTS {
        let message = format!("more than {MOST_GRANTS} grants are not read");
        return facts.unknown(value.place.clone(), message);
    }
    if roles_size * members.len() + members_size * roles.len() > MOST_BYTES {
        let message = format!("more than {} MB of grants are not read", MOST_BYTES >> 20);
        return facts.unknown(value.place.clone(), message);
    }
    for member in members {
        let member = member.get("member").or(member.get("memberFrom")).unwrap_or(member);
        facts.grants.extend(roles.iter().map(|role| Grant {
            member: account(member),
            role: spelt(Some(role)),
            place: role.place.clone(),
            remedy: remedy(member),
        }));
    }
}

fn account(member: &Value) -> String {
    match member.get("serviceAccountRef") {
        Some(reference) => email_of(&spelt(reference.field("name"))),
        None => spelt(Some(member)).trim_start_matches("serviceAccount:").to_owned(),
    }
}

/// One more entry for a policy's `bindings`.
pub(crate) fn binding_remedy(member: &Value) -> Option<String> {
    Some(format!("- role: {}\n  members:\n  - {}", Grant::REGISTRY_READER, member.place.text()))
}
