//! The rules about CRDs and their objects. Each is one file that holds its manual and its check.

mod broken_conversion;
mod bypassable_immutability;
mod capability_removed;
mod crd_removed;
mod default_changed;
mod deprecated_version;
mod diverging_copies;
mod duplicate_key;
mod failing_rule;
mod helm_ownership;
mod identity_changed;
mod incompatible_versions;
mod invalid_crd;
mod invalid_object;
mod invalid_profile_plugin;
mod invalid_update;
mod lossy_version;
mod merge_changed;
mod missing_crd;
mod mistyped_column;
mod name_conflict;
mod opaque_object;
mod oversized_crd;
mod pruned_field;
mod pruning_regression;
mod removed_api;
mod undeclared_go_field;
mod undecodable_value;
mod unknown_keyword;
mod unreachable_field;
mod unreadable_file;
mod unsendable_value;
mod unsupported_kubernetes;
mod unusable_field;
mod validation_regression;
mod version_removed;

use super::Context;
use crate::model::{Finding, Rule};

type Check = fn(&Context<'_>) -> Vec<Finding>;

/// In the order of the manual.
pub(crate) const RULES: &[(&Rule, Check)] = &[
    // A CRD against its base.
    (&pruning_regression::RULE, pruning_regression::check),
    (&validation_regression::RULE, validation_regression::check),
    (&version_removed::RULE, version_removed::check),
    (&crd_removed::RULE, crd_removed::check),
    (&identity_changed::RULE, identity_changed::check),
    (&default_changed::RULE, default_changed::check),
    (&capability_removed::RULE, capability_removed::check),
    (&merge_changed::RULE, merge_changed::check),
    (&helm_ownership::RULE, helm_ownership::check),
    // A CRD alone.
    (&invalid_crd::RULE, invalid_crd::check),
    (&unsupported_kubernetes::RULE, unsupported_kubernetes::check),
    (&removed_api::RULE, removed_api::check),
    (&opaque_object::RULE, opaque_object::check),
    (&unknown_keyword::RULE, unknown_keyword::check),
    (&unreachable_field::RULE, unreachable_field::check),
    (&unusable_field::RULE, unusable_field::check),
    (&failing_rule::RULE, failing_rule::check),
    (&bypassable_immutability::RULE, bypassable_immutability::check),
    (&lossy_version::RULE, lossy_version::check),
    (&incompatible_versions::RULE, incompatible_versions::check),
    (&broken_conversion::RULE, broken_conversion::check),
    (&name_conflict::RULE, name_conflict::check),
    (&mistyped_column::RULE, mistyped_column::check),
    (&diverging_copies::RULE, diverging_copies::check),
    (&oversized_crd::RULE, oversized_crd::check),
    // A CRD against its Go types.
    (&undeclared_go_field::RULE, undeclared_go_field::check),
    (&unsendable_value::RULE, unsendable_value::check),
    (&undecodable_value::RULE, undecodable_value::check),
    // An object against its CRD.
    (&pruned_field::RULE, pruned_field::check),
    (&invalid_object::RULE, invalid_object::check),
    (&invalid_update::RULE, invalid_update::check),
    (&deprecated_version::RULE, deprecated_version::check),
    (&invalid_profile_plugin::RULE, invalid_profile_plugin::check),
    // What was not checked.
    (&unreadable_file::RULE, unreadable_file::check),
    (&duplicate_key::RULE, duplicate_key::check),
    (&missing_crd::RULE, missing_crd::check),
];
