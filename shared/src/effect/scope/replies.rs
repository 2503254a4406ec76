//! Cutting a reply down to what is granted. What is left is a frame of the same version.

use serde_json::json;

use super::{TopicNames, topic_id};
use crate::{
    effect::{Access, Role, Thing, connect::HIDDEN},
    schema::{ASSIGNMENT, ApiKey, Entity, ErrorCode, Field, Operation, SUBSCRIPTION},
    wire::{self, Encoding, Fault, Form, Item, Kind, Label, Scanner, Splices, Visitor},
};

/// A broker describes none of such a group if it has a topic that the principal may not describe.
const ALL_OR_NOTHING: [&str; 3] = ["ConsumerGroupDescribe", "ShareGroupDescribe", "StreamsGroupDescribe"];

/// A Fetch names no topic when it goes on with a session, which may be somebody else's. So its reply is what counts.
fn least_role(kind: Kind) -> Role {
    if kind.api.is(ApiKey::Fetch) { Role::Reader } else { Role::Viewer }
}

/// Whether the reply to this request has to go through [`cut`].
pub fn is_cut(request: Kind, access: &Access) -> bool {
    access.role < Some(least_role(request)) && !request.api.is(ApiKey::ApiVersions)
}

/// Whether the reply to this request may have records that are to be masked.
pub fn is_masked(request: Kind, access: &Access) -> bool {
    request.api.is(ApiKey::Fetch) && !access.masks.is_empty()
}

/// Other replies have a topic's name beside its id, or only repeat the ids of their request.
fn goes_by_id(kind: Kind) -> bool {
    kind.api.is(ApiKey::Fetch) || kind.api.is(ApiKey::OffsetFetch)
}

/// The topics whose names [`cut`] has to be given.
pub fn ids_in_reply(reply: &[u8], request: Kind) -> Vec<[u8; 16]> {
    let mut ids = Vec::new();
    if goes_by_id(request) {
        let _ = wire::visit(reply, request.answered_by(reply), |item| ids.extend(topic_id(reply, &item)));
    }
    ids.sort_unstable();
    ids.dedup();
    ids
}

/// `None` if all of it may be seen. A topic whose id is not among the names is hidden.
pub fn cut(reply: &[u8], request: Kind, access: &Access, names: &TopicNames) -> Result<Option<Vec<u8>>, Box<Fault>> {
    let mut cutter = Cutter::new(reply, request.answered_by(reply), access, names);
    wire::walk(reply, cutter.kind, &mut cutter)?;
    Ok(cutter.splices.apply_to_frame(reply))
}

struct Cutter<'a> {
    bytes: &'a [u8],
    kind: Kind,
    access: &'a Access,
    names: &'a TopicNames,
    splices: Splices,
    open: Vec<Open>,
    /// On the latest topic.
    topic_role: Option<Role>,
    /// Of the latest group.
    group: String,
    is_consumer: bool,
}

/// A struct or an array that has not ended yet.
struct Open {
    item: Item,
    /// What takes its place, if it is hidden.
    instead: Option<Vec<u8>>,
    dropped: usize,
}

impl<'a> Cutter<'a> {
    fn new(bytes: &'a [u8], kind: Kind, access: &'a Access, names: &'a TopicNames) -> Self {
        let (splices, open, topic_role, group, is_consumer) = <_>::default();
        Self { bytes, kind, access, names, splices, open, topic_role, group, is_consumer }
    }

