//! Reads the Spark Operator's applications: a driver's pod and an executor's.

use super::field::Field;
use super::pod::Pod;
use super::workload;
use crate::gke::facts::{StepLanguage, Text};

const MAIN_CONTAINER: &str = "spark";

pub(super) fn pods(object: &impl Field) -> Vec<Pod> {
    // A ScheduledSparkApplication has the same below `template`.
    let Some(spec) = object.at(&["spec", "template"]).or_else(|| object.get("spec")) else {
        return Vec::new();
    };
    let setting = |key: &str| spec.at(&["sparkConf", &format!("spark.kubernetes.{key}")]);
    let mut shared = workload::blank(object);
    shared.step.language = StepLanguage::Spark;
    shared.read_spec(&spec);
    if let Some(names) = setting("container.image.pullSecrets").map(|names| names.text()) {
        for name in names.value.split(',') {
            shared.add_pull_secret(names.value.part(name.trim()), &names.place);
        }
    }
    let account = spec.at(&["driver", "serviceAccount"]);
    if let Some(account) = account.or_else(|| setting("authenticate.driver.serviceAccountName")) {
        shared.step.service_account = Some(account.text().value);
    }
    let pod = |role: &str| {
        let mut pod = shared.clone();
        let image = setting(&format!("{role}.container.image"))
            .or_else(|| spec.get("image"))
            .or_else(|| setting("container.image"));
        image.inspect(|image| pod.set_image(MAIN_CONTAINER, image));
        if let Some(own) = spec.get(role) {
            read_role(&own, &mut pod);
        }
        pod
    };
    vec![pod("driver"), pod("executor")]
}

fn read_role(own: &impl Field, pod: &mut Pod) {
    own.get("template").inspect(|template| pod.merge_template(template));
    pod.merge_spec(own);
    pod.merge_container(MAIN_CONTAINER, own);
    pod.read_metadata(own);
    if let Some(gpu) =
        own.get("gpu").filter(|gpu| gpu.string("name").as_deref() == Some("nvidia.com/gpu"))
    {
        gpu.get("quantity").inspect(|count| pod.ask_for_gpus(count));
    }
    for secret in own.list(&["secrets"]) {
        let Some((name, path)) = secret.get("name").zip(secret.string("path")) else { continue };
        if secret.string("secretType").as_deref() == Some("GCPServiceAccount") {
            pod.point_at_key(Text::concat([path.clone(), "/key.json".into()]));
        }
        pod.mount_secret(name.text(), path);
    }
}
