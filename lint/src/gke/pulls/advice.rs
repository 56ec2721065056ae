//! Advice with text to paste.

use credhook_policy::ImagePattern;

use crate::gke::facts::{MountedKey, StepLanguage};

const SECRET: &str = "gcr-pull";

/// A sentence, and below it something to paste.
pub(crate) fn with_snippet(sentence: &str, snippet: &str) -> String {
    format!("{sentence}\n  {}", snippet.replace('\n', "\n  "))
}

/// Makes a pull secret from `key` and names it; or has credhook do both.
pub(crate) fn pull_secret(language: StepLanguage, key: &MountedKey, image: Option<&str>) -> String {
    let (host, images) = registry(image.unwrap_or("gcr.io"));
    let file = key.file.as_deref().and_then(|file| file.rsplit('/').next()).unwrap_or("key.json");
    let [server, file] = [host, file].map(|word| shlex::try_quote(word).unwrap_or_default());
    let (place, naming) = naming(language);
    let is_name =
        key.secret.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-.".contains(&byte));
    let source = if is_name { &key.secret } else { "user-gcp-sa" };
    format!(
        "  kubectl create secret docker-registry {SECRET} --docker-server={server} \\
    --docker-username=_json_key --docker-password=\"$(cat {file})\"
and name it {place}:
  {naming}
credhook does both, given this rule:
  pullSecrets:
  - secret: {SECRET}
    images: [{images}]
    namespaceSelector: {{matchLabels: {{app.kubernetes.io/part-of: kubeflow-profile}}}}
    source: {{gcpKey: {source}}}"
    )
}

/// The host of an image, and the narrowest pattern that its known parts give for its project.
fn registry(image: &str) -> (&str, String) {
    let mut segments = image.split('/');
    let host = match segments.next().unwrap_or_default() {
        host if host.parse::<ImagePattern>().is_ok() => host,
        host if host.ends_with(".pkg.dev") => "REGION-docker.pkg.dev",
        _ => "gcr.io",
    };
    let project = format!("{host}/{}", segments.next().unwrap_or_default());
    let is_pattern = !project.ends_with('/') && project.parse::<ImagePattern>().is_ok();
    (host, if is_pattern { project } else { host.to_owned() })
}

/// Where a pull secret is named, and how.
fn naming(language: StepLanguage) -> (&'static str, String) {
    let list = format!("imagePullSecrets: [{{name: {SECRET}}}]");
    match language {
        StepLanguage::Argo => ("in the workflow's `spec`", list),
        StepLanguage::Tekton => ("in the run's `podTemplate`", list),
        StepLanguage::PodSpec => ("in the pod's `spec`", list),
        StepLanguage::Kfp1 => (
            "in the pipeline function",
            format!(
                "from kubernetes.client import V1LocalObjectReference
  dsl.get_pipeline_conf().set_image_pull_secrets([V1LocalObjectReference(\"{SECRET}\")])"
            ),
        ),
        StepLanguage::Kfp2 => (
            "in the pipeline function",
            format!("kfp.kubernetes.set_image_pull_secrets(task, [\"{SECRET}\"])"),
        ),
    }
}
