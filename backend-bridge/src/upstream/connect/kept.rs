//! Putting back the secrets that an edit has left alone.

use std::sync::LazyLock;

use kwire_shared::{
    admin::connect::Config,
    effect::connect::{HIDDEN, is_secret_name, words_of},
    units::some_of,
};
use regex::Regex;

use super::secrets::Types;

/// A setting with one of these words in its name says where a secret goes, or how well it is guarded on the way.
const DESTINATIONS: &str = "url urls uri uris host hosts hostname hostnames server servers port endpoint endpoints address \
    addresses bootstrap proxy region account instance domain class protocol ssl sslmode tls security sasl truststore \
    contact node nodes broker brokers seeds dsn jdbc";
/// These have names with dots for values, which are no hosts.
const DOTTED: &str = "topic topics table tables column columns field fields collection query converter type regex \
    replacement include exclude whitelist blacklist file filename";

/// Or a reference, which can stand for one.
static HOST: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"://|\$\{|\w:\d|\w\.[A-Za-z]|\d\.\d+\.\d|\[[\da-fA-F:]+\]").expect("the pattern is constant")
});

/// Each plugin has its own names for where it dials, so this errs on the side of asking for the secret again.
fn may_redirect(key: &str, value: Option<&String>) -> bool {
    let words = words_of(key);
    let has = |list: &str| list.split(' ').any(|it| words.iter().any(|word| word == it));
    if is_secret_name(key) {
        // Any password can look like a host.
        return has("string") || value.is_some_and(|it| it.contains("://"));
    }
    has(DESTINATIONS) || (!has(DOTTED) && value.is_some_and(|it| HOST.is_match(it)))
}

/// `sent` with each hidden value as it is in `stored`. The types are those of each config.
pub fn restore(sent: &Config, sent_types: &Types, stored: &Config, stored_types: &Types) -> Result<Config, String> {
    let (mut whole, mut kept) = (sent.clone(), Vec::new());
    for (key, value) in whole.iter_mut().filter(|(_, value)| value.contains(HIDDEN)) {
        let is_left_alone = |own: &&String| [stored_types, sent_types].iter().all(|it| it.mask(key, own) == *value);
        let unknown = || format!("{key} has {HIDDEN} in it, and is not as it was. Type it in full, with its secret");
        *value = stored.get(key).filter(is_left_alone).ok_or_else(unknown)?.clone();
        kept.push(key.clone());
    }
    let keys = std::collections::BTreeSet::from_iter(whole.keys().chain(stored.keys()));
    let moved = keys.into_iter().filter(|&key| whole.get(key) != stored.get(key) && may_redirect(key, whole.get(key)));
    let moved = some_of(moved);
    if kept.is_empty() || moved.is_empty() {
        return Ok(whole);
    }
    Err(format!("the change of {moved} could send a secret somewhere else, so type {} again", some_of(kept)))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn edited(key: &str, value: &str) -> Result<Config, String> {
        let stored = [("db.host", "db"), ("db.password", "hush"), ("audit", "https://app:hush@log/a")];
        let stored = Config::from(stored.map(|(key, value)| (key.into(), value.into())));
        let types = Types { are_known: true, ..Types::default() };
        let mut sent = types.masked(&stored);
        sent.insert(key.into(), value.into());
        restore(&sent, &types, &stored, &types)
    }

    #[test]
    fn a_secret_is_kept_through_an_edit_that_leads_nowhere_else() {
        for (key, value) in [("batch.size", "5"), ("table.include.list", "public.orders"), ("connection.attempts", "9")]
        {
            let whole = edited(key, value).unwrap();
            assert_eq!([&whole["db.password"], &whole["audit"]], ["hush", "https://app:hush@log/a"]);
        }
    }

    #[test]
    fn a_secret_goes_to_no_other_place() {
        for (key, value) in
            [("db.host", "other"), ("proxyHost", "other"), ("target", "other.example"), ("db.sslmode", "disable")]
        {
            assert!(edited(key, value).unwrap_err().ends_with("type audit, db.password again"), "{key}");
        }
        for (key, value) in [("audit", "https://app:[hidden]@other/a"), ("topic", HIDDEN)] {
            assert!(edited(key, value).unwrap_err().contains("Type it in full"), "{key}");
        }
    }
}
