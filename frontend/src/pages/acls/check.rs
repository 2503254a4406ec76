//! Whether a principal may do something, and by which ACL.

use kwire_shared::{
    admin::acls::{CLUSTER_NAME, Question, Verdict, decide_on, takes_networks},
    schema::{Operation, ResourceType},
};
use leptos::prelude::*;

use crate::{
    components::{footnote, input::input, notice},
    features::{
        acls::{Bindings, forms::codes},
        pickers,
        trouble::problem,
    },
    state::{
        field::{Choice, Field},
        form::{Fields, fields},
    },
};

pub fn section(bindings: Bindings) -> AnyView {
    let resource = Choice::one_of("Resource", codes(ResourceType::NAMES, ResourceType::TOPIC.0, ResourceType));
    let (is_named, kind) = (resource.is(|it| it != ResourceType::CLUSTER), resource.clone());
    let form = fields! {
        principal: pickers::principal("Principal").initial("User:"),
        operation: Choice::one_of("Operation", codes(Operation::NAMES, Operation::READ.0, Operation)),
        resource: resource,
        name: pickers::resource("Name", move || kind.chosen()).when(is_named),
        host: Field::line("From host").initial("127.0.0.1"),
    };
    let fields = form.all().iter().map(input).collect_view();
    let answer = move || {
        let (principal, resource_type) = (form.principal.text(), form.resource.chosen());
        let resource_name =
            if resource_type == ResourceType::CLUSTER { CLUSTER_NAME.into() } else { form.name.given()? };
        let Ok(host) = form.host.text().parse() else {
            return Some(notice("info", "The host is the client's IP address."));
        };
        if !principal.contains(':') {
            return None;
        }
        let question = Question { principal, host, operation: form.operation.chosen(), resource_type, resource_name };
        let vitals = bindings.state.cluster.vitals.get()?;
        let takes_networks = vitals.handshakes.values().flatten().any(|it| takes_networks(&it.supported));
        Some(match decide_on(&*bindings.get()?, &question, takes_networks) {
            Verdict::Allowed(binding) => notice("good", format!("Yes, by: {binding}.")),
            Verdict::Denied(binding) => notice("bad", format!("No, by: {binding}.")),
            Verdict::NotAllowed => notice("bad", "No. The resource has ACLs, and none of them allows this."),
            Verdict::Unguarded => notice(
                "warn",
                "No, unless the brokers set allow.everyone.if.no.acl.found: the resource has no ACL at all.",
            ),
        })
    };
    view! {
        {problem(bindings.state)}
        <div class="panel padded question">{fields}</div>
        {answer}
        {footnote(
            "A super user may do everything, and ACLs do not show who is one. Nor do they show the brokers' default, or the rules of another authorizer.",
        )}
    }.into_any()
}
