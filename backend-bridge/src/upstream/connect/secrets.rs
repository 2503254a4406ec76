//! Which parts of a connector's config are secret, and taking them out of any text.

use std::{cmp::Reverse, collections::BTreeSet, ops::Range, sync::LazyLock};

use kwire_shared::{
    admin::connect::{CLASS, Config},
    effect::connect::{HIDDEN, is_secret_name},
};
use regex::Regex;

/// What the framework reads, and no plugin. These are shown even where the plugin's types are not known.
const COMMON: [&str; 9] = [
    CLASS,
    "name",
    "tasks.max",
    "topics",
    "topics.regex",
    "key.converter",
    "value.converter",
    "transforms",
    "consumer.override.group.id",
];

/// Secrets within a longer value: a URL's password, Oracle's `user/password@`, and a parameter, JSON member or header.
static EMBEDDED: LazyLock<Regex> = LazyLock::new(|| {
    let name = "password|passwd|pwd|passphrase|secret|token|credentials?|(?:api|access|account|private|secret)[-_]?key";
    let value = r#""(?:\\.|[^"\\])*"|'[^']*'|\{[^}]*\}|[^\s;&"']+"#;
    let sign = format!(r#"(?:{name}|\bsig)(?:["']\s*:|\s*=)|(?:authorization|x-[\w-]*(?:key|token))["']?\s*[:=]"#);
    let all = format!(r"(?i)://[^/@:\s]*:(\S+)@|:thin:[^/@\s]+/(\S+)@|(?:{sign})\s*(?:bearer |basic )?({value})");
    Regex::new(&all).expect("the pattern is constant")
});

/// What the workers say of the settings of a connector's plugins.
#[derive(Default)]
pub struct Types {
    pub passwords: BTreeSet<String>,
    /// False if the connector's own plugin could not be asked, so that anything may be a password.
    pub are_known: bool,
}

/// Texts that must not be passed on.
#[derive(Clone, Default)]
pub struct Secrets(Vec<String>);

/// `${file:…}` and its kin say where a secret is, and are none.
fn is_reference(value: &str) -> bool {
    value.strip_prefix("${").and_then(|rest| rest.strip_suffix('}')).is_some_and(|it| !it.contains('}'))
}

fn embedded(text: &str) -> impl Iterator<Item = Range<usize>> {
    let found = EMBEDDED.captures_iter(text).filter_map(|groups| groups.iter().skip(1).flatten().next());
    let inside =
        found.map(|it| if it.as_str().starts_with(['"', '\'']) { it.start() + 1..it.end() - 1 } else { it.range() });
    inside.filter(|range| !range.is_empty() && !is_reference(&text[range.clone()]))
}

fn without_embedded(text: &str) -> String {
    let (mut masked, mut end) = (String::new(), 0);
    for range in embedded(text) {
        masked.extend([&text[end..range.start], HIDDEN]);
        end = range.end;
    }
    masked + &text[end..]
}

impl Types {
    fn is_secret(&self, key: &str, value: &str) -> bool {
        let is_by_name = is_secret_name(key) && !["true", "false"].contains(&value);
        let may_be = self.passwords.contains(key) || is_by_name || (!self.are_known && !COMMON.contains(&key));
        may_be && !value.is_empty() && !is_reference(value)
    }

    pub fn mask(&self, key: &str, value: &str) -> String {
        match self.is_secret(key, value) {
            true => HIDDEN.into(),
            false if key == "name" || is_reference(value) => value.into(),
            false => without_embedded(value),
        }
    }

    pub fn masked(&self, config: &Config) -> Config {
        config.iter().map(|(key, value)| (key.clone(), self.mask(key, value))).collect()
    }

    pub fn secrets(&self, config: &Config) -> Secrets {
        let whole = config.iter().filter(|(key, value)| self.is_secret(key, value)).map(|(_, value)| value.as_str());
        let parts = config.values().flat_map(|value| embedded(value).map(|range| &value[range]));
        Secrets(whole.chain(parts).map(String::from).collect())
    }
}

impl Secrets {
    /// Enough for those of a few earlier configs.
    const MAX: usize = 256;

    /// Its own come first, and are never dropped.
    pub fn with(mut self, earlier: &Self) -> Self {
        let others = earlier.0.iter().filter(|it| !self.0.contains(it)).cloned();
        let others = Vec::from_iter(others.take(Self::MAX.saturating_sub(self.0.len())));
        self.0.extend(others);
        self
    }

    pub fn scrub(&self, text: &str) -> String {
        let found = self.0.iter().flat_map(|secret| text.match_indices(secret.as_str()));
        let mut ranges = Vec::from_iter(found.map(|(at, it)| at..at + it.len()).chain(embedded(text)));
        // They can overlap, and one replaced after another would leave a part.
        ranges.sort_by_key(|range| (range.start, Reverse(range.end)));
        let (mut scrubbed, mut end) = (String::new(), 0);
        for range in ranges {
            if range.start >= end {
                scrubbed.extend([&text[end..range.start], HIDDEN]);
            }
            end = end.max(range.end);
        }
        scrubbed + &text[end..]
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_secret_within_a_value_is_hidden_and_the_rest_stays() {
        let types = Types { are_known: true, ..Types::default() };
        for value in [
            "mongodb://app:X@db:27017/shop",
            "jdbc:postgresql://db/shop?user=app&password=X&ssl=true",
            "jdbc:sqlserver://db;Password=X;encrypt=true",
            "jdbc:oracle:thin:app/X@db:1521/shop",
            "Accept: text/plain, Authorization: Bearer X",
            r#"{"user": "app", "client_secret": "X"}"#,
        ] {
            assert_eq!(types.mask("any", &value.replace('X', "p@ss/wörd")), value.replace('X', HIDDEN));
        }
        for shown in ["${file:/run/db:password}", "jdbc:mysql://db:3306/shop?password=${secret:db}", "http://db:80/a"] {
            assert_eq!(types.mask("any", shown), shown);
        }
        assert_eq!(types.mask("db.password", "${env:A}${env:B}x}"), HIDDEN);
    }

    #[test]
    fn without_types_only_the_common_settings_are_shown() {
        assert_eq!([Types::default().mask("topics", "a"), Types::default().mask("odd", "a")], ["a", HIDDEN]);
    }

    #[test]
    fn secrets_that_overlap_leave_nothing_in_a_trace() {
        let config =
            [("a.password", "abcd"), ("b.password", "cdef"), ("sasl.jaas.config", r#"M required password="inner";"#)];
        let secrets = Types::default().secrets(&config.map(|(key, value)| (key.into(), value.into())).into());
        assert_eq!(secrets.scrub("no abcdef, nor inner"), "no [hidden], nor [hidden]");
    }
}
