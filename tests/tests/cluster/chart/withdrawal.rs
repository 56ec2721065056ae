//! Who gets a credential once its rule has changed, and how it is taken back.

use cluster_tests::{secrets_in, unique, wait_until};
use serde_json::json;

use super::fixture::{login, wait_until_gone, wait_until_refused};
use super::site::{Site, path};
use crate::credhook::fixture::wait_for_event;

#[test]
fn deleting_the_source_deletes_copies_in_use_whatever_has_become_of_their_rule() {
    let Some(mut site) = Site::new() else { return };
    let all @ [live, retired, audited, removed, moved] =
        &["live", "retired", "audited", "removed", "moved"].map(unique);
    all.iter().for_each(|secret| site.put(secret, "first"));
    site.apply(&all.each_ref().map(|secret| site.rule(secret)));
    let replica = site.start();
    let [team, relabelled] = [(); 2].map(|()| site.add_team(&all.each_ref().map(String::as_str)));
    let copies = || all.iter().flat_map(|secret| [(&team, secret), (&relabelled, secret)]);
    copies().for_each(|(namespace, secret)| site.wait_for(namespace, secret, "first"));
    let lease =
        format!("/apis/coordination.k8s.io/v1/namespaces/{0}/leases/{0}", site.release.name);
    wait_until("the Lease lists them", || {
        site.admin.get(&lease).body.to_string().contains(removed)
    });

    // The next replica has never seen the first policy.
    drop(replica);
    site.label(&relabelled, None);
    site.apply(&[
        site.rule(live),
        site.rule_with(retired, "retired", true.into()),
        site.rule_with(audited, "mode", "audit".into()),
        site.rule_with(moved, "source", json!({"copyFrom": "nowhere"})),
    ]);
    let _replica = site.start();
    for secret in all {
        assert!(site.holds(&team, secret, "first") && site.holds(&relabelled, secret, "first"));
        site.withdraw(secret);
    }
    copies().for_each(|(namespace, secret)| wait_until_gone(&site.admin, &path(namespace, secret)));
}

#[test]
fn a_rule_that_has_left_gives_a_new_password_only_in_a_rename() {
    let Some(mut site) = Site::new() else { return };
    let [old, new, removed, audited] = &["old", "new", "removed", "audited"].map(unique);
    for (secret, password) in [(old, "team-1"), (new, "team-1"), (removed, "a-1"), (audited, "b-1")]
    {
        site.put(secret, password);
    }
    site.apply(&[old, removed, audited].map(|secret| site.rule(secret)));
    let _replica = site.start();
    let team = site.add_team(&[old, removed, audited]);
    site.wait_for(&team, removed, "a-1");
    site.wait_for(&team, audited, "b-1");

    let retired = |secret| site.rule_with(secret, "retired", true.into());
    let trial = site.rule_with(audited, "mode", "audit".into());
    site.apply(&[site.rule(new), retired(old), retired(removed), trial]);
    site.wait_until_pods_get(&team, &[new]);
    let forger = site.add_team(&[removed, audited]);
    [removed, audited].into_iter().for_each(|secret| site.forge(&forger, secret));
    site.put(removed, "a-2");
    site.put(audited, "b-2");
    // By the second of these, the other two have had their turn.
    for password in ["team-2", "team-3"] {
        [old, new].into_iter().for_each(|secret| site.put(secret, password));
        site.wait_for(&team, old, password);
    }
    assert!(site.holds(&team, removed, "a-1") && site.holds(&team, audited, "b-1"));
    assert!(site.holds(&forger, removed, "forged") && site.holds(&forger, audited, "forged"));
}

#[test]
fn an_excluded_namespace_gets_no_copy_even_if_it_is_selected_or_forges_one() {
    let Some(mut site) = Site::new() else { return };
    let secret = &unique("pull");
    let [excluded, forger] = [(); 2].map(|()| site.add_team(&[secret]));
    site.label("kube-system", Some("selected"));
    site.forge(&forger, secret);
    site.put(secret, "first");
    site.release.apply(&json!({
        "policy": {"pullSecrets": [site.rule(secret)]},
        "webhook": {"excludedNamespaces": [excluded, forger]},
    }));
    let team = site.add_team(&[]);
    // It is ready once it has tried each namespace.
    let _replica = site.start();
    assert!(site.holds(&team, secret, "first") && site.holds(&forger, secret, "forged"));
    for namespace in [&excluded, "kube-system"] {
        assert_eq!(site.admin.get(&path(namespace, secret)).status, 404, "{namespace}");
    }
}

#[test]
fn only_the_namespace_at_its_quota_waits_for_a_new_secret() {
    let Some(mut site) = Site::new() else { return };
    let [old, new] = &["old", "new"].map(unique);
    [old, new].into_iter().for_each(|secret| site.put(secret, "first"));
    let [full, roomy] = [(); 2].map(|()| site.add_team(&[]));
    site.apply(&[site.rule(old)]);
    let replica = site.start();
    site.wait_for(&full, old, "first");

    let (quotas, one) =
        (format!("/api/v1/namespaces/{full}/resourcequotas"), json!({"secrets": "1"}));
    site.admin.create(&quotas, &json!({"metadata": {"name": "few"}, "spec": {"hard": one}})).ok();
    let status = json!({"status": {"hard": one, "used": one}});
    site.admin.patch(&format!("{quotas}/few/status"), &status).ok();
    wait_until_refused("exceeded quota", || {
        site.admin.dry_run(&secrets_in(&full), &login("probe", "probe"))
    });

    site.apply(&[site.rule(new), site.rule_with(old, "retired", true.into())]);
    site.wait_until_pods_get(&roomy, &[new]);
    assert_eq!(wait_for_event(&site.admin, &full, "exceeded quota")["reason"], "SecretNotSynced");
    wait_until_gone(&site.admin, &path(&roomy, old));

    // It goes on with the old one, through a restart and a new password.
    drop(replica);
    let replica = site.start();
    site.wait_until_pods_get(&full, &[old, new]);
    [old, new].into_iter().for_each(|secret| site.put(secret, "second"));
    site.wait_for(&full, old, "second");
    assert_eq!(replica.metric("credhook_policy_pending"), 1.0);

    site.admin.delete(&format!("{quotas}/few")).ok();
    site.wait_until_pods_get(&full, &[new]);
    wait_until("none waits", || replica.metric("credhook_policy_pending") == 0.0);
}

#[test]
fn a_removed_rule_does_not_stand_in_for_one_about_other_images() {
    let Some(mut site) = Site::new() else { return };
    let [removed, sourceless] = &["removed", "sourceless"].map(unique);
    site.put(removed, "first");
    let team = site.add_team(&[]);
    site.apply(&[site.rule(removed)]);
    let replica = site.start();
    site.wait_until_pods_get(&team, &[removed]);

    site.apply(&[site.rule_with(sourceless, "images", json!(["gcr.io/team"]))]);
    site.wait_until_pods_get(&team, &[sourceless]);
    wait_until_gone(&site.admin, &path(&team, removed));
    assert_eq!(replica.metric("credhook_policy_pending"), 0.0);
}
