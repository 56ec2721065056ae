//! What the Kubernetes API server does with a CRD: accept, prune, default, validate, compare.
