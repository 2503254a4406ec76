//! The form that gives a new service its user, topic, ACLs and quota, and ends with its client file.

use std::sync::Arc;

use kwire_shared::{
    admin::{
        acls::{Binding, Preset},
        cluster::Listener,
        topics::CreateTopic,
        users::{self, ClientFile, Onboarding},
    },
    client::{
        Error,
        sasl::{Mechanism, Secret},
    },
    schema::{Operation, ResourceType},
};

use crate::{
    features::{
        pickers::{self, TopicPattern},
        quotas::{limit_field, parse_limit},
    },
    state::{
        field::{Choice, Field},
        form::{Fields, Form, Handout, fields},
    },
};

const QUOTAS: [&str; 2] = ["producer_byte_rate", "consumer_byte_rate"];
const PROTOCOLS: [&str; 4] = ["SASL_SSL", "SASL_PLAINTEXT", "SSL", "PLAINTEXT"];

pub fn form(listeners: Vec<Listener>, brokers: usize, has_authorizer: bool) -> Form {
    let sign_ins = [
        ("A new password, SCRAM-SHA-512", Some(Mechanism::ScramSha512)),
        ("A new password, SCRAM-SHA-256", Some(Mechanism::ScramSha256)),
        ("Its own certificate, token or password", None),
    ];
    let quota = |key| limit_field(key).hint("A quota on each broker. Empty is no limit.");
    let fields = Arc::new(fields! {
        user: Field::line("User").checked(check_user).hint("Such as billing, which ACLs know as User:billing."),
        sign_in: Choice::one_of("Signs in with", sign_ins),
        access: Access::new(brokers),
        quotas: QUOTAS.map(quota),
        place: Place::new(listeners),
    });
    // Made once, so that the preview, Apply and the file all have the same.
    let secret = users::new_password();
    let password = move |mechanism: Option<Mechanism>| -> Result<Option<(Mechanism, Secret)>, Error> {
        mechanism.map(|mechanism| Ok((mechanism, secret.clone()?))).transpose()
    };
    let own = fields.clone();
    let client_file = Arc::new(move || {
        let mut file = ClientFile::default();
        (file.user, file.group) = (own.user.needed()?, own.access.group.given());
        (file.protocol, file.brokers) = own.place.chosen()?;
        file.password = password(own.sign_in.chosen())?;
        if file.password.is_some() && !file.protocol.starts_with("SASL") {
            return Err(Error::Invalid(format!(
                "a password needs a listener with SASL, and this one is {}",
                file.protocol
            )));
        }
        Ok(file)
    });
    let file_so_far = client_file.clone();
    let mut form = Form::new("Onboard a service", fields, move |form| {
        let (file, mut service) = (file_so_far()?, Onboarding::default());
        service.topic = form.access.new_topic()?;
        service.bindings = form.access.bindings(&format!("User:{}", file.user))?;
        service.bindings.retain(|_| has_authorizer);
        for (key, field) in QUOTAS.into_iter().zip(&form.quotas) {
            service.quotas.extend(field.parsed(|text| parse_limit(key, text))?.map(|limit| (key.into(), limit)));
        }
        (service.user, service.password) = (file.user, file.password);
        Ok(service.change())
    });
    form.notes.extend(
        (!has_authorizer).then(|| "This cluster has no authorizer, so it gets no ACLs, and may do anything.".into()),
    );
    form.handouts = Some(Arc::new(move || client_file().iter().flat_map(handouts).collect()));
    form
}

fn check_user(name: &str) -> Result<(), &'static str> {
    match name {
        "*" => Err("that would be everybody"),
        _ if name.starts_with("User:") => Err("give the name without User:"),
        _ => Ok(()),
    }
}

fn handouts(file: &ClientFile) -> [Handout; 2] {
    [
        Handout { label: "Java", name: "client.properties", text: file.for_java() },
        Handout { label: "librdkafka and kcat", name: "librdkafka.conf", text: file.for_librdkafka() },
    ]
}

