//! Walks the way to a cluster step by step, and names what is wrong with its fix.

use std::time::Duration;

use futures::future::join_all;
use kafka_protocol::messages::{DescribeConfigsRequest, describe_configs_request::DescribeConfigsResource};
use kwire_shared::{
    bridge::{Check, Diagnosis, Status},
    client::{Broker, Cause, Metadata, Speaks, handshake, text},
    schema::{ConfigResource, ErrorCode},
    units::printable,
};

use crate::{
    config::{Address, Sasl},
    proxy,
    upstream::{Cluster, Conversation, Failure, Greeted, Passed, Route, Step},
};

/// Tries each step of connecting, and says which failed and how to mend it.
pub async fn diagnose(cluster: &Cluster) -> Diagnosis {
    let (mut checks, proxied) = proxy::noting_use(connect_to_all(cluster)).await;
    let through =
        |(host, proxy)| check("Proxy", host, Status::Ok, &format!("the request was sent to the proxy {proxy}"));
    checks.extend(proxied.into_iter().map(through));
    checks.extend(cluster.warning().map(|warning| Check {
        fix: Some("Remove that setting. Use --map where a broker's address is not the name in its certificate.".into()),
        ..check("Host name", "every broker", Status::Skipped, warning)
    }));
    Diagnosis { ok: checks.iter().all(|check| check.status != Status::Failed), checks }
}

async fn connect_to_all(cluster: &Cluster) -> Vec<Check> {
    let walks = join_all(cluster.config.bootstrap.iter().map(|address| walk(cluster, address))).await;
    let (mut checks, mut first) = (Vec::new(), None::<(Address, Metadata)>);
    for (address, (mut steps, metadata)) in cluster.config.bootstrap.iter().zip(walks) {
        match (&first, metadata) {
            (None, Some(metadata)) => first = Some((address.clone(), metadata)),
            (Some((_, ours)), Some(found)) => steps.extend(foreign(ours, &found).map(|failure| {
                failed("Metadata", address, failure.fix("List only the brokers of one cluster as bootstrap addresses."))
            })),
            _ => {}
        }
        checks.extend(steps);
    }
    match &first {
        Some((bootstrap, metadata)) => {
            checks.extend(join_all(metadata.brokers.iter().map(|it| listener(cluster, bootstrap, metadata, it))).await);
        }
        // With personal sign-in, the listeners are known once somebody's Metadata reply has passed through.
        None => checks.extend(join_all(cluster.brokers().into_iter().map(|it| overheard(cluster, it))).await),
    }
    checks
}

async fn walk(cluster: &Cluster, address: &Address) -> (Vec<Check>, Option<Metadata>) {
    let (route, mut passed) = (Route::bootstrap(address, &cluster.config.map), Passed::new());
    let walked = match cluster.greet(&route, &mut passed).await {
        Ok(Greeted { metadata: Some(metadata), .. }) if metadata.brokers.is_empty() => {
            passed.pop();
            Err(Failure::new(Step::Metadata, Cause::Network, "it lists no brokers")
                .fix("Wait for the cluster to start."))
        }
        Ok(Greeted { metadata: None, socket, .. }) => match cluster.mechanisms(socket, &mut passed).await {
            Ok(enabled) => offered(cluster, &enabled).map(|detail| passed.push((Step::Sasl, detail))).map(|()| None),
            Err(failure) => Err(failure),
        },
        greeted => greeted.map(|greeted| greeted.metadata),
    };
    // With TLS 1.3, a refusal of our certificate comes after the handshake seemed to succeed.
    passed.retain(|(step, _)| walked.as_ref().err().is_none_or(|failure| failure.step != *step));
    let mut checks = Vec::from_iter(passed.iter().map(|(step, detail)| check(step.name(), &route, Status::Ok, detail)));
    match &walked {
        Ok(Some(_)) => {}
        Ok(None) => checks.push(check("Metadata", &route, Status::Skipped, "it needs a person to sign in")),
        Err(failure) => checks.push(failed(failure.step.name(), &route, failure.clone())),
    }
    (checks, walked.ok().flatten())
}

