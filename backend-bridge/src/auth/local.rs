//! Users whose argon2 hashes are in the config file.

use std::{
    collections::{BTreeMap, HashMap},
    io,
    net::IpAddr,
    sync::{Mutex, PoisonError},
    time::{Duration, Instant},
};

use argon2::{Argon2, PasswordHash, PasswordHasher, PasswordVerifier, password_hash::SaltString};
use tokio::sync::Semaphore;

use crate::config::LocalUser;

const WINDOW: Duration = Duration::from_secs(300);
const PER_NAME: u32 = 10;
const PER_ADDRESS: u32 = 30;
const MAX_COUNTED: usize = 50_000;

/// A new salted hash, in the form that the config file takes.
pub fn hash(password: &str) -> io::Result<String> {
    let failed = |error: argon2::password_hash::Error| io::Error::other(error.to_string());
    let random = super::random()?;
    let salt = SaltString::encode_b64(&random.as_bytes()[..24]).map_err(failed)?;
    Ok(Argon2::default().hash_password(password.as_bytes(), &salt).map_err(failed)?.to_string())
}

pub enum Verdict {
    Right,
    Wrong,
    TooMany,
}

pub struct PasswordChecker {
    /// Failed attempts by name and by address, and when the first was.
    attempts: Mutex<HashMap<String, (Instant, u32)>>,
    /// A check takes 19 MiB.
    checks: Semaphore,
}

impl Default for PasswordChecker {
    fn default() -> Self {
        Self { attempts: Mutex::default(), checks: Semaphore::new(2) }
    }
}

impl PasswordChecker {
    pub async fn check(
        &self,
        users: &BTreeMap<String, LocalUser>,
        name: &str,
        password: String,
        address: IpAddr,
    ) -> Verdict {
        let keys = [(format!("name {name:.100}"), PER_NAME), (format!("address {address}"), PER_ADDRESS)];
        {
            // Counted before the check, so that attempts in parallel cannot outrun the limit.
            let mut attempts = self.attempts.lock().unwrap_or_else(PoisonError::into_inner);
            attempts.retain(|_, (first, count)| *count > 0 && first.elapsed() < WINDOW);
            if attempts.len() > MAX_COUNTED
                || keys.iter().any(|(key, limit)| attempts.get(key).is_some_and(|it| it.1 >= *limit))
            {
                return Verdict::TooMany;
            }
            keys.iter().for_each(|(key, _)| attempts.entry(key.clone()).or_insert((Instant::now(), 0)).1 += 1);
        }
        // An unknown name costs as much time as a known one.
        let Some(hash) = users.get(name).or(users.values().next()).map(|user| user.hash.clone()) else {
            return Verdict::Wrong;
        };
        let _turn = self.checks.acquire().await;
        let verify = move || {
            PasswordHash::new(hash.reveal())
                .is_ok_and(|hash| Argon2::default().verify_password(password.as_bytes(), &hash).is_ok())
        };
        if !tokio::task::spawn_blocking(verify).await.unwrap_or(false) || !users.contains_key(name) {
            return Verdict::Wrong;
        }
        let mut attempts = self.attempts.lock().unwrap_or_else(PoisonError::into_inner);
        for (key, _) in keys {
            attempts.entry(key).and_modify(|(_, count)| *count = count.saturating_sub(1));
        }
        Verdict::Right
    }
}
