//! How each format that defines pools differs from the others.

use crate::gke::facts::{Aliases, Language, PoolKind, Spelling};

#[derive(Clone, Copy)]
pub(crate) struct Dialect {
    pub language: Language,
    pub aliases: Aliases,
    pub pool: Keys,
    pub auto_provisioning: Keys,
}

/// What a format calls the settings of an identity.
#[derive(Clone, Copy)]
pub(crate) struct Keys {
    /// The block that holds the other two, in a format that has blocks.
    pub block: Option<&'static str>,
    pub account: &'static str,
    pub scopes: &'static str,
}

impl Keys {
    pub const fn in_block(
        block: &'static str,
        account: &'static str,
        scopes: &'static str,
    ) -> Self {
        Self { block: Some(block), account, scopes }
    }
}

impl Dialect {
    pub const API: Self = Self {
        language: Language::Yaml,
        aliases: Aliases::None,
        pool: Keys::in_block("config", "serviceAccount", "oauthScopes"),
        auto_provisioning: Keys::in_block(
            "autoprovisioningNodePoolDefaults",
            "serviceAccount",
            "oauthScopes",
        ),
    };

    pub const GCLOUD: Self = Self {
        language: Language::Flags,
        aliases: Aliases::Gcloud,
        pool: Keys { block: None, account: "--service-account", scopes: "--scopes" },
        auto_provisioning: Keys {
            block: None,
            account: "--autoprovisioning-service-account",
            scopes: "--autoprovisioning-scopes",
        },
    };

    /// How to write the identity of a pool, given whether the file has its block of settings.
    pub(super) fn spelling(self, kind: PoolKind, has_block: bool) -> Spelling {
        let Keys { block, account, scopes } =
            if kind == PoolKind::Declared { self.pool } else { self.auto_provisioning };
        let missing_block = block.filter(|_| !has_block);
        Spelling {
            language: self.language,
            missing_block,
            account: Some(account),
            scopes: scopes.into(),
        }
    }
}
