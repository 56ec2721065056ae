//! The harness that runs both programs against a real API server and a real node.
//!
//! A test starts with `let Some(cluster) = ControlPlane::shared() else { return };`.

#![allow(clippy::expect_used, clippy::panic, reason = "a harness fails its test by panicking")]

mod charts;
mod client;
mod commands;
mod control_plane;
mod credhook;
mod google;
mod helm;
mod objects;
mod peer;
mod process;
mod proxy;
mod release;
mod support;
mod tls;
mod webhooks;
mod why;

pub use charts::ChartRepository;
pub use client::{Client, Reply};
pub use commands::{findings_of, run};
pub use control_plane::ControlPlane;
pub use credhook::Credhook;
pub use google::Google;
pub use helm::{Helm, object_path};
pub use objects::{
    CRDS, crd_of, documents, events_in, items, key_secret, object_of, open_object, pod, pod_with,
    pods_in, pull_secret, secrets_in, served,
};
pub use peer::{Request, serve};
pub use process::{Daemon, Scratch, children_cpu_time};
pub use proxy::start_proxy;
pub use release::Release;
pub use support::{
    eventually, find_tool, free_port, program, repository, skip, unique, wait_until,
};
pub use tls::{Authority, Identity, TlsStream, http_agent, served_certificate, tls_stream};
pub use webhooks::stand_in_webhook;
pub use why::{CountingPlane, back_off, why};
