//! Who can sign in, and how much they may use.

mod quotas;
mod scram;
mod tokens;

pub use quotas::{Entity, QUOTA_KEYS, SetQuotas, quotas};
pub use scram::{Credential, DeletePassword, SetPassword, credentials};
pub use tokens::{ChangeToken, CreateToken, Token, tokens};

use crate::client::dynamic::Use;

pub(super) const USES: &[Use] = &[
    scram::DESCRIBE,
    scram::ALTER,
    quotas::DESCRIBE,
    quotas::ALTER,
    tokens::DESCRIBE,
    tokens::CREATE,
    tokens::RENEW,
    tokens::EXPIRE,
];
