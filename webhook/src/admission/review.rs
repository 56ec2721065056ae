//! The parts of an AdmissionReview's request that are read.

use std::borrow::Cow;

use credhook_policy::{Pod, Profile};
use serde::Deserialize;
use serde::de::IgnoredAny;

use super::crd::CrdText;
use crate::http::SMALL_BODY;

/// A pod with more maps, lists and keys than this is close to the most that etcd stores, where a
/// patch could get it refused. Not decoding it also bounds the memory that one review can take.
const MOST_POD_NODES: usize = 200_000;

/// A request, borrowed from its text.
pub(super) struct Review<'a> {
    pub(super) head: Head<'a>,
    pub(super) subject: Subject<'a>,
}

pub(super) struct Head<'a> {
    pub(super) api_version: Cow<'a, str>,
    pub(super) uid: Cow<'a, str>,
    pub(super) operation: Cow<'a, str>,
    pub(super) namespace: Cow<'a, str>,
    pub(super) user: Cow<'a, str>,
    /// The version that the client wrote in, before any conversion.
    pub(super) version: Cow<'a, str>,
    pub(super) is_dry_run: bool,
}

pub(super) enum Subject<'a> {
    NewPod(Pod<'a>),
    HugePod,
    /// A pod that is not being created. Its spec can no longer change.
    OldPod,
    Profile {
        new: Profile<'a>,
        old: Option<Profile<'a>>,
    },
    Crd {
        new: CrdText<'a>,
        old: CrdText<'a>,
    },
    /// A deletion, or a resource that is none of our business.
    Other,
}

#[derive(Deserialize)]
#[serde(expecting = "an AdmissionReview", rename_all = "camelCase")]
struct Envelope<'a, T> {
    #[serde(borrow)]
    api_version: Cow<'a, str>,
    #[serde(borrow)]
    kind: Cow<'a, str>,
    #[serde(borrow)]
    request: Request<'a, T>,
}

#[derive(Deserialize)]
#[serde(expecting = "an admission request", rename_all = "camelCase")]
struct Request<'a, T> {
    #[serde(borrow)]
    uid: Cow<'a, str>,
    #[serde(borrow)]
    kind: Kind<'a>,
    #[serde(borrow)]
    request_kind: Option<Kind<'a>>,
    #[serde(borrow)]
    operation: Cow<'a, str>,
    #[serde(borrow, default)]
    namespace: Cow<'a, str>,
    #[serde(borrow, default)]
    user_info: User<'a>,
    dry_run: Option<bool>,
    object: Option<T>,
    old_object: Option<T>,
}

#[derive(Deserialize)]
#[serde(expecting = "a group, version and kind")]
struct Kind<'a> {
    #[serde(borrow, default)]
    group: Cow<'a, str>,
    #[serde(borrow, default)]
    version: Cow<'a, str>,
    #[serde(borrow)]
    kind: Cow<'a, str>,
}

#[derive(Default, Deserialize)]
#[serde(expecting = "a user")]
struct User<'a> {
    #[serde(borrow, default)]
    username: Cow<'a, str>,
}

impl<'a> Review<'a> {
    /// The error says what is wrong without quoting the request, which may hold secrets.
    pub(super) fn parse(body: &'a [u8]) -> Result<Self, String> {
        let text = str::from_utf8(body).map_err(|_| "it is not UTF-8")?;
        if text.len() <= SMALL_BODY
            && let Some(review) = Self::of_new_pod(text)
        {
            return Ok(review);
        }
        let envelope = Envelope::<IgnoredAny>::parse(text)?;
        let request = &envelope.request;
        let subject = match (request.is("", "Pod"), &*request.operation) {
            (true, "CREATE") if has_too_many_nodes(body) => Subject::HugePod,
            (true, "CREATE") => {
                return Envelope::parse(text)?.review(|pod, _| Subject::NewPod(pod));
            }
            (true, _) => Subject::OldPod,
            (_, "CREATE" | "UPDATE") if request.is("kubeflow.org", "Profile") => {
                return Envelope::parse(text)?.review(|new, old| Subject::Profile { new, old });
            }
            (_, "UPDATE") if request.is("apiextensions.k8s.io", "CustomResourceDefinition") => {
                let update = |new, old: Option<_>| Some(Subject::Crd { new, old: old? });
                return Envelope::parse(text)?
                    .review(|new, old| update(new, old).unwrap_or(Subject::Other));
            }
            _ => Subject::Other,
        };
        Ok(Self { head: envelope.head(), subject })
    }

    /// Nearly every review is one, so that is tried first, in one pass.
    fn of_new_pod(text: &'a str) -> Option<Self> {
        let envelope = Envelope::<Pod<'a>>::parse(text).ok()?;
        if !envelope.request.is("", "Pod") || envelope.request.operation != "CREATE" {
            return None;
        }
        envelope.review(|pod, _| Subject::NewPod(pod)).ok()
    }
}

impl<'a, T: Deserialize<'a>> Envelope<'a, T> {
    fn parse(text: &'a str) -> Result<Self, String> {
        let envelope: Self = serde_json::from_str(text).map_err(|error| without_values(&error))?;
        let is_known =
            matches!(&*envelope.api_version, "admission.k8s.io/v1" | "admission.k8s.io/v1beta1");
        if !is_known || envelope.kind != "AdmissionReview" {
            return Err("expected apiVersion admission.k8s.io/v1 and kind AdmissionReview".into());
        }
        if !(1..=128).contains(&envelope.request.uid.len()) {
            return Err("`request.uid` is empty or too long".into());
        }
        Ok(envelope)
    }

    fn review(
        mut self,
        subject: impl FnOnce(T, Option<T>) -> Subject<'a>,
    ) -> Result<Review<'a>, String> {
        let object = self.request.object.take().ok_or("`request.object` is missing")?;
        let subject = subject(object, self.request.old_object.take());
        Ok(Review { head: self.head(), subject })
    }

    fn head(self) -> Head<'a> {
        let is_dry_run = self.request.dry_run == Some(true);
        let Request { uid, kind, request_kind, operation, namespace, user_info, .. } = self.request;
        let (user, version) = (user_info.username, request_kind.unwrap_or(kind).version);
        Head { api_version: self.api_version, uid, operation, namespace, user, version, is_dry_run }
    }
}

impl<T> Request<'_, T> {
    fn is(&self, group: &str, kind: &str) -> bool {
        self.kind.group == group && self.kind.kind == kind
    }
}

pub(super) fn has_too_many_nodes(json: &[u8]) -> bool {
    json.iter().filter(|byte| matches!(byte, b'{' | b'[' | b':')).nth(MOST_POD_NODES).is_some()
}

/// serde quotes a string that it did not expect.
fn without_values(error: &serde_json::Error) -> String {
    let message = error.to_string();
    match (message.split_once('"'), message.rsplit_once('"')) {
        (Some((before, _)), Some((_, after))) => format!("{}{after}", before.trim_end()),
        _ => message,
    }
}
