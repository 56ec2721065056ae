//! Predicts, before there is a pod or a cluster, whether the policy would rescue an image pull.

use std::collections::BTreeMap;

use crate::{Image, Policy, PullSecretRule, Source};

/// What is known about a pod from the file that will lead to it.
#[derive(Debug, Clone, Copy)]
pub struct PlannedPod<'a> {
    /// Its images. A rule that matches any of them gives the whole pod its pull secret.
    pub images: &'a [Image<'a>],
    /// The labels that it is known to have, including those that its controller adds.
    pub labels: &'a BTreeMap<String, String>,
    /// Whether it may have more labels than those.
    pub may_have_other_labels: bool,
    /// Its ServiceAccount, if known.
    pub service_account: Option<&'a str>,
    /// Its namespace, if known.
    pub namespace: Option<&'a str>,
}

/// A rule that would give a pod a pull secret.
#[derive(Debug)]
pub struct Rescue<'a> {
    /// The rule.
    pub rule: &'a PullSecretRule,
    /// What must also be true, as clauses: "the namespace's labels match `team=ml`".
    pub assumptions: Vec<String>,
}

impl Policy {
    /// The `pullSecrets` rule that would apply on the fewest assumptions, if any can, given which
    /// labels the pod's controller may add, and perhaps all the labels of its namespace.
    ///
    /// It is for the caller to see whether the pod opts out with `credhook.io/inject: "false"`.
    pub fn rescue(
        &self,
        pod: &PlannedPod<'_>,
        may_get_label: &dyn Fn(&str) -> bool,
        namespace_labels: Option<&BTreeMap<String, String>>,
    ) -> Option<Rescue<'_>> {
        if pod.namespace.is_some_and(|namespace| self.excludes(namespace)) {
            return None;
        }
        let enforced = self.pull_secrets.iter().filter(|rule| !rule.is_audit());
        let rescues = enforced.filter(|rule| rule.covers_any(pod.images));
        let rescues = rescues.filter_map(|rule| {
            Some((rule, assumptions(rule, pod, may_get_label, namespace_labels)?))
        });
        let (rule, assumptions) = rescues.min_by_key(|(_, assumptions)| assumptions.len())?;
        Some(Rescue { rule, assumptions })
    }
}

/// `None` if the rule is known not to match.
fn assumptions(
    rule: &PullSecretRule,
    pod: &PlannedPod<'_>,
    may_get_label: &dyn Fn(&str) -> bool,
    namespace_labels: Option<&BTreeMap<String, String>>,
) -> Option<Vec<String>> {
    let mut assumed = Vec::new();
    for requirement in rule.namespace_selector().requirements() {
        let name = pod.namespace.filter(|_| requirement.key == "kubernetes.io/metadata.name");
        let listed = || namespace_labels.map(|all| all.get(&requirement.key).map(String::as_str));
        match name.map(Some).or_else(listed) {
            Some(value) => requirement.accepts(value).then_some(())?,
            None => assumed.push(format!("the namespace's labels match `{requirement}`")),
        }
    }
    for requirement in rule.scope.pod_selector.requirements() {
        match pod.labels.get(&requirement.key).map(String::as_str) {
            None if pod.may_have_other_labels || may_get_label(&requirement.key) => {
                assumed.push(format!("the pod's labels match `{requirement}`"));
            }
            value => requirement.accepts(value).then_some(())?,
        }
    }
    match (pod.service_account, rule.scope.service_accounts.as_slice()) {
        (_, []) => {}
        (Some(name), _) => rule.scope.covers_service_account(name).then_some(())?,
        (None, names) => assumed.push(format!("the pod runs as `{}`", names.join("` or `"))),
    }
    let secret = rule.secret();
    assumed.push(match rule.source() {
        None => format!("the namespace has the pull secret `{secret}`"),
        Some(Source::GcpKey(key)) => format!("the namespace has the key `{key}`"),
        Some(Source::CopyFrom(from)) => format!("namespace `{from}` has the Secret `{secret}`"),
        Some(Source::AccessToken(account)) => format!("credhook may impersonate `{account}`"),
    });
    Some(assumed)
}

#[cfg(test)]
mod tests {
    use super::*;

    const POLICY: &str = "
pullSecrets:
  - secret: gcr-pull
    images: [gcr.io/acme-ml]
    namespaceSelector: {matchLabels: {team: ml}}
    podSelector: {matchLabels: {app: train}}
    serviceAccounts: [runner]
    source: {gcpKey: user-gcp-sa}";

    fn assumed(image: &str, app: Option<&str>, account: Option<&str>) -> Option<Vec<String>> {
        let labels = app.iter().map(|app| ("app".to_owned(), (*app).to_owned())).collect();
        let pod = PlannedPod {
            images: &[Image::parse(image).unwrap()],
            labels: &labels,
            may_have_other_labels: true,
            service_account: account,
            namespace: None,
        };
        let policy = Policy::parse(POLICY).unwrap();
        policy.rescue(&pod, &|_| false, None).map(|rescue| rescue.assumptions)
    }

    #[test]
    fn what_is_not_known_is_assumed() {
        assert_eq!(
            assumed("gcr.io/acme-ml/train", None, None).unwrap(),
            [
                "the namespace's labels match `team=ml`",
                "the pod's labels match `app=train`",
                "the pod runs as `runner`",
                "the namespace has the key `user-gcp-sa`",
            ]
        );
        assert_eq!(assumed("gcr.io/acme-ml/x", Some("train"), Some("runner")).unwrap().len(), 2);
    }

    #[test]
    fn a_known_mismatch_is_no_rescue() {
        assert_eq!(assumed("gcr.io/other/train", None, None), None);
        assert_eq!(assumed("gcr.io/acme-ml/train", Some("serve"), None), None);
        assert_eq!(assumed("gcr.io/acme-ml/train", None, Some("default")), None);
    }
}