fn offered(cluster: &Cluster, enabled: &[String]) -> Result<String, Failure> {
    let list = enabled.join(", ");
    match &cluster.config.sasl {
        Some(Sasl::Personal(Some(wanted))) if !enabled.iter().any(|name| name == wanted.name()) => {
            let message = format!("the mechanism {} is not enabled on this listener, which has {list}", wanted.name());
            Err(Failure::new(Step::Sasl, Cause::Authentication, message).fix("Set the mechanism to one of those."))
        }
        _ => Ok(format!("people can sign in with {list}")),
    }
}

async fn listener(cluster: &Cluster, bootstrap: &Address, metadata: &Metadata, broker: &Broker) -> Check {
    let route = Route::advertised(&Address::of(broker), &cluster.config.map);
    let target = format!("broker {} at {route}", broker.id);
    let Err(failure) = reach(cluster, &route, metadata, broker.id).await else {
        return check("Listener", target, Status::Ok, "reached, and in the same cluster");
    };
    if !matches!(failure.step, Step::Dns | Step::Tcp) && failure.cause != Cause::WrongCluster {
        return failed("Listener", target, failure);
    }
    // Only on the host that the user gave: at the port that they gave, or at the advertised one.
    for local in [bootstrap.clone(), Address { port: route.name.port, ..bootstrap.clone() }] {
        let candidate = Route { name: route.name.clone(), local };
        let is_likely = metadata.brokers.len() == 1 || candidate.local.port == route.name.port;
        if reach(cluster, &candidate, metadata, broker.id).await.is_ok_and(|is_certain| is_certain || is_likely) {
            return failed("Listener", target, failure.fix(format!("Add --map {}={}", route.name, candidate.local)));
        }
    }
    failed("Listener", target, failure.fix(forward(&route)))
}

async fn overheard(cluster: &Cluster, (id, address): (i32, Address)) -> Check {
    let route = Route::advertised(&address, &cluster.config.map);
    let target = format!("broker {id} at {route}");
    match cluster.greet(&route, &mut Passed::new()).await {
        Ok(_) => check("Listener", target, Status::Ok, "reached"),
        Err(failure) if failure.step == Step::Tls => failed("Listener", target, failure),
        Err(failure) => failed("Listener", target, failure.fix(forward(&route))),
    }
}

fn forward(route: &Route) -> String {
    format!("Check that the broker is running. If it is, forward its port and add --map {}=LOCAL_HOST:PORT", route.name)
}

/// Whether the route is known to lead to that very broker. It may lead there without our having the right to tell.
async fn reach(cluster: &Cluster, route: &Route, ours: &Metadata, id: i32) -> Result<bool, Failure> {
    let Greeted { socket, supported, metadata, .. } = cluster.greet(route, &mut Passed::new()).await?;
    if let Some(failure) = metadata.and_then(|found| foreign(ours, &found)) {
        return Err(failure);
    }
    // A broker describes its own settings, and calls a request for another's invalid.
    let Some(Ok(version)) = supported.map(|it| it.choose(Speaks::of::<DescribeConfigsRequest>())) else {
        return Ok(false);
    };
    let own = DescribeConfigsResource::default()
        .with_resource_type(ConfigResource::BROKER.0)
        .with_resource_name(text(&id.to_string()))
        .with_configuration_keys(Some(vec![text("broker.id")]));
    let (mut line, request) = (Conversation::new(socket), DescribeConfigsRequest::default().with_resources(vec![own]));
    let reply = tokio::time::timeout(Duration::from_secs(3), handshake::ask(&mut line, &request, version)).await;
    match reply.ok().and_then(Result::ok).and_then(|reply| Some(ErrorCode(reply.results.first()?.error_code))) {
        Some(ErrorCode::INVALID_REQUEST) => {
            Err(Failure::new(Step::Metadata, Cause::WrongCluster, "this is another broker"))
        }
        code => Ok(code == Some(ErrorCode::NONE)),
    }
}

fn foreign(ours: &Metadata, found: &Metadata) -> Option<Failure> {
    let (ours, found) = ours.cluster_id.as_ref().zip(found.cluster_id.as_ref())?;
    (ours != found).then(|| Failure::wrong_cluster(ours, found))
}

fn check(step: &str, target: impl ToString, status: Status, detail: &str) -> Check {
    Check { step: step.into(), target: target.to_string(), status, detail: printable(detail), fix: None }
}

fn failed(step: &str, target: impl ToString, failure: Failure) -> Check {
    Check { fix: failure.fix, ..check(step, target, Status::Failed, &failure.message) }
}
