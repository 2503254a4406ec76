//! The forms that create and delete ACLs.

use kwire_shared::{
    admin::acls::{Binding, CLUSTER_NAME, CreateAcls, DeleteAcls, Filter, Preset, import_bindings},
    schema::{Operation, PatternType, Permission, ResourceType},
};

use crate::{
    features::pickers::{self, TopicPattern},
    state::{
        field::{Choice, Field},
        form::{Form, fields},
    },
};

/// The codes from one on, with their names. The lowest are only for filters.
pub fn codes<T>(all: &[(i8, &'static str)], from: i8, code: fn(i8) -> T) -> Vec<(&'static str, T)> {
    all.iter().filter(|it| it.0 >= from).map(|&(number, name)| (name, code(number))).collect()
}

fn host() -> Field {
    Field::line("Host").initial("*").hint("An IP address, or * for any.")
}

pub fn create(principal: &str) -> Form {
    let resource = Choice::one_of("Resource", codes(ResourceType::NAMES, ResourceType::TOPIC.0, ResourceType));
    let (is_named, kind) = (resource.is(|it| it != ResourceType::CLUSTER), resource.clone());
    let fields = fields! {
        principal: pickers::principal("Principal").initial(principal).hint("User:* is everybody."),
        permission: Choice::one_of("Permission", codes(Permission::NAMES, Permission::DENY.0, Permission))
            .initial(Permission::ALLOW),
        operations: Choice::some_of("Operations", codes(Operation::NAMES, Operation::ALL.0, Operation)),
        resource: resource,
        name: pickers::resource("Name", move || kind.chosen()).hint("A name or a prefix, or * for all.").when(is_named.clone()),
        pattern: Choice::one_of("Pattern", codes(PatternType::NAMES, PatternType::LITERAL.0, PatternType)).when(is_named),
        host: host(),
    };
    Form::new("Create an ACL", fields, |form| {
        let resource_type = form.resource.chosen();
        let unnamed = if resource_type == ResourceType::CLUSTER { CLUSTER_NAME } else { "" };
        let common = Binding {
            principal: form.principal.text(),
            resource_type,
            resource_name: form.name.given().unwrap_or_else(|| unnamed.into()),
            pattern_type: form.pattern.chosen(),
            operation: Operation::ALL,
            permission: form.permission.chosen(),
            host: form.host.text(),
        };
        let bindings = form.operations.ticked().into_iter().map(|operation| Binding { operation, ..common.clone() });
        Ok(CreateAcls::typed(bindings))
    })
}

#[derive(Clone, Copy, PartialEq)]
enum Client {
    Producer,
    Consumer,
    Transactional,
}

pub fn preset(principal: &str) -> Form {
    let clients =
        [("Producer", Client::Producer), ("Consumer", Client::Consumer), ("Transactional", Client::Transactional)];
    let client = Choice::one_of("Preset", clients);
    let fields = fields! {
        client: client.clone(),
        principal: pickers::principal("Principal").initial(principal),
        topics: TopicPattern::new(|| true),
        group: pickers::group("Group").when(client.is(|it| it == Client::Consumer)),
        id: Field::line("Transactional id").when(client.is(|it| it == Client::Transactional)),
        host: host(),
    };
    Form::new("Grant what a client needs", fields, |form| {
        let topic = form.topics.pattern()?;
        let preset = match form.client.chosen() {
            Client::Producer => Preset::Producer { topic },
            Client::Consumer => Preset::Consumer { topic, group: form.group.needed()? },
            Client::Transactional => Preset::Transactional { topic, transactional_id: form.id.needed()? },
        };
        Ok(CreateAcls::typed(preset.bindings(&form.principal.text(), &form.host.text())))
    })
}

pub fn delete() -> Form {
    let resource = Choice::one_of("Resource", codes(ResourceType::NAMES, ResourceType::ANY.0, ResourceType));
    let kind = resource.clone();
    let fields = fields! {
        principal: pickers::principal("Principal").hint("Empty matches all. User:* matches only that wildcard."),
        permission: Choice::one_of("Permission", codes(Permission::NAMES, Permission::ANY.0, Permission)),
        operation: Choice::one_of("Operation", codes(Operation::NAMES, Operation::ANY.0, Operation)),
        resource: resource,
        name: pickers::resource("Name", move || kind.chosen()).hint("Empty matches all. * matches only that wildcard."),
        pattern: Choice::one_of("Pattern", codes(PatternType::NAMES, PatternType::ANY.0, PatternType))
            .hint("Match also finds the wildcards and prefixes that cover the name."),
        host: Field::line("Host").hint("Empty matches all."),
    };
    Form::new("Delete ACLs by filter", fields, |form| {
        Ok(DeleteAcls::matching(Filter {
            principal: form.principal.given(),
            resource_type: form.resource.chosen(),
            resource_name: form.name.given(),
            pattern_type: form.pattern.chosen(),
            operation: form.operation.chosen(),
            permission: form.permission.chosen(),
            host: form.host.given(),
        }))
    })
}

pub fn copy() -> Form {
    let fields = fields! {
        from: pickers::principal("From").initial("User:"),
        to: pickers::principal("To").initial("User:").hint("It keeps the ACLs that it has."),
    };
    Form::new("Copy a principal's ACLs", fields, |form| Ok(CreateAcls::copy(form.from.text(), form.to.text())))
}

pub fn import() -> Form {
    let file = Field::file("ACLs")
        .hint("The CSV or JSON that the table of bindings exports, or what kafka-acls --list prints.");
    Form::new("Import ACLs", file, |file| Ok(CreateAcls::new(file.imported(import_bindings)?)))
}
