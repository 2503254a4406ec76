use kwire_shared::{
    admin::acls::{CLUSTER_NAME, Question, Verdict, decide_on, takes_networks},
    schema::{Operation, ResourceType},
};
use leptos::prelude::*;

use super::{Bindings, forms::names};
use crate::components::{
    footnote,
    form::{Input, Values},
    notice,
    trouble::problem,
};

pub fn section(bindings: Bindings) -> AnyView {
    let inputs = [
        Input::line("Principal", "User:", ""),
        Input::one_of("Operation", names(Operation::NAMES, Operation::READ.0), Operation::READ, ""),
        Input::one_of("Resource", names(ResourceType::NAMES, ResourceType::TOPIC.0), ResourceType::TOPIC, ""),
        Input::line("Name", "", ""),
        Input::line("From host", "127.0.0.1", ""),
    ];
    let values = Values::of(&inputs);
    let fields = inputs.iter().map(|input| input.view(&values)).collect_view();
    let answer = move || {
        values.track();
        let resource_type = ResourceType::by_name(&values.text("Resource"))?;
        let resource_name =
            if resource_type == ResourceType::CLUSTER { CLUSTER_NAME.into() } else { values.given("Name")? };
        let Ok(host) = values.text("From host").parse() else {
            return Some(notice("info", "The host is the client's IP address."));
        };
        if !values.text("Principal").contains(':') {
            return Some(notice("info", "A principal has a type and a name, as in User:alice."));
        }
        let question = Question {
            principal: values.text("Principal"),
            host,
            operation: Operation::by_name(&values.text("Operation"))?,
            resource_type,
            resource_name,
        };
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
        {footnote("A super user may do everything, and ACLs do not show who is one. Nor do they show the brokers' default, or the rules of another authorizer.")}
    }.into_any()
}
