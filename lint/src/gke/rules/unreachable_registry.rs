//! `unreachable-registry`: private nodes have no way out to an image's registry.

use crate::gke::Context;
use crate::gke::pulls::advice::OTHER_ENVIRONMENT;
use crate::gke::pulls::egress::{self, Isolation, Stranded};
use crate::model::{About, Example, Finding, Rule, Sample, Severity};

const CLUSTER: Sample = Sample::File(
    "main.tf",
    r#"
resource "google_compute_network" "ml" { name = "ml" }

resource "google_container_cluster" "ml" {
  name             = "ml"
  network          = google_compute_network.ml.id
  enable_autopilot = true
  private_cluster_config { enable_private_nodes = true }
}
"#,
);

const POD: Sample = Sample::File(
    "pod.yaml",
    "
apiVersion: v1
kind: Pod
metadata: {name: web}
spec:
  containers: [{name: web, image: 'quay.io/acme/web:1'}]
",
);

pub(super) const RULE: Rule = Rule {
    name: "unreachable-registry",
    about: About::Gke,
    summary: "A step's image is outside Google, and it can land on private nodes whose network has no NAT.",
    why: "Private nodes reach Google's registries, and no other without Cloud NAT, so the pod stays in `ImagePullBackOff`.
An image from Docker Hub works only while Google's mirror happens to have it.

It is reported only if the cluster's own Terraform root makes the network.",
    fix: "Add Cloud NAT in the cluster's region, or pull through a remote repository in Artifact Registry.",
    overlaps: None,
    example: Example {
        base: &[],
        bad: &[CLUSTER, POD],
        good: &[CLUSTER, POD, Sample::File("nat.tf", r#"
module "nat" {
  source        = "terraform-google-modules/cloud-nat/google"
  project_id    = "acme-ml"
  region        = "us-central1"
  network       = google_compute_network.ml.id
  router        = "ml"
  create_router = true
}
"#)],
    },
};

pub(super) fn check(context: &Context<'_>) -> Vec<Finding> {
    let examine = |Stranded { step, image, host, isolation, is_guess }| {
        let Isolation { switch, network, region, doubt: None } = isolation else { return None };
        let region = region.map(|region| format!(" in {region}")).unwrap_or_default();
        let message = format!(
            "step `{}` cannot reach {host} from private nodes: the network `{}` has no NAT{region}",
            step.name, network.name
        );
        let mut finding = Finding::new(Severity::Warning, image.place.clone(), message)
            .resource(&step.name)
            .culprit(format!("network {}", network.place))
            .stops(&step.name, &image.place)
            .label("outside Google")
            .related(switch.place.clone(), "the nodes are private")
            .related(network.place.clone(), "no NAT leads out of this network");
        finding.notes.extend(is_guess.then(|| OTHER_ENVIRONMENT.into()));
        Some(finding.help(
            "add a google_compute_router and a google_compute_router_nat in the cluster's region, \
            or pull through a remote repository in Artifact Registry",
        ))
    };
    egress::stranded(context).into_iter().filter_map(examine).collect()
}
