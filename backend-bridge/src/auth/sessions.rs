//! Sessions, which live in encrypted cookies.

use std::{
    collections::HashMap,
    sync::{Mutex, PoisonError},
    time::Duration,
};

use cookie::{Cookie, CookieJar, Key, SameSite};
use hyper::{HeaderMap, header::COOKIE};
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use sha2::{Digest, Sha256};
use tokio::sync::watch;

use crate::{
    config::{Hosting, Method, SignIn},
    native::unix_ms,
};

/// The name has the format's version, and is sealed with the value.
const SESSION: &str = "kwire_session_v1";

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Session {
    pub id: String,
    pub user: String,
    pub groups: Vec<String>,
    pub expires_ms: i64,
    /// Of the password or the provider that it came from, so that changing that ends it.
    pub origin: String,
    /// Why the provider gave no groups, if the person may have some all the same.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub groups_unknown: Option<String>,
}

/// Somebody who has just shown who they are.
#[derive(Debug, Default, PartialEq)]
pub struct Person {
    pub user: String,
    pub groups: Vec<String>,
    pub groups_unknown: Option<String>,
}

pub struct Sessions {
    key: Key,
    path: String,
    is_secure: bool,
    /// The sessions that were signed out, until they would have expired.
    revoked: Mutex<HashMap<String, i64>>,
    revocations: watch::Sender<()>,
}

impl Sessions {
    pub fn new(hosting: &Hosting) -> std::io::Result<Self> {
        let given = hosting.sign_in.as_ref().and_then(|sign_in| sign_in.key.as_ref());
        let key = given.map_or_else(super::random, |key| Ok(key.reveal().into()))?;
        Ok(Self {
            key: Key::derive_from(key.as_bytes()),
            path: hosting.base().into(),
            is_secure: hosting.is_secure(),
            revoked: Mutex::default(),
            revocations: watch::Sender::new(()),
        })
    }

    /// A Set-Cookie header that only a holder of the key can read or make.
    pub fn seal(&self, name: String, value: &impl Serialize, lifetime_ms: i64) -> String {
        let cookie = Cookie::build((name.clone(), serde_json::to_string(value).unwrap_or_default()));
        let cookie = cookie.path(self.path.clone()).http_only(true).secure(self.is_secure).same_site(SameSite::Lax);
        let mut jar = CookieJar::new();
        jar.private_mut(&self.key).add(cookie.max_age(cookie::time::Duration::milliseconds(lifetime_ms)));
        jar.get(&name).map(Cookie::to_string).unwrap_or_default()
    }

    pub fn unseal<T: DeserializeOwned>(&self, name: &str, headers: &HeaderMap) -> Option<T> {
        let lines = headers.get_all(COOKIE).iter().map(|line| String::from_utf8_lossy(line.as_bytes()).into_owned());
        let mut cookies = lines.flat_map(Cookie::split_parse).flatten().filter(|cookie| cookie.name() == name);
        cookies
            .find_map(|cookie| serde_json::from_str(CookieJar::new().private(&self.key).decrypt(cookie)?.value()).ok())
    }

    /// Gives the Set-Cookie header.
    pub fn begin(&self, sign_in: &SignIn, Person { user, groups, groups_unknown }: Person) -> std::io::Result<String> {
        let (origin, expires_ms) = (origin(&sign_in.method, &user), unix_ms() + sign_in.session_ms);
        let session = Session { id: super::random()?, user, groups, expires_ms, origin, groups_unknown };
        Ok(self.seal(SESSION.into(), &session, sign_in.session_ms))
    }

    /// `is_trusted` says that the request came straight from a trusted proxy.
    pub fn find(&self, sign_in: &SignIn, headers: &HeaderMap, is_trusted: bool) -> Option<Session> {
        if let Method::Proxy(proxy) = &sign_in.method {
            // A second value would be the client's own, which the proxy failed to remove.
            let only = |name| match Vec::from_iter(headers.get_all(name))[..] {
                [value] => str::from_utf8(value.as_bytes()).ok(),
                _ => None,
            };
            let user = only(&proxy.user_header).filter(|user| is_trusted && !user.is_empty())?;
            let groups = proxy
                .groups_header
                .as_ref()
                .and_then(only)
                .unwrap_or("")
                .split(',')
                .map(|group| group.trim().into())
                .collect();
            return Some(Session {
                id: String::new(),
                user: user.into(),
                groups,
                expires_ms: unix_ms() + sign_in.session_ms,
                origin: String::new(),
                groups_unknown: None,
            });
        }
        self.checked(sign_in, self.unseal(SESSION, headers)?)
    }

    /// A session from a cookie or a token, unless it has ended. A local user has the groups that the file gives now.
    pub fn checked(&self, sign_in: &SignIn, mut session: Session) -> Option<Session> {
        if let Method::Local(users) = &sign_in.method {
            session.groups.clone_from(&users.get(&session.user)?.groups);
        }
        (self.is_live(&session) && origin(&sign_in.method, &session.user) == session.origin).then_some(session)
    }

    /// Gives the Set-Cookie header that removes the cookie.
    pub fn end(&self, session: Option<&Session>) -> String {
        if let Some(session) = session.filter(|session| !session.id.is_empty()) {
            let mut revoked = self.revoked.lock().unwrap_or_else(PoisonError::into_inner);
            revoked.retain(|_, expires_ms| *expires_ms > unix_ms());
            revoked.insert(session.id.clone(), session.expires_ms);
        }
        self.revocations.send_replace(());
        self.seal(SESSION.into(), &(), 0)
    }

    /// Takes in the sign-outs that the store has, and gives those of this bridge that it lacks.
    pub fn learn(&self, stored: Vec<(String, i64)>) -> Vec<(String, i64)> {
        let (stored, now_ms) = (HashMap::<_, _>::from_iter(stored), unix_ms());
        let mut revoked = self.revoked.lock().unwrap_or_else(PoisonError::into_inner);
        revoked.retain(|_, expires_ms| *expires_ms > now_ms);
        let unshared = revoked.iter().filter(|(id, _)| !stored.contains_key(*id)).map(|(id, ms)| (id.clone(), *ms));
        let (unshared, known) = (Vec::from_iter(unshared), revoked.len());
        revoked.extend(stored.into_iter().filter(|(_, expires_ms)| *expires_ms > now_ms));
        if revoked.len() > known {
            self.revocations.send_replace(());
        }
        unshared
    }

    /// Returns once the session has expired or been signed out.
    pub async fn ended(&self, session: &Session) {
        let mut revocations = self.revocations.subscribe();
        while self.is_live(session) {
            let left = Duration::from_millis((session.expires_ms - unix_ms()).max(1) as u64);
            let _ = tokio::time::timeout(left, revocations.changed()).await;
        }
    }

    fn is_live(&self, session: &Session) -> bool {
        session.expires_ms > unix_ms()
            && !self.revoked.lock().unwrap_or_else(PoisonError::into_inner).contains_key(&session.id)
    }
}

fn origin(method: &Method, user: &str) -> String {
    let source = match method {
        Method::Local(users) => users.get(user).map_or("", |user| user.hash.reveal()),
        Method::Oidc(oidc) => &oidc.issuer,
        Method::Proxy(_) => return String::new(),
    };
    hex::encode(&Sha256::digest(source)[..12])
}
