//! Advice with text to paste.

use credhook_policy::ImagePattern;

use crate::facts::{MountedKey, StepLanguage};
use crate::placeholder::is_placeholder;
use crate::terminal::shell_word;

const SECRET: &str = "gcr-pull";

/// A sentence, and below it something to paste.
pub(crate) fn with_snippet(sentence: &str, snippet: &str) -> String {
    format!("{sentence}\n  {}", snippet.replace('\n', "\n  "))
}

/// Makes a pull secret from `key` and names it; or has credhook do both.
pub(crate) fn pull_secret(language: StepLanguage, key: &MountedKey, image: Option<&str>) -> String {
    let mut segments = image.unwrap_or_default().split('/');
    let mut known = || segments.next().filter(|it| !it.is_empty() && !is_placeholder(it));
    let (host, project) = (known(), known());
    let file = key.file.as_deref().and_then(|file| file.rsplit('/').next()).unwrap_or("key.json");
    let (server, file) = (shell_word(host.unwrap_or("gcr.io")), shell_word(file));
    let (place, naming) = naming(language);

    let pattern =
        [host.or(Some("gcr.io")), project].into_iter().flatten().collect::<Vec<_>>().join("/");
    let images =
        pattern.parse::<ImagePattern>().map_or_else(|_| "gcr.io".to_owned(), |it| it.to_string());
    let is_name = key.secret.bytes().all(|it| it.is_ascii_alphanumeric() || b"-.".contains(&it));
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
                "dsl.get_pipeline_conf().set_image_pull_secrets([V1LocalObjectReference(\"{SECRET}\")])"
            ),
        ),
        StepLanguage::Kfp2 => (
            "in the pipeline function",
            format!("kubernetes.set_image_pull_secrets(task, [\"{SECRET}\"])"),
        ),
    }
}
