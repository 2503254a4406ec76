//! The `ssl.` settings of a client file.

use std::{fs, io, path::Path};

use kwire_shared::client::sasl::Secret;
use rustls::version::TLS13;

use super::{PropertiesError, Settings};
use crate::config::{Tls, error::ValueError, read_bytes, read_store, stores::Store, tls::TlsOptions};

/// With the setting that turns off the check of host names, if one does.
pub fn read(settings: &mut Settings) -> Result<(Tls, Option<String>), PropertiesError> {
    let is_spoken = |value: &str| ["tls", "tlsv1.2", "tlsv1.3"].contains(&value);
    settings.only("ssl.protocol", is_spoken, "kwire speaks TLS 1.2 and 1.3")?;
    for key in ["ssl.keymanager.algorithm", "ssl.trustmanager.algorithm"] {
        settings.only(key, |value| ["sunx509", "pkix"].contains(&value), "kwire cannot honour it")?;
    }
    let unchecked_by = names_unchecked_by(settings)?;
    let options = TlsOptions { checks_name: unchecked_by.is_none(), ..narrowed(settings)? };
    let [trust, store, key] =
        ["truststore", "keystore", "key"].map(|it| settings.secret(&[&format!("ssl.{it}.password")]));
    let (trust, own) = ([trust.as_ref(), None], [store.as_ref(), key.as_ref()]);
    let mut take = |files: &[&str], inline: &[&str], passwords| take_store(settings, files, inline, passwords);
    let trusted =
        take(&["ssl.truststore.location", "ssl.ca.location"], &["ssl.truststore.certificates", "ssl.ca.pem"], trust)?;
    let parts = [
        take(&["ssl.keystore.location"], &[], own)?,
        take(&["ssl.certificate.location"], &["ssl.keystore.certificate.chain", "ssl.certificate.pem"], own)?,
        take(&["ssl.key.location"], &["ssl.keystore.key", "ssl.key.pem"], own)?,
    ];
    let tls = Tls::with(trusted, parts.into_iter().flatten().reduce(Store::with), options);
    Ok((tls.map_err(PropertiesError::File)?, unchecked_by))
}

/// For a service beside Kafka, whose warning goes to the log alone.
pub fn read_for(service: &str, settings: &mut Settings) -> Result<Tls, PropertiesError> {
    let (tls, unchecked_by) = read(settings)?;
    if let Some(setting) = unchecked_by {
        tracing::warn!("{service}'s host name is not checked, because of {setting}.");
    }
    Ok(tls)
}

/// librdkafka can be told to verify nothing. kwire then still verifies the chain.
fn names_unchecked_by(settings: &mut Settings) -> Result<Option<String>, PropertiesError> {
    const VERIFICATION: &str = "enable.ssl.certificate.verification";
    let unverified = (settings.parsed(VERIFICATION)? == Some(false)).then(|| format!("{VERIFICATION}=false"));
    let Some(algorithm) = settings.entries.remove("ssl.endpoint.identification.algorithm") else {
        return Ok(unverified);
    };
    match algorithm.value.to_lowercase().as_str() {
        "https" => Ok(unverified),
        "" => Ok(Some(format!("the empty {}", algorithm.key))),
        "none" => Ok(Some(format!("{}=none", algorithm.key))),
        _ => Err(algorithm.error("expected https, or nothing to turn the check of host names off")),
    }
}

fn narrowed(settings: &mut Settings) -> Result<TlsOptions, PropertiesError> {
    let mut options = TlsOptions::default();
    if let Some(enabled) = settings.take(&["ssl.enabled.protocols"]) {
        options
            .versions
            .retain(|&version| enabled.value.contains(if *version == TLS13 { "TLSv1.3" } else { "TLSv1.2" }));
        if options.versions.is_empty() {
            return Err(enabled.error("kwire speaks TLSv1.2 and TLSv1.3"));
        }
    }
    if let Some(listed) = settings.take(&["ssl.cipher.suites"]) {
        let names = Vec::from_iter(listed.value.split([',', ':']).map(str::trim));
        let standard_name = |suite: rustls::CipherSuite| suite.as_str().unwrap_or_default().replace("TLS13_", "TLS_");
        options.suites.retain(|it| names.contains(&standard_name(it.suite()).as_str()));
        if options.suites.is_empty() {
            return Err(listed.error("kwire cannot honour it: name a suite with GCM or ChaCha20, as Java spells it"));
        }
    }
    Ok(options)
}

fn take_store(
    settings: &mut Settings,
    files: &[&str],
    inline: &[&str],
    [password, key_password]: [Option<&Secret>; 2],
) -> Result<Option<Store>, PropertiesError> {
    let (setting, bytes) = match (settings.take(files), settings.take(inline)) {
        (Some(_), Some(inline)) => return Err(inline.error(format!("give this or {}, and not both", files[0]))),
        (None, Some(inline)) => (inline.clone(), Ok(inline.value.replace("\\n", "\n").into_bytes())),
        (Some(file), None) if file.value != "probe" => {
            let path = settings.locate(&file.value);
            if path.is_dir() && file.key.ends_with("ssl.ca.location") {
                let certificates = certificates_in(&path).map_err(|error| ValueError::Unreadable(path, error));
                return certificates.map(Some).map_err(|error| file.error(error));
            }
            (file, read_bytes(&path))
        }
        _ => return Ok(None),
    };
    let bytes = bytes.map_err(|error| setting.error(error))?;
    Store::read(&bytes, password, key_password).map(Some).map_err(|error| setting.error(error))
}

/// OpenSSL trusts only the files that `openssl rehash` has named, such as `5ed36f99.0`, and not all that lies there.
fn certificates_in(folder: &Path) -> io::Result<Store> {
    let is_hashed = |name: &str| {
        let Some((hash, number)) = name.split_once('.') else { return false };
        hash.len() == 8 && u32::from_str_radix(hash, 16).is_ok() && number.parse::<u8>().is_ok()
    };
    let mut all = Store::default();
    for entry in fs::read_dir(folder)? {
        let entry = entry?;
        if entry.file_name().to_str().is_some_and(is_hashed) {
            // Systems keep dead links and old roots there, and one of those must not spoil the rest.
            all.certificates.extend(read_store(&entry.path(), None).unwrap_or_default().certificates);
        }
    }
    match all.certificates.is_empty() {
        true => Err(io::Error::other("no certificate in it is named by its hash: run openssl rehash on it")),
        false => Ok(all),
    }
}
