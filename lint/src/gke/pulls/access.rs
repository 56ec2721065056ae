//! Whether the account of each pool can read what the steps that land there need: yes, no or unknown.

use std::collections::HashSet;

use indexmap::{IndexMap, IndexSet};

use super::NodePull;
use super::roles::{Bindings, Candidate, Roles, account_id};
use crate::gke::Context;
use crate::gke::facts::{Account, Answer, Grant, Pool, Repositories, StepImage, Text};
use crate::model::{Cause, Hides, Place, Unchecked};

/// Past this many accounts that stop a step, each is reported with one step only.
const MOST_ACCOUNTS: usize = 8;

/// An account that nodes run as.
pub(crate) struct NodeAccount<'a> {
    pub email: Text,
    /// The first pool that has it.
    pub pool: &'a Pool,
    pub bindings: Bindings<'a>,
    pub in_base: Bindings<'a>,
}

/// An account that cannot read some images.
pub(crate) struct Denial<'a> {
    /// Its position among the accounts.
    pub account: usize,
    pub pool: &'a Pool,
    pub wanted: Repositories,
    /// The grant of the base that this change takes away.
    pub lost: Option<&'a Grant>,
    /// What it has now may do, but is not known to.
    pub is_in_doubt: bool,
    /// The name of a step that needs them, and its image.
    pub step: Option<(&'a str, &'a StepImage)>,
}

#[derive(Default)]
pub(crate) struct AccessReview<'a> {
    pub accounts: Vec<NodeAccount<'a>>,
    pub denials: Vec<Denial<'a>>,
    pub unchecked: Vec<Unchecked>,
}

