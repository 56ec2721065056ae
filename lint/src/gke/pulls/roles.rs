//! Which of the grants among the inputs are for an account, or may be.

use std::cmp::Reverse;
use std::collections::{HashMap, HashSet};

use crate::gke::facts::{Answer, CreatedAccount, Facts, Grant, Remedy, Repositories, Root, Text};

pub(crate) struct Roles<'a> {
    grants: ByEmail<'a, &'a Grant>,
    created: ByEmail<'a, &'a CreatedAccount>,
    /// Each account that a root creates, as it is spelt there.
    made_by: HashSet<(&'a Text, Option<&'a Root>)>,
    /// Those that may read some images, and are for everyone or for someone who is not known.
    open: Vec<&'a Grant>,
}

/// The roles of one account.
#[derive(Default)]
pub(crate) struct Bindings<'a> {
    pub grants: Vec<&'a Grant>,
    pub created: Option<&'a CreatedAccount>,
    /// The grants that name no one account, each with whether it is for this one.
    open: Vec<(&'a Grant, Answer)>,
}

/// A grant that may let an account read some images.
#[derive(Clone, Copy)]
pub(crate) struct Candidate<'a> {
    pub grant: &'a Grant,
    pub reads: Answer,
    /// Its member and its role leave no doubt.
    pub is_known: bool,
}

impl<'a> Roles<'a> {
    pub fn of(facts: &'a Facts) -> Self {
        let accounts = || facts.created_accounts.iter();
        let made_by: HashSet<_> =
            accounts().map(|made| (&made.email, made.root.as_deref())).collect();
        let mut seen = HashSet::new();
        let open =
            facts.grants.iter().filter(|Grant { member, role, on, root, digest, .. }| {
                is_open(member)
                    && !made_by.contains(&(member, root.as_deref()))
                    && seen.insert((member, role, on, digest))
            });
        Self {
            grants: ByEmail::new(facts.grants.iter().map(|grant| (&grant.member, grant))),
            created: ByEmail::new(accounts().map(|account| (&account.email, account))),
            open: open.filter(|grant| grant.may_read().is_some()).collect(),
            made_by,
        }
    }

    /// For an account that the pools of `root` run as.
    pub fn bindings(&self, email: &Text, root: Option<&Root>) -> Bindings<'a> {
        // Two roots cannot both create one account, however alike they spell it.
        let is_own = self.made_by.contains(&(email, root));
        let is_namesake = |email: &Text, theirs: Option<&Root>| {
            is_own && theirs != root && self.made_by.contains(&(email, theirs))
        };
        let mut grants = self.grants.get(email);
        // An expression that is not known means something else in another root.
        grants.retain(|Grant { member, root: theirs, .. }| {
            !is_namesake(member, theirs.as_deref())
                && (!member.is_hole() || theirs.as_deref() == root)
        });
        let mut created = self.created.get(email).into_iter();
        let created = created.find(|made| !is_namesake(&made.email, made.root.as_deref()));
        let is_for = |grant: &&'a Grant| {
            let answer = match &grant.member {
                member if is_everyone(member) => Answer::Yes,
                member if member.starts_with("principalSet:") => Answer::Maybe,
                member => may_be_account(member, email).min(Answer::Maybe),
            };
            // A broad role for someone unknown is most likely a person's, unless this has no other.
            let is_broad = BROAD_ROLES.contains(&&*grant.role) && !grants.is_empty();
            (answer == Answer::Yes || answer == Answer::Maybe && !is_broad)
                .then_some((*grant, answer))
        };
        Bindings { open: self.open.iter().filter_map(is_for).collect(), grants, created }
    }
}

const BROAD_ROLES: [&str; 6] =
    ["roles/admin", "roles/editor", "roles/owner", "roles/reader", "roles/viewer", "roles/writer"];

impl<'a> Bindings<'a> {
    pub fn retain(&mut self, counts: impl Fn(&Grant) -> bool) {
        self.grants.retain(|grant| counts(grant));
        self.open.retain(|(grant, _)| counts(grant));
    }

    /// `None` if its roles may all be kept elsewhere.
    pub fn remedy(&self) -> Option<&'a Remedy> {
        let shown = self.grants.iter().filter(|grant| grant.remedy.is_some());
        let best = shown.min_by_key(|grant| Reverse(grant.may_read().map(Repositories::is_one)));
        best.and_then(|&grant| grant.remedy.as_ref()).or(self.created.map(|made| &made.remedy))
    }

    pub fn is_disabled(&self) -> Answer {
        self.created.map_or(Answer::No, |made| made.is_disabled.map_or(Answer::Maybe, Answer::from))
    }

    pub fn candidates(&self, wanted: &Repositories) -> Vec<Candidate<'a>> {
        let is_disabled = self.is_disabled();
        if is_disabled == Answer::Yes {
            return Vec::new();
        }
        let own = self.grants.iter().map(|&grant| (grant, Answer::Yes));
        let candidates = own.chain(self.open.iter().copied()).filter_map(|(grant, is_member)| {
            let is_given = is_member.min(grant.pulls);
            let ceiling = Answer::yes_unless(grant.is_conditional || is_disabled == Answer::Maybe);
            let reads = grant.on.as_ref()?.covers(wanted).min(is_given).min(ceiling);
            (reads != Answer::No).then_some(Candidate {
                grant,
                reads,
                is_known: is_given == Answer::Yes,
            })
        });
        candidates.collect()
    }
}

fn is_everyone(member: &str) -> bool {
    matches!(member, "allUsers" | "allAuthenticatedUsers")
}

/// Whether it stands for pods, which never pull as themselves unless they opt in.
pub(crate) fn is_workload(member: &str) -> bool {
    member.contains(".svc.id.goog") || member.contains("/workloadIdentityPools/")
}

fn is_open(member: &Text) -> bool {
    const OTHERS: [&str; 5] = ["deleted:", "domain:", "group:", "principal", "user:"];
    let is_other = is_workload(member) || OTHERS.iter().any(|kind| member.starts_with(kind));
    is_everyone(member)
        // All the accounts of a project, a folder or an organisation.
        || member.ends_with("/type/ServiceAccount")
        || !is_other && !member.part(account_id(member)).is_known()
}

fn may_be_account(member: &Text, email: &Text) -> Answer {
    let parts = |whole: &Text| {
        whole.split_once('@').map(|(id, domain)| (whole.part(id), whole.part(domain)))
    };
    match parts(member).zip(parts(email)) {
        Some((ours, theirs)) => ours.0.may_be(&theirs.0).min(ours.1.may_be(&theirs.1)),
        None => member.may_be(email),
    }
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
    fn get(&self, email: &Text) -> Vec<T> {
        let Some(by_domain) = self.0.get(account_id(email)) else { return Vec::new() };
        match domain(email) {
            Some(known) => {
                let by_domain: &indexmap::IndexMap<Option<&str>, Vec<T>> = by_domain;
                let lists = [Some(known), None].map(|domain| by_domain.get(&domain));
                lists.into_iter().flatten().flatten().copied().collect()
            }
            None => by_domain.values().flatten().copied().collect(),
        }
    }
}
