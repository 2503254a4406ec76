//! The form for a new topic.

use kwire_shared::{
    admin::topics::{CreateTopic, check_name},
    schema::ConfigResource,
};

use crate::{
    features::{configs::settings, pickers},
    state::{
        field::{Choice, Field},
        form::{Form, fields},
    },
};

#[derive(Clone, Copy, PartialEq)]
enum Layout {
    Counted,
    Copied,
    Placed,
}

pub fn form(replicas: usize) -> Form {
    let layouts =
        [("By count", Layout::Counted), ("Like another topic", Layout::Copied), ("On given brokers", Layout::Placed)];
    let layout = Choice::one_of("Layout", layouts);
    let count = |label, most: i64, initial: usize| {
        let field = Field::whole_number(label, 1..=most).initial(initial).hint("Empty takes the cluster's default.");
        field.when(layout.is(|it| it == Layout::Counted))
    };
    let fields = fields! {
        name: Field::line("Name").checked(check_name),
        layout: layout.clone(),
        partitions: count("Partitions", i32::MAX.into(), 1),
        replicas: count("Replication factor", i16::MAX.into(), replicas),
        like: pickers::topic("Like topic")
            .hint("Its partitions, its replication factor and its overrides are copied.")
            .when(layout.is(|it| it == Layout::Copied)),
        assignment: Field::line("Assignment")
            .hint("As kafka-topics takes it: 1:2,2:3 puts one partition on brokers 1 and 2, and one on 2 and 3.")
            .checked(|text| CreateTopic::default().with_assignment(text))
            .when(layout.is(|it| it == Layout::Placed)),
        configs: settings("Configs", ConfigResource::TOPIC, None),
    };
    Form::new("Create a topic", fields, |form| {
        let topic = CreateTopic::new(form.name.text(), form.partitions.number()?, form.replicas.number()?);
        let topic = match form.layout.chosen() {
            Layout::Counted => topic,
            Layout::Copied => topic.like(form.like.needed::<String>()?),
            Layout::Placed => topic.with_assignment(&form.assignment.needed::<String>()?)?,
        };
        topic.with_configs(&form.configs.verbatim())
    })
}
