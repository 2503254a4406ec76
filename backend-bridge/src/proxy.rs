//! Which proxy an HTTP request goes through, by the variables that curl reads.

use std::{cell::RefCell, collections::BTreeSet, net::IpAddr};

use hyper_util::client::proxy::matcher::Matcher;
use reqwest::Url;

tokio::task_local! {
    static USED: RefCell<BTreeSet<(String, String)>>;
}

/// With any credentials that it has. As in curl, small letters count first, and `HTTP_PROXY` is not read.
pub fn for_url(url: &Url) -> Option<String> {
    let own: &[&str] = if url.scheme() == "https" { &["https_proxy", "HTTPS_PROXY"] } else { &["http_proxy"] };
    let proxy = variable(own).or_else(|| variable(&["all_proxy", "ALL_PROXY"]))?;
    let exempt = variable(&["no_proxy", "NO_PROXY"]).unwrap_or_default().to_lowercase();
    if exempt.trim() == "*" || is_metadata_service(url) {
        return None;
    }
    let proxy = if proxy.contains("://") { proxy } else { format!("http://{proxy}") };
    Matcher::builder().all(&proxy).no(exempt).build().intercept(&url.as_str().parse().ok()?).map(|_| proxy)
}

/// A cloud's service for the machine's own credentials, which no proxy can reach or should see.
pub fn is_metadata_service(url: &Url) -> bool {
    let host = url.host_str().unwrap_or_default();
    match host.trim_matches(['[', ']']).parse() {
        Ok(IpAddr::V4(ip)) => ip.is_link_local(),
        Ok(IpAddr::V6(ip)) => ip.segments()[..2] == [0xfd00, 0xec2],
        Err(_) => host == "metadata.google.internal",
    }
}

/// Gives each host that the work reached through a proxy, with that proxy's address.
pub async fn noting_use<T>(work: impl Future<Output = T>) -> (T, BTreeSet<(String, String)>) {
    USED.scope(RefCell::default(), async { (work.await, USED.with(RefCell::take)) }).await
}

/// For [`noting_use`].
pub fn note_request(url: &Url) {
    let _ = USED.try_with(|used| {
        let proxy = for_url(url).and_then(|proxy| proxy.parse::<Url>().ok());
        let host = url.host_str().unwrap_or_default();
        used.borrow_mut().extend(proxy.map(|proxy| (host.into(), proxy.origin().ascii_serialization())));
    });
}

fn variable(names: &[&str]) -> Option<String> {
    names.iter().find_map(|name| std::env::var(name).ok().filter(|value| !value.is_empty()))
}

#[cfg(test)]
mod tests {
    use super::is_metadata_service;

    #[test]
    fn metadata_services_are_told_by_their_address() {
        let is_one = |host: &str| is_metadata_service(&format!("http://{host}/").parse().unwrap());
        assert!(
            ["169.254.169.254", "169.254.170.2", "[fd00:ec2::254]", "metadata.google.internal"].into_iter().all(is_one)
        );
        assert!(!["127.0.0.1", "[::1]", "example.com"].into_iter().any(is_one));
    }
}