#[derive(Clone, Copy)]
enum Access<'a> {
    Yes,
    /// With the grant that the base had.
    No(Option<&'a Grant>),
    /// Unknown, and the change takes away or alters this grant, on which the base's answer rests.
    Altered(&'a Grant),
    /// With the grant that may be the one. Without, the account's roles are kept elsewhere.
    Unknown(Option<&'a Grant>),
}

impl<'a> Access<'a> {
    fn lost(self) -> Option<&'a Grant> {
        match self {
            Self::No(lost) => lost,
            Self::Altered(grant) => Some(grant),
            _ => None,
        }
    }
}

impl<'a> NodeAccount<'a> {
    pub fn title(&self) -> String {
        match self.pool.identity.account {
            Account::Default => "the nodes' default account".to_owned(),
            _ => format!("the nodes' account `{}`", account_id(&self.email)),
        }
    }

    /// Where it is made, or else named.
    pub fn place(&self) -> &'a Place {
        match (self.bindings.created, &self.pool.identity.account) {
            (Some(created), _) => &created.place,
            (_, Account::Custom { place, .. }) => place,
            _ => &self.pool.place,
        }
    }

    fn reads_something(&self) -> bool {
        self.bindings
            .candidates(&Repositories::default())
            .iter()
            .any(|candidate| candidate.is_known)
    }

    /// Whether its roles are among the inputs, and none is for `wanted`, or that is not known whole.
    pub fn may_be_denied(&self, wanted: &Repositories) -> bool {
        match self.access(wanted) {
            Access::Yes | Access::Unknown(None) => false,
            Access::Unknown(Some(_)) => wanted.project().is_none(),
            Access::No(_) | Access::Altered(_) => true,
        }
    }

    fn access(&self, wanted: &Repositories) -> Access<'a> {
        let rank = |candidate: &Candidate<'_>| (candidate.reads, candidate.is_known);
        let (now, before) = (self.bindings.candidates(wanted), self.in_base.candidates(wanted));
        let [best, best_before] = [&now, &before].map(|all| all.iter().copied().max_by_key(rank));
        let terms = |&Candidate { grant, is_known, .. }: &Candidate<'a>| {
            (&grant.member, (!is_known).then_some(&grant.role), &grant.on, grant.digest)
        };
        let [new, old] = [&now, &before].map(|all| all.iter().map(terms).collect::<HashSet<_>>());
        // What cannot be worked out, and the base has too, does not stand in for a lost grant.
        let lost = best_before.filter(|candidate| {
            candidate.is_known
                && Some(rank(candidate)) > best.as_ref().map(rank)
                && now.iter().all(|candidate| old.contains(&terms(candidate)))
        });
        let is_narrowed = now.iter().any(|candidate| {
            candidate.is_known
                && !wanted.is_one()
                && candidate.grant.on.as_ref().is_some_and(Repositories::is_one)
        });
        let (top, top_before) = (best.as_ref().map(rank), best_before.as_ref().map(rank));
        let had_roles = self.in_base.created.is_some() || !self.in_base.grants.is_empty();
        let altered = before.iter().find(|candidate| {
            Some(rank(candidate)) == top_before
                && (top < top_before || top == top_before && !new.contains(&terms(candidate)))
                && (candidate.is_known || had_roles)
                && !is_narrowed
        });
        // The default account gets a broad role from Google, unless a policy forbids that.
        let is_kept_here =
            self.bindings.remedy().is_some() && self.pool.identity.account != Account::Default;
        match (best, lost) {
            (Some(candidate), _) if candidate.reads == Answer::Yes => Access::Yes,
            (_, Some(candidate)) => Access::No(Some(candidate.grant)),
            (None, None) if is_kept_here => Access::No(None),
            _ => altered
                .map_or(Access::Unknown(best.map(|candidate| candidate.grant)), |candidate| {
                    Access::Altered(candidate.grant)
                }),
        }
    }

    /// `None` for the default account, where nothing shows that its roles were ever changed.
    fn unknown(&self, wanted: &Repositories, grant: Option<&Grant>) -> Option<Unchecked> {
        let is_untouched =
            self.pool.identity.account == Account::Default && self.bindings.grants.is_empty();
        let (place, hides, why) = match grant {
            _ if is_untouched => return None,
            _ if self.bindings.is_disabled() == Answer::Maybe => {
                (self.place(), Hides::Pool, "`disabled` cannot be worked out".into())
            }
            Some(grant) => {
                let why =
                    format!("{} of this grant cannot be worked out", open_part(grant, &self.email));
                (&grant.place, Hides::Pool, why)
            }
            None => (self.place(), Hides::Fault, "its roles are kept outside the inputs".into()),
        };
        let message = format!("whether {} can read {wanted} is not known: {why}", self.title());
        Some(Unchecked::new(place.clone(), Cause::Unfollowed, hides, message))
    }
}

fn open_part(grant: &Grant, email: &str) -> &'static str {
    if grant.pulls != Answer::Yes {
        "the role"
    } else if account_id(&grant.member) != account_id(email) {
        "the member"
    } else if grant.is_conditional {
        "the condition"
    } else {
        "the project or repository"
    }
}

