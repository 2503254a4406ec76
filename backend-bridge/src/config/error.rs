//! What can be wrong with a setting's value, or with a file that it names. No error quotes a secret.

use std::{io, path::PathBuf};

/// The caller adds the file, the line and the key.
#[derive(Debug, thiserror::Error)]
pub enum ValueError {
    #[error("cannot read {}: {}", .0.display(), .1)]
    Unreadable(PathBuf, io::Error),
    #[error("{} is over 16 MiB, which no configuration is", .0.display())]
    TooLarge(PathBuf),
    #[error("{}: {}", .0.display(), .1)]
    NotText(PathBuf, String),
    #[error("the URL begins with https:// or http://, and holds no credentials")]
    Url,
    #[error("{0:?} cannot be an extension: its name is letters alone, and not \"auth\"")]
    Extension(String),
    #[error("expected #rrggbb or one of {}", .0.join(", "))]
    Colour(&'static [&'static str]),
    #[error("the variable {0} is not set")]
    UnsetVariable(String),
    #[error("expected \"text\" in quotes, {{ env = \"NAME\" }} or {{ file = \"PATH\" }}")]
    NoSource,
    #[error("it is not an RSA key of 2,048 bits or more, or a P-256 key in PKCS#8")]
    SigningKey,
    #[error("it is empty")]
    Empty,
    #[error(transparent)]
    Store(#[from] StoreError),
}

/// Why certificates or a key cannot be taken from a file.
#[derive(Debug, thiserror::Error)]
pub enum StoreError {
    #[error("it is not PEM, PKCS#12 or JKS")]
    UnknownFormat,
    #[error("JCEKS is not supported: convert it with keytool -importkeystore")]
    Jceks,
    #[error("its PEM is damaged")]
    DamagedPem,
    #[error("the key is encrypted, and no key password is given")]
    NoKeyPassword,
    #[error("the key password is wrong, or the key is not encrypted with PBES2")]
    PemPassword,
    #[error("the key has OpenSSL's old encryption: convert it with openssl pkcs8 -topk8")]
    OldEncryption,
    #[error("the PKCS#12 password is wrong or missing, or the file is damaged ({0})")]
    Pkcs12(String),
    #[error("the JKS password is wrong, or the file is damaged")]
    JksPassword,
    #[error("the key password is wrong")]
    JksKeyPassword,
    #[error("the private key is of an unknown kind")]
    UnknownKey,
}
