use kwire_shared::{
    admin::acls::{Binding, CLUSTER_NAME, CreateAcls, DeleteAcls, Filter, Preset, import_bindings},
    schema::{Operation, PatternType, Permission, ResourceType},
};

use crate::components::form::{Form, Input, Values};

/// The names from a code on: the lowest codes are only for filters.
pub fn names(all: &[(i8, &str)], from: i8) -> Vec<String> {
    all.iter().filter(|(code, _)| *code >= from).map(|(_, name)| (*name).to_owned()).collect()
}

/// What both forms ask, as a filter.
fn filter(values: &Values) -> Filter {
    Filter {
        principal: values.given("Principal"),
        resource_type: ResourceType::by_name(&values.text("Resource")).unwrap_or(ResourceType::ANY),
        resource_name: values.given("Name"),
        pattern_type: PatternType::by_name(&values.text("Pattern")).unwrap_or(PatternType::ANY),
        operation: Operation::by_name(&values.text("Operation")).unwrap_or(Operation::ANY),
        permission: Permission::by_name(&values.text("Permission")).unwrap_or(Permission::ANY),
        host: values.given("Host"),
    }
}

pub fn create() -> Form {
    let inputs = vec![
        Input::line("Principal", "User:", "User:alice, or User:* for everybody."),
        Input::one_of("Permission", names(Permission::NAMES, Permission::DENY.0), Permission::ALLOW, ""),
        Input::some_of("Operations", names(Operation::NAMES, Operation::ALL.0)),
        Input::one_of("Resource", names(ResourceType::NAMES, ResourceType::TOPIC.0), ResourceType::TOPIC, ""),
        Input::line("Name", "", "A name or a prefix, or * for all. The cluster needs none."),
        Input::one_of("Pattern", names(PatternType::NAMES, PatternType::LITERAL.0), PatternType::LITERAL, ""),
        Input::line("Host", "*", "An IP address, or * for any."),
    ];
    Form::new("Create an ACL", inputs, |values| {
        let Filter { resource_type, resource_name, pattern_type, permission, .. } = filter(values);
        let unnamed = if resource_type == ResourceType::CLUSTER { CLUSTER_NAME } else { "" };
        let resource_name = resource_name.unwrap_or_else(|| unnamed.into());
        let binding = |operation| {
            let (principal, host, resource_name) =
                (values.text("Principal"), values.text("Host"), resource_name.clone());
            Binding { principal, resource_type, resource_name, pattern_type, operation, permission, host }
        };
        Ok(CreateAcls::typed(values.text("Operations").split(' ').filter_map(Operation::by_name).map(binding)))
    })
}

pub fn delete() -> Form {
    let any = |label, all, hint| Input::one_of(label, names(all, 0), "Any", hint);
    let inputs = vec![
        Input::line("Principal", "", "Empty matches all. User:* matches only that wildcard."),
        any("Permission", Permission::NAMES, ""),
        any("Operation", Operation::NAMES, ""),
        any("Resource", ResourceType::NAMES, ""),
        Input::line("Name", "", "Empty matches all. * matches only that wildcard."),
        any("Pattern", PatternType::NAMES, "Match also finds the wildcards and prefixes that cover the name."),
        Input::line("Host", "", "Empty matches all."),
    ];
    Form::new("Delete ACLs by filter", inputs, |values| Ok(DeleteAcls::matching(filter(values))))
}

pub fn preset() -> Form {
    let inputs = vec![
        Input::choice("Preset", &["Producer", "Consumer", "Transactional"], ""),
        Input::line("Principal", "User:", ""),
        Input::line("Topic", "", "A name, a prefix such as orders.*, or * for all."),
        Input::line("Group or transactional id", "", "A producer needs none."),
        Input::line("Host", "*", "An IP address, or * for any."),
    ];
    Form::new("Grant what a client needs", inputs, |values| {
        let (topic, other) = (values.text("Topic"), || values.needed("Group or transactional id"));
        let preset = match values.text("Preset").as_str() {
            "Producer" => Preset::Producer { topic },
            "Consumer" => Preset::Consumer { topic, group: other()? },
            _ => Preset::Transactional { topic, transactional_id: other()? },
        };
        Ok(CreateAcls::typed(preset.bindings(&values.text("Principal"), &values.text("Host"))))
    })
}

pub fn copy(from: &str) -> Form {
    let inputs = vec![Input::line("From", from, ""), Input::line("To", "User:", "It keeps the ACLs that it has.")];
    Form::new("Copy a principal's ACLs", inputs, |values| Ok(CreateAcls::copy(values.text("From"), values.text("To"))))
}

pub fn import() -> Form {
    let input =
        Input::file("ACLs", "The CSV or JSON that the table of bindings exports, or what kafka-acls --list prints.");
    Form::new("Import ACLs", vec![input], |values| {
        Ok(CreateAcls::new(values.noted(import_bindings(&values.verbatim("ACLs"))?)))
    })
}
