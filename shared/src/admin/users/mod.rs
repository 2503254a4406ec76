//! Who can sign in, and how much they may use.

mod client_file;
mod quotas;
mod scram;
mod service;
mod tokens;

pub use client_file::ClientFile;
pub use quotas::{Entity, QUOTA_KEYS, SetQuotas, quotas};
pub use scram::{Credential, DeletePassword, SetPassword, credentials};
pub use service::{Onboarding, new_password, offboarding};
pub use tokens::{ChangeToken, CreateToken, Token, tokens};

use crate::client::Speaks;

pub(super) fn spoken() -> Vec<Speaks> {
    vec![
        scram::DESCRIBE.speaks(),
        scram::ALTER.speaks(),
        quotas::DESCRIBE.speaks(),
        quotas::ALTER.speaks(),
        tokens::DESCRIBE.speaks(),
        tokens::CREATE.speaks(),
        tokens::RENEW.speaks(),
        tokens::EXPIRE.speaks(),
    ]
}
