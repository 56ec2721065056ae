//! An admission webhook that gives pods pull secrets or GCP credentials, and defaults Kubeflow Profiles.

fn main() {}