impl<'a> AccessReview<'a> {
    pub fn of(context: &Context<'a>) -> Self {
        let (roles, base) = (Roles::of(context.head), context.base.map(Roles::of));
        let (mut review, mut keys) = (Self::default(), IndexSet::new());
        let account_of = |pool: &'a Pool| {
            let (email, root) = (pool.identity.account.email(), pool.origin.root.as_deref());
            let (at, is_new) = keys.insert_full((email.clone(), root));
            if is_new {
                let in_base = base.as_ref().map(|base| base.bindings(&email, root));
                let (mut bindings, in_base) =
                    (roles.bindings(&email, root), in_base.unwrap_or_default());
                if !context.head.is_dropped(root, &pool.origin.file) {
                    bindings.retain(|Grant { root, place, .. }| {
                        !context.head.is_dropped(root.as_deref(), &place.source.path)
                    });
                }
                review.accounts.push(NodeAccount { email, pool, bindings, in_base });
            }
            at
        };
        let account_of: Vec<_> = context.head.pools.iter().map(account_of).collect();
        let needed = review.judge_steps(context, &account_of);
        let made: HashSet<_> = context.head.created_repositories.iter().collect();
        let made_before = context.base.into_iter().flat_map(|base| &base.created_repositories);
        let retired = made_before.filter(|old| !made.contains(old)).collect();
        for account in (0..review.accounts.len()).filter(|account| !needed.contains(account)) {
            review.judge_alone(account, &retired);
        }
        review
    }

    /// Returns the accounts that some step needs.
    fn judge_steps(&mut self, context: &Context<'a>, account_of: &[usize]) -> HashSet<usize> {
        let mut alike = IndexMap::<_, Vec<_>>::new();
        for pull in context.node_pulls().iter().filter(|pull| pull.rescue.is_none()) {
            let NodePull { step, site, .. } = pull;
            let pools = context.fleet().pools_for(&step.placement, site);
            for image in pull.images() {
                let wanted = Repositories::of_image(&image.reference);
                let key = (wanted, pools.clone(), site.candidates.len() > 1);
                alike.entry(key).or_default().push((&*step.name, image));
            }
        }
        let mut needed = HashSet::new();
        for ((wanted, pools, has_several_homes), steps) in alike {
            let mut judged = IndexMap::new();
            for &at in pools.iter() {
                let (account, pool) = (account_of[at], &context.head.pools[at]);
                judged
                    .entry(account)
                    .or_insert_with(|| (pool, self.accounts[account].access(&wanted)));
            }
            needed.extend(judged.keys().copied());
            let serving = judged.values().filter(|(_, access)| !matches!(access, Access::No(_)));
            let serving: HashSet<_> = serving.map(|(pool, _)| &pool.origin.root).collect();
            let mut lacking = 0;
            for (&account, &(pool, access)) in &judged {
                // Where each environment reads its own registry, the image says which is the step's.
                let is_elsewhere = || {
                    has_several_homes
                        && serving.iter().any(|root| **root != pool.origin.root)
                        && self.accounts[account].reads_something()
                };
                match access {
                    Access::No(_) | Access::Altered(_)
                        if access.lost().is_some() || !is_elsewhere() =>
                    {
                        lacking += 1;
                        let told = if lacking > MOST_ACCOUNTS { &steps[..1] } else { &steps };
                        self.denials.extend(told.iter().map(|&step| Denial {
                            account,
                            pool,
                            wanted: wanted.clone(),
                            lost: access.lost(),
                            is_in_doubt: matches!(access, Access::Altered(_)),
                            step: Some(step),
                        }));
                    }
                    Access::Unknown(grant) => {
                        self.unchecked.extend(self.accounts[account].unknown(&wanted, grant));
                    }
                    _ => {}
                }
            }
        }
        needed
    }

    /// For an account that the steps say nothing of. Workloads may well be kept elsewhere.
    fn judge_alone(&mut self, at: usize, retired: &HashSet<&Repositories>) {
        let (account, anything) = (&self.accounts[at], Repositories::default());
        let had = account
            .in_base
            .candidates(&anything)
            .into_iter()
            .filter(|candidate| candidate.is_known);
        let mut wanted: IndexSet<_> =
            had.filter_map(|candidate| candidate.grant.on.clone()).collect();
        wanted.retain(|repository| !retired.contains(repository));
        if wanted.is_empty() && !account.reads_something() {
            wanted.insert(anything);
        }
        for wanted in wanted {
            match account.access(&wanted) {
                access @ (Access::No(_) | Access::Altered(_)) => self.denials.push(Denial {
                    account: at,
                    pool: account.pool,
                    wanted,
                    lost: access.lost(),
                    is_in_doubt: matches!(access, Access::Altered(_)),
                    step: None,
                }),
                Access::Unknown(Some(_)) if account.reads_something() => {}
                Access::Unknown(grant) => self.unchecked.extend(account.unknown(&wanted, grant)),
                Access::Yes => {}
            }
        }
    }
}
