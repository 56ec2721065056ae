//! Reading the policy file.

use crate::{Policy, PullSecretRule};

const PROVIDER: &str = "projects/1/locations/global/workloadIdentityPools/p/providers/c";

#[track_caller]
fn assert_refused(text: &str, expected: &str) {
    let error = Policy::parse(text).unwrap_err().to_string();
    assert!(error.contains(expected), "{text}\n{error}");
}

#[test]
fn an_error_has_its_line_and_column() {
    assert_refused("pullSecret: []", "line 1, column 1: unknown key `pullSecret`; did you mean");
    assert_refused(
        "pullSecrets:\n- secret: a\n- secret: B",
        "line 3, column 11: `B` is not a valid",
    );
    let wildcard = "pullSecrets:
  - secret: pull
    namespaceSelector: {matchLabels: {a: b}}
    source: {gcpKey: key}
    images:
      - gcr.io
      - '*.pkg.dev'";
    assert_refused(wildcard, "line 7, column 9: `*.` cannot be used with `gcpKey`");
    assert_refused("{}\n---\n{}", "line 3, column 1: a policy is one document");
}

#[test]
fn a_key_may_be_overridden_only_after_a_merge() {
    let twice = "pullSecrets: [{secret: a}]\npullSecrets: [{secret: b}]";
    assert_refused(twice, "line 1, column 1: `pullSecrets` is written again");
    let merged = Policy::parse("pullSecrets: [&first {secret: a}, {<<: *first, secret: b}]");
    assert_eq!(merged.unwrap().needs().secrets, ["a", "b"].into());
}

#[test]
fn pull_secret_rules_are_checked() {
    let selector = "namespaceSelector: {matchLabels: {a: b}}";
    for (rule, expected) in [
        ("images: []".into(), "`images` is empty"),
        ("images: [gcr.io/a/*]".into(), "`*.` may only lead the host"),
        ("serviceAccounts: []".into(), "`serviceAccounts` is empty"),
        ("podSelector: {app: x}".into(), "unknown key `app`"),
        ("podSelector: {matchLabels: {on: true}}".into(), "expected a string"),
        ("podSelector: {matchExpressions: [{key: a, operator: In}]}".into(), "needs `values`"),
        ("podSelector: {matchExpressions: [{key: a, operator: exists}]}".into(), "mean `Exists`"),
        ("source: {copyFrom: ns}".into(), "requires a `namespaceSelector`"),
        ("source: {copyFrom: ns}, namespaceSelector: {}".into(), "requires a `namespaceSelector`"),
        (format!("source: {{gcpKey: key}}, {selector}"), "`gcpKey` requires `images`"),
        (format!("source: {{gcpKey: pull}}, {selector}"), "cannot be its own pull secret"),
        (format!("source: {{gcpKey: a, copyFrom: b}}, {selector}"), "exactly one of"),
        ("name: a}, {secret: other, name: a".into(), "another rule is named `a`"),
        (
            format!(
                "source: {{copyFrom: a}}, {selector}}}, {{secret: pull, source: {{copyFrom: b}}, {selector}"
            ),
            "rule pullSecrets-0 has another source for `pull`",
        ),
    ] {
        assert_refused(&format!("pullSecrets: [{{secret: pull, {rule}}}]"), expected);
    }
}

#[test]
fn credentials_rules_are_checked() {
    let federation = |more| format!("federation: {{provider: {PROVIDER}, {more}}}");
    for (rule, expected) in [
        ("serviceAccounts: [a]".into(), "exactly one of `key` and `federation`"),
        (format!("key: {{secret: a}}, {}", federation("")), "exactly one of"),
        ("key: user-gcp-sa".into(), "expected a map"),
        ("key: {secret: a, fromLabels: [a]}".into(), "either `secret`, or `fromLabels` alone"),
        ("key: {secret: a, file: ../key}".into(), "not a file that a Secret can hold"),
        ("federation: {provider: ml}".into(), "not of the form projects/NUMBER"),
        (federation("serviceAccount: a@example.com"), "not a Google service account"),
        (federation("tokenExpiration: 599"), "at least 3600 seconds"),
        (federation("fromServiceAccount: true"), "either `provider`, or"),
    ] {
        assert_refused(&format!("gcpCredentials: [{{{rule}}}]"), expected);
    }
}

