# The words that each command's --help must still hold.
commands:
  crdlint: [check, preview, migrate, explain, completions, --version, -V]
  crdlint check:
    [--base, --merge-base, --only-new, --cluster, --crds, --policy, --fix, --config, --verbose, -v,
     --format, text, json, sarif, github, junit, markdown, --fail-on, error, warning, never]
  crdlint preview: [--crd, --format, yaml, json, diff]
  crdlint migrate: [--write, --keep-unlisted]
  crdlint completions: [bash, elvish, fish, powershell, zsh]
  credhook: [serve, preview, --version, -V]
  credhook serve:
    [--policy, --listen, --ops-listen, --tls-cert, --tls-key, --standalone, --drain-delay, --log-level,
     CREDHOOK_LOG, --name, --owned-secrets, --cert-lifetime, --ca-lifetime, --rotation-pause]
  credhook preview: [--policy, --namespace, -n, --format, text, json, yaml]
rules:
  - pruning-regression
  - validation-regression
  - version-removed
  - crd-removed
  - identity-changed
  - default-changed
  - invalid-crd
  - removed-api
  - opaque-object
  - unknown-keyword
  - unreachable-field
  - lossy-version
  - diverging-copies
  - oversized-crd
  - pruned-field
  - invalid-object
  - invalid-profile-plugin
  - gcp-secret-image-pull
  - key-as-pull-secret
  - missing-pull-scope
  - implicit-scopes
  - unknown-scope
  - autoprovisioning-identity
  - missing-registry-role
  - control-plane-identity
  - ip-forwarding-disabled
  - deprecated-role
  - port-by-index
  - stale-acceptance
routes:
  reviews: [/mutate, /validate]
  operations: [/healthz, /readyz, /metrics]
# How a line of /metrics starts, once a pod has been reviewed.
metrics:
  - credhook_request_duration_seconds_bucket{le=
  - credhook_requests_total{endpoint="mutate",kind="Pod",result="patched"}
  - credhook_decisions_total{rule="pullSecrets-0",outcome="applied"}
  - "# TYPE credhook_request_duration_seconds histogram"
  - "# TYPE credhook_requests counter"
  - "# TYPE credhook_decisions counter"
  - "# TYPE credhook_cache_misses counter"
  - "# TYPE credhook_watch_failures counter"
  - "# TYPE credhook_secret_sync_failures counter"
  - "# TYPE credhook_policy_reload_failures counter"
  - "# TYPE credhook_policy_stale gauge"
  - "# TYPE credhook_certificate_reload_failures counter"
  - "# TYPE credhook_certificate_expiry_timestamp_seconds gauge"
  - "# TYPE credhook_profile_crd_prunes gauge"
