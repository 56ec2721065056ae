//! A federated identity, as the policy or a ServiceAccount's annotations name it.

use crate::cluster::{FederationAnnotations, TOKEN_EXPIRATION};
use crate::names::{checked_string, is_label_word, is_subdomain, quoted};

/// A keyless identity, by workload identity federation.
pub(crate) struct Federation {
    pub(super) provider: Provider,
    pub(super) email: Option<Email>,
    pub(super) audience: Option<Audience>,
    pub(super) token_seconds: Option<u32>,
}

/// Google's tokens last an hour, and the token that they are exchanged for should too.
pub(super) const SHORTEST_TOKEN_SECONDS: u32 = 3600;

impl Federation {
    /// Reads a ServiceAccount's annotations; the pod's own token lifetime comes first.
    pub(crate) fn from_annotations(
        annotations: &FederationAnnotations,
        pod_token_expiration: Option<&str>,
    ) -> Result<Self, String> {
        let provider = annotations.provider.clone();
        let provider =
            provider.ok_or("`cloud.google.com/workload-identity-provider` is missing")?;
        let expiration = pod_token_expiration.or(annotations.token_expiration.as_deref());
        let seconds = |text: &str| match text.parse::<u32>() {
            Ok(seconds) => Ok(seconds.max(SHORTEST_TOKEN_SECONDS)),
            Err(_) => Err(format!("`{TOKEN_EXPIRATION}` is {}, not seconds", quoted(text))),
        };
        Ok(Self {
            provider: provider.try_into()?,
            email: annotations.email.clone().map(Email::try_from).transpose()?,
            audience: annotations.audience.clone().map(Audience::try_from).transpose()?,
            token_seconds: expiration.map(seconds).transpose()?,
        })
    }
}

checked_string!(
    Provider,
    is_provider,
    "of the form projects/NUMBER/locations/global/workloadIdentityPools/POOL/providers/PROVIDER"
);
checked_string!(
    /// Any of Google's account domains will do, but nothing that could bend the URL it goes in.
    Email,
    |email| email.split_once('@').is_some_and(|(id, domain)| is_label_word(id)
        && is_subdomain(domain)
        && domain.ends_with(".gserviceaccount.com")),
    "a Google service account, such as NAME@PROJECT.iam.gserviceaccount.com"
);
checked_string!(Audience, |audience| (1..=1024).contains(&audience.len()), "an audience");

fn is_provider(provider: &str) -> bool {
    let segments: Vec<_> = provider.split('/').collect();
    segments.iter().all(|segment| is_label_word(segment))
        && matches!(
            segments[..],
            ["projects", _, "locations", _, "workloadIdentityPools", _, "providers", _]
        )
}
