//! Finds CRD changes that make Kubernetes prune data, and pipelines that cannot pull their images.

fn main() {}
