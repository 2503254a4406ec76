//! The protocol's small enumerations. Each keeps values that it has no name for.

use std::fmt;

use serde::{Deserialize, Serialize};

macro_rules! enumeration {
    ($type:ident { $($constant:ident = $code:literal $name:literal),* $(,)? }) => {
        /// One of Kafka's codes. Any number can be held, known or not.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
        pub struct $type(pub i8);

        impl $type {
            $(pub const $constant: Self = Self($code);)*
            /// Each known code, with its name.
            pub const NAMES: &[(i8, &str)] = &[$(($code, $name)),*];

            /// In any case.
            pub fn by_name(name: &str) -> Option<Self> {
                Self::NAMES.iter().find(|known| known.1.eq_ignore_ascii_case(name)).map(|known| Self(known.0))
            }
        }

        impl fmt::Display for $type {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                match self.0 {
                    $($code => f.write_str($name),)*
                    other => write!(f, "Unknown ({other})"),
                }
            }
        }
    };
}

enumeration!(ResourceType {
    ANY = 1 "Any", TOPIC = 2 "Topic", GROUP = 3 "Group", CLUSTER = 4 "Cluster",
    TRANSACTIONAL_ID = 5 "TransactionalId", DELEGATION_TOKEN = 6 "DelegationToken", USER = 7 "User",
});

enumeration!(PatternType { ANY = 1 "Any", MATCH = 2 "Match", LITERAL = 3 "Literal", PREFIXED = 4 "Prefixed" });

enumeration!(Operation {
    ANY = 1 "Any", ALL = 2 "All", READ = 3 "Read", WRITE = 4 "Write", CREATE = 5 "Create", DELETE = 6 "Delete",
    ALTER = 7 "Alter", DESCRIBE = 8 "Describe", CLUSTER_ACTION = 9 "ClusterAction",
    DESCRIBE_CONFIGS = 10 "DescribeConfigs", ALTER_CONFIGS = 11 "AlterConfigs", IDEMPOTENT_WRITE = 12 "IdempotentWrite",
    CREATE_TOKENS = 13 "CreateTokens", DESCRIBE_TOKENS = 14 "DescribeTokens", TWO_PHASE_COMMIT = 15 "TwoPhaseCommit",
});

enumeration!(Permission { ANY = 1 "Any", DENY = 2 "Deny", ALLOW = 3 "Allow" });

enumeration!(ConfigResource {
    TOPIC = 2 "Topic", BROKER = 4 "Broker", BROKER_LOGGER = 8 "Broker logger", CLIENT_METRICS = 16 "Client metrics",
    GROUP = 32 "Group",
});

enumeration!(ConfigSource {
    TOPIC = 1 "Topic override", BROKER = 2 "Broker override", CLUSTER = 3 "Cluster default", FILE = 4 "Broker's file",
    DEFAULT = 5 "Default", LOGGER = 6 "Logger override", CLIENT_METRICS = 7 "Client metrics override",
    GROUP = 8 "Group override",
});

/// The operations that a broker says the principal may do on a resource (KIP-430). Older brokers do not say.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Rights(Option<i32>);

impl Rights {
    /// From a reply's authorized operations.
    pub fn from_bits(bits: i32) -> Self {
        Self((bits != i32::MIN).then_some(bits))
    }

    /// `None` if the broker did not tell.
    pub fn allow(self, operation: Operation) -> Option<bool> {
        Some(self.0?.checked_shr(operation.0.try_into().ok()?)? & 1 == 1)
    }

    /// Names the missing ACL, if it is known to be missing.
    pub fn missing(self, operation: Operation, resource: &str) -> Option<String> {
        (self.allow(operation) == Some(false)).then(|| format!("Needs the ACL {operation} on {resource}"))
    }
}