#[test]
fn a_default_that_no_profile_could_use_is_refused() {
    let suffix = "@acme.iam.gserviceaccount.com";
    for (spec, expected) in [
        ("{}".into(), "`gcpServiceAccount` is missing"),
        (format!("{{gcpServiceAcount: runner{suffix}}}"), "did you mean `gcpServiceAccount`?"),
        (format!("{{gcpServiceAccount: 'kf-{{name}}{suffix}'}}"), "malformed `kf-{name}@"),
        (format!("{{gcpServiceAccount: '{}{{profile}}{suffix}'}}", "x".repeat(30)), "6 to 30"),
    ] {
        let policy = format!("profiles: {{defaults: [{{kind: WorkloadIdentity, spec: {spec}}}]}}");
        assert_refused(&policy, expected);
    }
    assert_refused("profiles: {allow: ['{Profile}@x']}", "only `*` and `{profile}` are special");
}

#[test]
fn a_policy_needs_only_what_it_uses() {
    for empty in ["{}", "pullSecrets:\ngcpCredentials: []\nprofiles:"] {
        assert_eq!(Policy::parse(empty).unwrap().needs(), Default::default(), "{empty}");
    }
    let text = "pullSecrets: [{secret: a}]\ngcpCredentials: [{key: {fromLabels: [b, c]}}]";
    let policy = Policy::parse(text).unwrap();
    let needs = policy.needs();
    assert_eq!(needs.secrets, ["a", "b", "c"].into());
    assert_eq!((needs.namespaces, needs.service_accounts, needs.profile_crd), (false, true, false));
    assert_eq!(policy.why_it_needs_a_cluster(), None);

    let policy =
        Policy::parse("gcpCredentials: [{federation: {fromServiceAccount: true}}]").unwrap();
    let why = "rule gcpCredentials-0 has `fromServiceAccount`";
    assert_eq!(policy.why_it_needs_a_cluster().unwrap(), why);
}

#[test]
fn modes_tokens_and_the_guard_are_checked() {
    let token = |rule: &str| {
        format!(
            "pullSecrets:\n- secret: a\n  namespaceSelector: {{matchLabels: {{a: b}}}}\n  {rule}"
        )
    };
    let source = "source: {accessToken: {serviceAccount: a@b.iam.gserviceaccount.com}}";
    for (text, expected) in [
        ("\nmode: audti".into(), "line 2, column 7"),
        ("gcpCredentials:\n- {key: {secret: a}, mode: off}".into(), "line 2, column 28"),
        ("crdGuard:\n  crds: [profiles]".into(), "line 2, column 10: `profiles` is not a CRD's"),
        ("crdGuard:\n  crds: []".into(), "line 2, column 9: `crds` is empty"),
        ("crdGuard:\n  crd: [a.b]".into(), "line 2, column 3: unknown key `crd`"),
        ("pullSecrets:\n- {secret: a, retired: true}".into(), "line 2, column 24: only a rule"),
        (token(source), "line 4, column 11: `accessToken` requires `images`"),
        (token(&source.replace("a@b", "a/b")), "line 4, column 42: `a/b.iam"),
    ] {
        assert_refused(&text, expected);
    }
}

#[test]
fn the_charts_values_are_read_for_their_policy() {
    let values = "image: {tag: 7}
webhook: {excludedNamespaces: [istio-system]}
policy:
  pullSecrets:
    - secret: pull";
    let policy = Policy::parse(values).unwrap();
    assert_eq!(policy.needs().secrets, ["pull"].into());
    let excluded = ["istio-system", "kube-system", "team"].map(|name| policy.excludes(name));
    assert_eq!(excluded, [true, true, false]);
    assert_eq!(Policy::parse("policy: {}").unwrap().needs(), Default::default());
    assert_refused(&values.replace(": pull", ": Pull"), "line 5, column 15: `Pull` is not");
    assert_refused("policy: {}\nprofiles: {}", "line 2, column 1: in the chart's values, this");
}

