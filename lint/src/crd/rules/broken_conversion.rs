//! `broken-conversion`: a conversion webhook cannot work, or is gone while it is needed.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use crdlint_manifest::Path;
use crdlint_schema::Feature;
use rustls::RootCertStore;
use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;

use crate::crd::Context;
use crate::crd::analysis::breaks::has_same_cause;
use crate::crd::analysis::pairing::Pair;
use crate::crd::checks::Check;
use crate::crd::facts::CrdCopy;
use crate::model::{About, Basis, Example, Finding, Rule, Sample, Severity};

pub(super) const RULE: Rule = Rule {
    name: "broken-conversion",
    about: About::Crd,
    summary: "The conversion webhook cannot work, or is gone while the versions differ.",
    why: "- **Error:** the `caBundle` holds no certificate. From Kubernetes 1.31 such a CRD is never served, and an update to it is refused.
- **Warning:** the webhook still has kubebuilder's service or certificate name, so each read in another version fails.
  Under kustomize, where an overlay may rename it, that is a note.
- **Warning:** the webhook is gone while the versions differ.",
    fix: "Leave `caBundle` out until something injects it. Ship the CRD as kustomize builds it, not as it is
generated. Before a webhook goes, migrate the stored objects and stop serving the old version.",
    overlaps: None,
    example: Example {
        base: &[],
        bad: &[Sample::Spec("
conversion:
  strategy: Webhook
  webhook:
    conversionReviewVersions: [v1]
    clientConfig: {url: https://widgets.example.com/convert, caBundle: Cg==}
")],
        good: &[Sample::Spec("
conversion:
  strategy: Webhook
  webhook:
    conversionReviewVersions: [v1]
    clientConfig: {url: https://widgets.example.com/convert}
")],
    },
};

const CLIENT: [&str; 4] = ["spec", "conversion", "webhook", "clientConfig"];
const INJECTION: [&str; 3] = ["metadata", "annotations", "cert-manager.io/inject-ca-from"];

pub(super) const CHECKS: &[Check] = &[
    Check::Crd(of_crd),
    Check::Change(has_same_cause, |_, pair| Vec::from_iter(webhook_gone(pair))),
];

fn of_crd(context: &Context<'_>, copy: &CrdCopy) -> Vec<Finding> {
    if !copy.crd.converts_by_webhook() {
        return Vec::new();
    }
    bad_bundle(context, copy).into_iter().chain(scaffold_name(copy)).collect()
}

fn bad_bundle(context: &Context<'_>, copy: &CrdCopy) -> Option<Finding> {
    let path = Path::from(CLIENT).child("caBundle");
    let text = copy.document.root().at(&CLIENT)?.str_at(&["caBundle"])?;
    // What is not base64 is `invalid-crd`'s to report.
    let bundle = STANDARD.decode(text.replace(['\r', '\n'], "")).ok()?;
    let certificates = CertificateDer::pem_slice_iter(&bundle).flatten();
    if bundle.is_empty() || RootCertStore::empty().add_parsable_certificates(certificates).0 > 0 {
        return None;
    }
    let since = Feature::CaBundleCheck.since();
    let severity =
        if context.range_of(copy).newest < since { Severity::Warning } else { Severity::Error };
    let message = format!("the `caBundle` of {} holds no certificate", copy.crd.name);
    let finding = Finding::new(severity, copy.document.place(&path), message)
        .note(format!("from Kubernetes {since}, a new cluster does not serve the CRD, and one that has it refuses the upgrade"))
        .help("remove the key: an injector such as cert-manager adds it after the install");
    Some(finding.cause("caBundle").basis(Basis::Key(path)))
}

fn scaffold_name(copy: &CrdCopy) -> Option<Finding> {
    let root = copy.document.root();
    let service = ["namespace", "name"].map(|key| root.at(&CLIENT)?.str_at(&["service", key]));
    let (path, name) = match root.str_at(&INJECTION) {
        _ if service == [Some("system"), Some("webhook-service")] => (
            Path::from(CLIENT).child("service").child("name"),
            "service system/webhook-service".to_owned(),
        ),
        Some(name)
            if name.contains("CERTIFICATE_NAME") && (copy.is_literal || !name.contains('$')) =>
        {
            (Path::from(INJECTION), format!("certificate {name}"))
        }
        _ => return None,
    };
    let severity = if copy.install.roots.is_empty() { Severity::Warning } else { Severity::Note };
    let message =
        format!("the conversion webhook of {} still names the scaffold's {name}", copy.crd.name);
    let finding = Finding::new(severity, copy.document.place(&path), message)
        .note("the server cannot reach it, so each request that needs a conversion fails")
        .help("name the real one, or ship the CRD as `kustomize build config/default` prints it");
    Some(finding.cause("scaffold").basis(Basis::Key(path)))
}

fn webhook_gone(Pair { base, head }: Pair<'_>) -> Option<Finding> {
    let storage = head
        .crd
        .storage_version()
        .filter(|_| base.crd.converts_by_webhook() && !head.crd.converts_by_webhook())?;
    // Objects that the base stored are read without the webhook too.
    let was_stored =
        |name: &str| base.crd.storage_version().is_some_and(|version| version.name == name);
    let other = head.crd.versions.iter().find(|version| {
        (version.served || was_stored(&version.name)) && version.schema != storage.schema
    })?;
    let path = Path::from(["spec", "conversion", "strategy"]);
    let message = format!(
        "{} no longer has a conversion webhook, though {} and {} differ",
        head.crd.name, other.name, storage.name
    );
    let finding = Finding::new(Severity::Warning, head.document.place(&path), message)
        .related(base.document.place(&path), "the base had this")
        .note("an object that is read in the other version only gets its apiVersion, and loses what that does not declare")
        .help(format!("restore it; or first migrate the stored objects to {} and stop serving {}, and remove it in a later release", storage.name, other.name));
    Some(finding.cause("removed").basis(Basis::Key(path)))
}
