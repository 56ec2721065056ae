//! What the inputs show of the roles that a pool's account holds.

use std::collections::{HashMap, HashSet};

use crate::gke::facts::{CreatedAccount, Facts, Grant, Remedy, Repositories, Root, Text};
use crate::model::Place;

pub(crate) struct Roles<'a> {
    grants: ByEmail<'a, &'a Grant>,
    created: ByEmail<'a, &'a CreatedAccount>,
    /// Each account that a root creates, as it is spelt there.
    made_by: HashSet<(&'a Text, Option<&'a Root>)>,
    /// What an account that is not known may read, and whether the role is the registry's own.
    open: HashSet<(&'a Repositories, bool)>,
}

/// The roles of one account.
pub(crate) struct Holdings<'a> {
    pub grants: Vec<&'a Grant>,
    /// What shows that its roles are kept in these files.
    pub place: &'a Place,
    pub remedy: &'a Remedy,
}

impl<'a> Roles<'a> {
    pub fn of(facts: &'a Facts) -> Self {
        let open = facts.grants.iter().filter(|grant| is_anyone(&grant.member));
        let open = open.filter_map(|it| Some((it.may_read()?, it.is_registry_role())));
        let accounts = || facts.created_accounts.iter();
        Self {
            grants: ByEmail::new(facts.grants.iter().map(|grant| (&grant.member, grant))),
            created: ByEmail::new(accounts().map(|account| (&account.email, account))),
            made_by: accounts().map(|it| (&it.email, it.root.as_deref())).collect(),
            open: open.collect(),
        }
    }

    /// For an account that the pools of `root` run as. `None` if its roles may all be elsewhere.
    pub fn holdings(&self, email: &'a Text, root: Option<&'a Root>) -> Option<Holdings<'a>> {
        // Two roots cannot both create one account, however alike they spell it.
        let is_own = self.made_by.contains(&(email, root));
        let is_namesake =
            |email, theirs| is_own && theirs != root && self.made_by.contains(&(email, theirs));
        let mut grants = self.grants.get(email);
        grants.retain(|grant| !is_namesake(&grant.member, grant.root.as_deref()));
        let shown = grants.iter().filter_map(|&it| Some((it, it.remedy.as_ref()?)));
        let shown = shown.min_by_key(|(grant, _)| grant.may_read().is_none());
        let created = || {
            let mut accounts = self.created.get(email).into_iter();
            let account = accounts.find(|it| !is_namesake(&it.email, it.root.as_deref()))?;
            Some((&account.place, &account.remedy))
        };
        let (place, remedy) = shown.map(|(it, remedy)| (&it.place, remedy)).or_else(created)?;
        Some(Holdings { grants, place, remedy })
    }

    /// Tells whether an account may read some of `wanted`.
    pub fn readers_of(&self, wanted: &Repositories) -> impl Fn(&Holdings<'_>) -> bool {
        let open = self.open.iter().filter(|(on, _)| on.may_overlap(wanted));
        let open = open.map(|&(_, is_registry_role)| is_registry_role).max();
        move |account| {
            // A broad role for someone unknown is most likely a person's, unless this has no other.
            open.is_some_and(|is_registry_role| is_registry_role || account.grants.is_empty())
                || account
                    .grants
                    .iter()
                    .filter_map(|it| it.may_read())
                    .any(|on| on.may_overlap(wanted))
        }
    }
}

fn is_anyone(member: &Text) -> bool {
    let is_open = !member.contains('@') && !member.is_known() && !member.starts_with("user:");
    is_open || matches!(&**member, "allUsers" | "allAuthenticatedUsers")
}

/// What comes before the `@`.
pub(crate) fn account_id(email: &str) -> &str {
    email.split('@').next().unwrap_or_default()
}

/// By id, and then by the domain that names the project, where that is known.
struct ByEmail<'a, T>(HashMap<&'a str, indexmap::IndexMap<Option<&'a str>, Vec<T>>>);

fn domain(email: &Text) -> Option<&str> {
    Some(email.split_once('@')?.1).filter(|domain| email.part(domain).is_known())
}

impl<'a, T: Copy> ByEmail<'a, T> {
    fn new(items: impl Iterator<Item = (&'a Text, T)>) -> Self {
        let mut index = Self(HashMap::new());
        for (email, item) in items {
            let by_domain = index.0.entry(account_id(email)).or_default();
            by_domain.entry(domain(email)).or_default().push(item);
        }
        index
    }

    /// Those of the accounts that may be this one.
    fn get(&self, email: &'a Text) -> Vec<T> {
        let Some(by_domain) = self.0.get(account_id(email)) else { return Vec::new() };
        match domain(email) {
            Some(known) => {
                let lists = [Some(known), None].map(|domain| by_domain.get(&domain));
                lists.into_iter().flatten().flatten().copied().collect()
            }
            None => by_domain.values().flatten().copied().collect(),
        }
    }
}
