//! Overwriting the secrets in a frame.

use bytes::Bytes;

use super::{Kind, visit};
use crate::schema::Direction;

/// Overwrites SASL tokens, SCRAM keys, delegation tokens and passwords with `*`. Lengths stay, so the frame still reads.
pub fn mask(frame: &Bytes, kind: Kind) -> Bytes {
    let secrets: &[&str] = match kind.api.name {
        "SaslAuthenticate" => &["authBytes"],
        "AlterUserScramCredentials" => &["salt", "saltedPassword"],
        "CreateDelegationToken" | "RenewDelegationToken" | "ExpireDelegationToken" | "DescribeDelegationToken" => {
            &["hmac"]
        }
        "Envelope" => &["requestData", "responseData"],
        "AlterConfigs" | "IncrementalAlterConfigs" | "DescribeConfigs" | "CreateTopics" => &[],
        _ => return frame.clone(),
    };
    let mut masked = frame.to_vec();
    let mut secret_config = false;
    let walked = visit(frame, kind, |item| match item.name() {
        "name" => secret_config = is_secret_config(&item.text(frame)),
        "value" if secret_config => masked[item.contents()].fill(b'*'),
        name if secrets.contains(&name) => masked[item.contents()].fill(b'*'),
        _ => {}
    });
    // Past a fault, nothing tells a secret from the rest. Brokers withhold sensitive configs themselves.
    let may_hide_more = kind.direction == Direction::Request || !secrets.is_empty();
    if let Some(unread) = walked.err().filter(|_| may_hide_more).and_then(|fault| masked.get_mut(fault.offset.max(4)..))
    {
        unread.fill(b'*');
    }
    masked.into()
}

/// Goes by the words of the name, since plugins have keys of their own: `rsm.config.aws.secret.access.key`.
pub fn is_secret_config(name: &str) -> bool {
    const SECRET: [&str; 7] = ["password", "passwd", "passphrase", "secret", "credential", "credentials", "apikey"];
    const ENDINGS: [&str; 12] = [
        "password",
        "secret",
        "token",
        "master.key",
        "keystore.key",
        "access.key",
        "private.key",
        "api.key",
        "account.key",
        "jaas.config",
        "user.info",
        "connection.string",
    ];
    /// A setting about a secret, such as `password.encoder.iterations`.
    const ABOUT: [&str; 12] = [
        "ms",
        "seconds",
        "iterations",
        "algorithm",
        "length",
        "class",
        "provider",
        "source",
        "location",
        "file",
        "path",
        "enable",
    ];
    let name = name.to_lowercase().replace(['_', '-'], ".");
    let is_about = name.rsplit('.').next().is_some_and(|last| ABOUT.contains(&last));
    ENDINGS.iter().any(|end| name.ends_with(end)) || (!is_about && name.split('.').any(|word| SECRET.contains(&word)))
}
