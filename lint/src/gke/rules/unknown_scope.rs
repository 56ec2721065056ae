//! `unknown-scope`: Google would refuse a scope.

use crate::gke::Context;
use crate::gke::facts::{Identity, Scope};
use crate::gke::pulls::advice;
use crate::model::{About, Example, Finding, Rule, Sample, Severity};

pub(super) const RULE: Rule = Rule {
    name: "unknown-scope",
    about: About::Gke,
    summary: "An OAuth scope is misspelt, or is a short name that this tool does not expand.",
    why: "Google refuses the request. gcloud and Terraform each expand their own table of short names, and `gke-default` is
only in gcloud's. The API itself, and auto-provisioning in any tool, take only URLs.",
    fix: "Write the scope's URL.",
    overlaps: None,
    example: Example {
        base: &[],
        bad: &[Sample::File("pool.yaml", "
apiVersion: container.cnrm.cloud.google.com/v1beta1
kind: ContainerNodePool
metadata: {name: workers}
spec:
  nodeConfig:
    oauthScopes: [gke-default]
")],
        good: &[Sample::File("pool.yaml", "
apiVersion: container.cnrm.cloud.google.com/v1beta1
kind: ContainerNodePool
metadata: {name: workers}
spec:
  nodeConfig:
    oauthScopes: [storage-ro, logging-write]
")],
    },
};

pub(super) fn check(context: &Context<'_>) -> Vec<Finding> {
    let pools = context.head.pools.iter().map(|pool| (&pool.name, &pool.identity));
    let machines = context.head.machines.iter().map(|machine| (&machine.name, &machine.identity));
    let faults = pools.chain(machines).flat_map(|(name, identity)| {
        identity
            .scopes
            .known()
            .iter()
            .filter_map(move |scope| Some(finding(scope, identity)?.resource(name)))
    });
    faults.collect()
}

fn finding(scope: &Scope, identity: &Identity) -> Option<Finding> {
    let fault = scope.fault()?;
    let message = if fault.is_alias {
        format!("the short name `{}` is not expanded here, so Google refuses it", scope.url)
    } else {
        format!("`{}` is not an OAuth scope", scope.url)
    };
    let finding = Finding::new(Severity::Error, scope.place.clone(), message);
    Some(match &fault.meant[..] {
        [] => finding
            .help(format!("write the scope's URL, such as {}", Scope::url_of("cloud-platform"))),
        [url] => finding.help(format!("write {url}")),
        meant => {
            let mut urls = identity.scopes.urls();
            urls.retain(|url| !meant.contains(url));
            urls.extend_from_slice(meant);
            finding
                .help(advice::with_snippet("spell it out:", &identity.spelling.write(None, &urls)))
        }
    })
}