    fn text(&self, item: &Item) -> std::borrow::Cow<'a, str> {
        String::from_utf8_lossy(&self.bytes[item.contents()])
    }

    fn elements(&mut self) -> impl DoubleEndedIterator<Item = &mut Open> {
        self.open.iter_mut().filter(|it| matches!(it.item.label, Label::Element(..)))
    }

    fn see_topic(&mut self, item: &Item, name: Option<&str>) {
        self.topic_role = name.and_then(|name| self.access.role_on(Thing::Topic, name));
        if self.topic_role >= Some(least_role(self.kind)) {
            return;
        } else if !ALL_OR_NOTHING.contains(&self.kind.api.name) {
            return self.hide(item);
        }
        let (kind, id) = (self.kind, self.group.clone());
        if let Some(group) = self.elements().next() {
            group.instead.get_or_insert_with(|| denied_group(kind, &id).unwrap_or_default());
        }
    }

    /// Takes out the element of an array that is this name, or that has it.
    fn hide(&mut self, item: &Item) {
        if let Label::Element(..) = item.label {
            self.drop_element(item.span());
        } else if let Some(element) = self.elements().next_back() {
            element.instead = Some(Vec::new());
        } else {
            self.splices.set_contents(item, b"");
        }
    }

    fn drop_element(&mut self, span: std::ops::Range<usize>) {
        self.splices.replace(span, Vec::new());
        self.open.last_mut().into_iter().for_each(|array| array.dropped += 1);
    }

    /// The broker tells what the bridge's own principal may do.
    fn limit_rights(&mut self, item: &Item, role: Option<Role>, thing: Thing) {
        let bit = |operation: Operation| 1 << operation.0;
        let viewing = bit(Operation::DESCRIBE) | bit(Operation::DESCRIBE_CONFIGS);
        let allowed: i32 = match role {
            None => 0,
            Some(Role::Reader) if thing == Thing::Topic => viewing | bit(Operation::READ),
            Some(Role::Viewer | Role::Reader) => viewing,
            Some(Role::Operator | Role::Admin) => !0,
        };
        if item.number != i64::from(i32::MIN) {
            self.splices.replace(item.span(), (item.number as i32 & allowed).to_be_bytes().into());
        }
    }

    /// A classic member's subscription or assignment. Those of other protocols cannot be read, and are emptied.
    fn cut_member(&mut self, item: &Item, fields: &'static [Field]) {
        let bytes = &self.bytes[item.contents()];
        let mut inner = Cutter::new(bytes, self.kind, self.access, self.names);
        let is_read = wire::versioned(&mut Scanner::new(bytes, 0..bytes.len(), &mut inner), fields).is_ok();
        let left = if is_read && self.is_consumer { inner.splices.apply(bytes) } else { Vec::new() };
        self.splices.set_contents(item, &left);
    }
}

impl Visitor for Cutter<'_> {
    fn enter(&mut self, item: Item) {
        self.open.push(Open { item, instead: None, dropped: 0 });
    }

    fn leaf(&mut self, item: Item) {
        match (item.encoding, item.field().and_then(|field| field.entity), item.name()) {
            _ if item.is_null() => {}
            (Encoding::String, Some(Entity::Topic), _) | (Encoding::String, _, "topics") if item.number > 0 => {
                self.see_topic(&item, Some(&self.text(&item)));
            }
            (Encoding::Uuid, _, "topicId") if goes_by_id(self.kind) => {
                let names = self.names;
                self.see_topic(&item, topic_id(self.bytes, &item).and_then(|id| names.get(&id)).map(|it| &**it));
            }
            (Encoding::String, Some(Entity::Group), _) => {
                self.group = self.text(&item).into();
                if !self.access.sees(Thing::Group, &self.group) {
                    self.hide(&item);
                }
            }
            (Encoding::String, _, "protocolType") => self.is_consumer = self.text(&item) == "consumer",
            (Encoding::String, _, "subscribedTopicRegex") if item.number > 0 => {
                self.splices.set_contents(&item, HIDDEN.as_bytes());
            }
            (Encoding::String, _, "errorMessage") if self.text(&item).contains("collides with") => {
                self.splices.set_contents(&item, b"The name differs from another topic's only in '.' and '_'.");
            }
            (Encoding::Bytes, _, "memberMetadata") => self.cut_member(&item, SUBSCRIPTION),
            (Encoding::Bytes, _, "memberAssignment") => self.cut_member(&item, ASSIGNMENT),
            // Assignors keep the names of topics there.
            (Encoding::Bytes, _, "userData" | "newerFields") => self.splices.set_contents(&item, b""),
            (Encoding::Int32, _, "topicAuthorizedOperations") => {
                self.limit_rights(&item, self.topic_role, Thing::Topic)
            }
            (Encoding::Int32, _, "authorizedOperations") => {
                self.limit_rights(&item, self.access.role_on(Thing::Group, &self.group), Thing::Group);
            }
            (Encoding::Int32, _, "clusterAuthorizedOperations") => self.limit_rights(&item, None, Thing::Topic),
            _ => {}
        }
    }

    fn leave(&mut self, end: usize) {
        let Some(Open { item, instead, dropped }) = self.open.pop() else { return };
        match instead {
            Some(bytes) if bytes.is_empty() => self.drop_element(item.start as usize..end),
            Some(bytes) => self.splices.replace(item.start as usize..end, bytes),
            None if dropped > 0 => self.splices.set_count(&item, item.number as usize - dropped),
            None => {}
        }
    }
}

fn denied_group(kind: Kind, id: &str) -> Option<Vec<u8>> {
    let why = "The group has topics that no grant of yours covers.";
    let group = json!({"errorCode": ErrorCode::TOPIC_AUTHORIZATION_FAILED.0, "errorMessage": why, "groupId": id});
    let tree = wire::dissect(wire::encode(&Form::new(kind, 0, json!({"groups": [group]}))).ok()?.into(), kind);
    Some(tree.bytes[tree.item(tree.find("body.groups[0]")?).span()].into())
}
