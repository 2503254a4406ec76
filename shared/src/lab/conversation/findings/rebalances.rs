//! Rebalances of a group that had settled, and what set each off. A group's first joining is not one.

use std::collections::{BTreeMap, HashMap};

use super::{Finding, Rule, Turn, tally};
use crate::schema::ErrorCode;

const UNSEEN: &str = "a change that is not in the recording";

#[derive(Default)]
pub struct Groups(BTreeMap<String, Group>);

#[derive(Default)]
struct Group {
    /// The latest, in the classic protocol.
    generation: Option<i64>,
    /// Each member's last assignment, under KIP-848.
    held: HashMap<String, Vec<u8>>,
    has_settled: bool,
    /// The first thing since it settled that could set off a rebalance.
    trigger: Option<Trigger>,
    causes: BTreeMap<String, usize>,
    evidence: Vec<usize>,
}

struct Trigger {
    /// `None` if only its effect was seen.
    cause: Option<String>,
    /// Of the exchange that shows it.
    place: usize,
}

/// What a member did.
#[derive(Clone, Copy, PartialEq)]
enum Deed {
    Joined,
    Rejoined,
    Left,
    WasDropped,
}

impl Trigger {
    fn unseen(turn: &Turn) -> Self {
        Self { cause: None, place: turn.place }
    }
}

impl Deed {
    fn told(self, turn: &Turn) -> String {
        let what = match self {
            Self::Joined => "joined",
            Self::Rejoined => "asked to join again",
            Self::Left => "left",
            Self::WasDropped => "had been dropped from the group",
        };
        let (who, reason) = (turn.client.name(), turn.request.text("reason").trim_end_matches('.'));
        if reason.is_empty() || self == Self::Joined {
            format!("{who} {what}")
        } else {
            format!("{who} {what} ({reason})")
        }
    }
}

impl Groups {
    pub fn see(&mut self, turn: &Turn) {
        let follow = match turn.entry.kind.api.name {
            "JoinGroup" => Group::join,
            "Heartbeat" => Group::heartbeat,
            "LeaveGroup" => Group::leave,
            "ConsumerGroupHeartbeat" => Group::reconcile,
            _ => return,
        };
        follow(self.0.entry(turn.request.text("groupId").into()).or_default(), turn);
    }

    pub fn finish(self) -> Vec<Finding> {
        let found = |(id, group): (String, Group)| {
            let detail = format!("What set it off: {}.", tally(&group.causes));
            Finding {
                title: format!("The group {id} rebalanced"),
                ..Rule::Rebalance.found(&id, "", detail, &group.evidence)
            }
        };
        self.0.into_iter().filter(|(_, group)| !group.causes.is_empty()).map(found).collect()
    }
}

impl Group {
    fn set_off(&mut self, turn: &Turn, deed: Deed) {
        if self.has_settled && self.trigger.as_ref().is_none_or(|it| it.cause.is_none()) {
            self.trigger = Some(Trigger { cause: Some(deed.told(turn)), place: turn.place });
        }
    }

    fn rebalanced(&mut self, turn: &Turn) {
        let Trigger { cause, place } = self.trigger.take().unwrap_or(Trigger::unseen(turn));
        *self.causes.entry(cause.unwrap_or(UNSEEN.into())).or_default() += 1;
        self.evidence.extend([place, turn.place]);
        self.evidence.dedup();
    }

    fn heartbeat(&mut self, turn: &Turn) {
        let generation = turn.request.number("generationId");
        match turn.reply.errors().next() {
            Some(ErrorCode::UNKNOWN_MEMBER_ID) => self.set_off(turn, Deed::WasDropped),
            // It comes too late for a rebalance that has been counted.
            _ if generation < self.generation => return,
            Some(ErrorCode::REBALANCE_IN_PROGRESS) => drop(self.trigger.get_or_insert(Trigger::unseen(turn))),
            _ => {}
        }
        (self.generation, self.has_settled) = (self.generation.max(generation), true);
    }

    fn leave(&mut self, turn: &Turn) {
        self.set_off(turn, Deed::Left);
    }

    fn join(&mut self, turn: &Turn) {
        let generation = turn.reply.number("generationId").filter(|_| turn.reply.errors().next().is_none());
        if generation.is_some() && generation <= self.generation {
            return;
        }
        match turn.request.text("memberId") {
            "" => self.set_off(turn, Deed::Joined),
            // One that was told to join again is no cause.
            _ if self.trigger.is_none() => self.set_off(turn, Deed::Rejoined),
            _ => {}
        }
        if generation.is_some() {
            if self.has_settled {
                self.rebalanced(turn);
            }
            (self.generation, self.has_settled) = (generation, true);
        }
    }

    fn reconcile(&mut self, turn: &Turn) {
        let (request, reply) = (turn.request, turn.reply);
        let member =
            [reply.text("memberId"), request.text("memberId")].into_iter().find(|it| !it.is_empty()).unwrap_or("");
        match (request.number("memberEpoch"), reply.errors().next()) {
            (_, Some(ErrorCode::UNKNOWN_MEMBER_ID | ErrorCode::FENCED_MEMBER_EPOCH)) => {
                self.set_off(turn, Deed::WasDropped);
            }
            (Some(..0), _) => return self.leave(turn),
            (Some(0), _) => self.set_off(turn, Deed::Joined),
            // The recording began after it had joined.
            _ if !self.held.contains_key(member) => self.has_settled = true,
            _ => {}
        }
        if !reply.has("assignment") {
            if request.number("memberEpoch") == Some(0) {
                self.held.entry(member.into()).or_default();
            }
            return;
        }
        let parts = reply.items().iter().filter(|it| matches!(it.name(), "topicId" | "partitions"));
        let share = Vec::from_iter(parts.flat_map(|item| reply.bytes(item)).copied());
        let has_share = !share.is_empty();
        let is_moved = match self.held.insert(member.into(), share.clone()) {
            Some(before) if !before.is_empty() => before != share,
            Some(_) => false,
            None => request.number("memberEpoch") > Some(0),
        };
        // One change moves partitions in several steps, of which only the first has a trigger.
        if (self.trigger.is_some() && (is_moved || has_share)) || (is_moved && self.causes.is_empty()) {
            self.rebalanced(turn);
        }
        self.has_settled |= has_share;
    }
}