#[test]
fn a_policy_that_says_nothing_is_refused() {
    for empty in ["", "# nothing yet\n", "---\n", "\u{feff}# pullSecrets: []\r\n", "~", "policy:"] {
        assert_refused(empty, "line 1, column 1: the policy is empty; write `{}` for no rules");
    }
}

#[test]
fn a_key_that_narrows_needs_a_value() {
    for section in ["pullSecrets:\n- secret: a", "gcpCredentials:\n- key: {secret: a}"] {
        for key in ["serviceAccounts", "namespaceSelector", "podSelector"] {
            let text = format!("{section}\n  {key}:\n  # its last entry");
            assert_refused(&text, &format!("line 3, column 3: `{key}` has no value; give it one"));
        }
        for key in ["matchLabels", "matchExpressions"] {
            let text = format!("{section}\n  podSelector:\n    {key}:");
            assert_refused(&text, &format!("line 4, column 5: `{key}` has no value"));
        }
    }
    assert_refused("pullSecrets: [{secret: a, images: null}]", "`images` has no value");
    assert_refused("pullSecrets: [{<<: {images: ~}, secret: a}]", "`images` has no value");
    let allow = "policy:\n  profiles:\n    allow:\n    # - a@b.iam.gserviceaccount.com";
    assert_refused(allow, "line 3, column 5: `allow` has no value; write `[]` for no identity");
}

#[test]
fn a_google_credential_goes_only_to_google_or_to_the_node() {
    let policy = |source: &str, pattern: &str| {
        format!(
            "pullSecrets:\n- {{secret: a, namespaceSelector: {{matchLabels: {{a: b}}}}, {source},\n  \
             images: [gcr.io/a, '{pattern}']}}"
        )
    };
    let token = "source: {accessToken: {serviceAccount: a@b.iam.gserviceaccount.com}}";
    for source in ["source: {gcpKey: key}", token] {
        for (pattern, host) in [
            ("acme-ml/train", "docker.io"),
            ("gcr.io.example.com/a", "gcr.io.example.com"),
            ("notgcr.io", "notgcr.io"),
            ("localhost.example.com:5000", "localhost.example.com:5000"),
            ("10.0.0.1:5000", "10.0.0.1:5000"),
        ] {
            assert_refused(&policy(source, pattern), "line 3, column 22: `");
            assert_refused(&policy(source, pattern), &format!(" to {host}; start the pattern"));
        }
        let google = ["EU.gcr.io/a", "us-docker.pkg.dev", "docker.me-central2.rep.pkg.dev/a"];
        for pattern in google.into_iter().chain(["localhost:5000", "127.0.0.1", "[::1]:5000"]) {
            let policy = Policy::parse(policy(source, pattern)).unwrap();
            assert_eq!(policy.pull_secrets()[0].google_hosts().count(), 2, "{pattern}");
        }
        let retired = Policy::parse(policy(&format!("retired: true, {source}"), "acme-ml/train"));
        let retired = retired.unwrap();
        assert_eq!(
            retired.retired_pull_secrets()[0].google_hosts().collect::<Vec<_>>(),
            ["gcr.io"]
        );
    }
}

#[test]
fn a_rule_that_is_written_out_as_retired_reads_back_the_same() {
    let text = "pullSecrets:
      - {secret: a, source: {copyFrom: b}, namespaceSelector: {matchLabels: {team: ml}}}
      - secret: c
        images: [gcr.io/a, 'localhost:5000']
        mode: audit
        serviceAccounts: [trainer]
        podSelector: {matchLabels: {app: train}}
        source: {accessToken: {serviceAccount: a@b.iam.gserviceaccount.com}}
        namespaceSelector: {matchExpressions: [{key: team, operator: Exists}]}";
    for rule in Policy::parse(text).unwrap().pull_secrets() {
        let read = Policy::parse(format!("pullSecrets: [{}]", rule.to_retired())).unwrap();
        let read = &read.retired_pull_secrets()[0];
        let described = |rule: &PullSecretRule| format!("{rule:?}").replace(rule.name(), "");
        assert_eq!(described(read), described(rule));
    }
}
