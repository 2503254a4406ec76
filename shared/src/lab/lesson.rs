//! Lessons are data. An exercise is marked by parsing the learner's bytes: first the fields that it is about, with a
//! reason for each, and then all others, which have to say what the solution's say.

use serde::Deserialize;

use super::{explain, framing, input, nested};
use crate::{
    schema::Direction,
    wire::{self, Encoding, Kind, Tree},
};

const VERSION: u32 = 1;

/// A lesson, as its file has it.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Lesson {
    pub version: u32,
    pub title: String,
    pub summary: String,
    /// The name of a saved session beside the lesson's file.
    pub conversation: String,
    /// Which client and broker the conversation was between.
    pub recorded: String,
    pub steps: Vec<Step>,
}

/// One page of a lesson.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Step {
    pub title: String,
    /// Paragraphs, with `code` in backticks.
    pub text: Vec<String>,
    pub show: Option<Show>,
    pub exercise: Option<Exercise>,
}

/// The frame that a step shows, and the field that it selects.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Show {
    /// The exchange's place in the conversation, from 0.
    pub exchange: usize,
    pub direction: Direction,
    /// The path of the field to select.
    pub select: Option<String>,
}

/// Bytes to write, and what has to be true of them.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Exercise {
    /// The bytes to begin from. They may have `#` comments.
    pub start: Vec<String>,
    /// `API:VERSION`, if the answer is a response.
    pub response: Option<String>,
    pub expect: Vec<Expectation>,
    pub solution: Vec<String>,
}

/// One thing that has to be true of an answer.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Expectation {
    pub path: String,
    /// As the inspector shows it: `7`, `"orders"`, `null`, `2 items`. For a CRC, `matches`.
    pub is: String,
    pub why: String,
}

impl Lesson {
    /// Reads a lesson's JSON.
    pub fn read(text: &str) -> Result<Self, String> {
        let lesson: Self = serde_json::from_str(text).map_err(|error| error.to_string())?;
        match (lesson.version, lesson.steps.is_empty()) {
            (VERSION, false) => Ok(lesson),
            (VERSION, true) => Err("a lesson needs a step".into()),
            (other, _) => Err(format!("this lesson has version {other} of the format, and this kwire reads {VERSION}")),
        }
    }
}

impl Exercise {
    /// Reads an answer as far as it goes. The length prefix is part of it, and is not supplied.
    pub fn dissect(&self, answer: &str) -> Result<(Tree, Kind), String> {
        let frame = input::read(answer.as_bytes())?;
        let kind = match &self.response {
            Some(kind) => framing::parse_response_kind(kind)?,
            None => Kind::of_request(&frame).map_err(|fault| format!("The frame stops making sense {fault}."))?,
        };
        let mut tree = wire::dissect(frame.into(), kind);
        nested::open_all(&mut tree);
        Ok((tree, kind))
    }

    /// `Err` says which field is off, and why.
    pub fn mark(&self, answer: &str) -> Result<(), String> {
        let (tree, _) = self.dissect(answer)?;
        let broken = tree.fault.as_ref().map(|fault| match tree.find("size").map(|id| tree.item(id).number) {
            Some(size) if !wire::frame::is_whole(&tree.bytes) => {
                format!(
                    "size is {size}, and {} bytes follow it. It counts every byte after itself.",
                    tree.bytes.len() - 4
                )
            }
            _ => format!("The frame stops making sense {fault}."),
        });
        let has_leftovers =
            wire::frame::is_whole(&tree.bytes) && tree.fault.as_ref().is_some_and(|it| it.path.is_empty());
        for Expectation { path, is, why } in &self.expect {
            // A wrong version explains a broken body, and a wrong count explains bytes that are left over.
            let may_explain = tree.find(path).is_some() && (path.starts_with("header.request") || has_leftovers);
            if let Some(broken) = broken.as_ref().filter(|_| !may_explain) {
                return Err(broken.clone());
            }
            let id = tree.find(path).ok_or_else(|| format!("{path} is missing, and should be {is}. {why}"))?;
            let found = match nested::due_crc(&tree, id) {
                Some(due) if i64::from(due) == tree.item(id).number => "matches".into(),
                Some(due) => return Err(format!("{path} does not match the batch, which gives {due:#010x}. {why}")),
                None if tree.item(id).encoding == Encoding::Struct && !tree.item(id).is_null() => "present".into(),
                None => explain::brief(&tree, id),
            };
            if found != *is {
                return Err(format!("{path} is {found}, and should be {is}. {why}"));
            }
        }
        broken.map_or_else(|| self.check_the_rest(&tree), Err)
    }

    fn check_the_rest(&self, answer: &Tree) -> Result<(), String> {
        // These are the learner's own to choose. Sizes and checksums follow from the rest, which is checked.
        const FREE: [&str; 3] = ["correlationId", "clientId", "crc"];
        let (solution, _) = self.dissect(&self.solution.join("\n"))?;
        for id in solution.ids() {
            let item = solution.item(id);
            let is_outline = match item.encoding {
                Encoding::Size | Encoding::Struct => true,
                Encoding::Bytes | Encoding::Records => solution.children(id).next().is_some(),
                _ => false,
            };
            if is_outline || FREE.contains(&item.name()) {
                continue;
            }
            let path = solution.path(id);
            let found = answer.find(&path).map(|other| (answer.text(other), explain::brief(answer, other)));
            if found.as_ref().map(|(text, _)| text.clone()) != solution.find(&path).map(|own| solution.text(own)) {
                let (found, due) = (found.map_or("missing".into(), |it| it.1), explain::brief(&solution, id));
                return Err(format!("{path} is {found}, and should be {due}. Change only what the step asks for."));
            }
        }
        Ok(())
    }
}