/// What the service does, and with which topics.
struct Access {
    /// Whether it produces, and whether it consumes.
    work: Choice<(bool, bool)>,
    is_new: Choice<bool>,
    topics: TopicPattern,
    name: Field,
    counts: [Field; 2],
    group: Field,
}

impl Access {
    fn new(brokers: usize) -> Self {
        let works = [("Produces and consumes", (true, true)), ("Produces", (true, false)), ("Consumes", (false, true))];
        let work = Choice::one_of("What it does", works);
        let is_new = Choice::one_of("Where", [("On a new topic", true), ("On topics that are there", false)]);
        let count = |label, most: i64, initial: usize| {
            Field::whole_number(label, 1..=most).initial(initial).when(is_new.is(|it| it))
        };
        Self {
            topics: TopicPattern::new(is_new.is(|it| !it)),
            name: Field::line("New topic").checked(kwire_shared::admin::topics::check_name).when(is_new.is(|it| it)),
            counts: [
                count("Partitions", i32::MAX.into(), 3),
                count("Replication factor", i16::MAX.into(), brokers.clamp(1, 3)),
            ],
            group: pickers::group("Group").when(work.is(|(_, consumes)| consumes)),
            work,
            is_new,
        }
    }

    fn new_topic(&self) -> Result<Option<CreateTopic>, Error> {
        let topic =
            || Ok(CreateTopic::new(self.name.needed::<String>()?, self.counts[0].number()?, self.counts[1].number()?));
        self.is_new.chosen().then(topic).transpose()
    }

    fn bindings(&self, principal: &str) -> Result<Vec<Binding>, Error> {
        let topic: String = if self.is_new.chosen() { self.name.needed()? } else { self.topics.pattern()? };
        let (produces, consumes) = self.work.chosen();
        let mut presets = Vec::from_iter(produces.then(|| Preset::Producer { topic: topic.clone() }));
        if consumes {
            presets.push(Preset::Consumer { topic, group: self.group.needed()? });
        }
        // Its topics are made for it, with counts that somebody chose.
        let is_needed = |it: &Binding| (it.resource_type, it.operation) != (ResourceType::TOPIC, Operation::CREATE);
        Ok(presets.iter().flat_map(|preset| preset.bindings(principal, "*")).filter(is_needed).collect())
    }
}

impl Fields for Access {
    fn all(&self) -> Vec<Field> {
        [self.work.all(), self.is_new.all(), self.topics.all(), self.name.all(), self.counts.all(), self.group.all()]
            .concat()
    }
}

/// Where the service connects.
struct Place {
    listener: Choice<Option<Listener>>,
    brokers: Field,
    protocol: Choice<&'static str>,
}

impl Place {
    fn new(mut listeners: Vec<Listener>) -> Self {
        listeners.sort_by_key(|it| PROTOCOLS.iter().position(|name| *name == it.protocol).unwrap_or(PROTOCOLS.len()));
        let option = |it: Listener| (format!("{}, at {}", it.name, it.addresses[0]), Some(it));
        let options = listeners.into_iter().map(option).chain([("Another address".into(), None)]);
        let listener = Choice::one_of("Connects to", options).hint("This goes into the client file.");
        let is_other = listener.is(|it| it.is_none());
        Self {
            brokers: Field::names("Brokers").hint("Each as host:port.").when(is_other.clone()),
            protocol: Choice::one_of("Protocol", PROTOCOLS.map(|it| (it, it))).when(is_other),
            listener,
        }
    }

    /// The protocol and the addresses.
    fn chosen(&self) -> Result<(String, Vec<String>), Error> {
        match self.listener.chosen() {
            Some(listener) => Ok((listener.protocol, listener.addresses)),
            None => self.brokers.needed::<String>().map(|_| (self.protocol.chosen().into(), self.brokers.words())),
        }
    }
}

impl Fields for Place {
    fn all(&self) -> Vec<Field> {
        [self.listener.all(), self.brokers.all(), self.protocol.all()].concat()
    }
}
