//! The JSON of `kafka-reassign-partitions`.

use std::collections::BTreeSet;

use serde::Deserialize;
use serde_json::json;

use super::Assignment;
use crate::{
    admin::plan::invalid,
    client::{Error, Partition},
    text::{Imported, line_of},
    units::some_of,
};

/// As the JSON of `kafka-reassign-partitions`.
pub fn write_assignment(assignment: &Assignment) -> String {
    let partitions =
        assignment.iter().map(|(key, ids)| json!({"topic": &*key.topic, "partition": key.index, "replicas": ids}));
    json!({"version": 1, "partitions": Vec::from_iter(partitions)}).to_string()
}

/// One of the two assignments that `kafka-reassign-partitions --generate` prints.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Choice {
    Current,
    Proposed,
}

const HEADINGS: [(&str, Choice); 2] = [
    ("Current partition replica assignment", Choice::Current),
    ("Proposed partition reassignment configuration", Choice::Proposed),
];

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct File {
    version: Option<u32>,
    partitions: Vec<Entry>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Entry {
    topic: String,
    partition: i32,
    replicas: Vec<i32>,
    #[serde(default)]
    log_dirs: Vec<String>,
}

/// As [`import_assignment`], with no choice and without its notes.
pub fn read_assignment(text: &str) -> Result<Assignment, Error> {
    import_assignment(text, None).map(|imported| imported.value)
}

/// Takes the JSON alone, or all that the tool printed around it.
pub fn import_assignment(text: &str, choice: Option<Choice>) -> Result<Imported<Assignment>, Error> {
    let text = text.trim_start_matches('\u{feff}');
    let headed = HEADINGS.iter().filter_map(|&(heading, kind)| Some((kind, text.find(heading)? + heading.len())));
    let headed = Vec::from_iter(headed);
    let file = match (&headed[..], choice) {
        ([], None) => serde_json::from_str(text),
        (&[(_, start)], None) => json_at(text, start),
        (_, None) => {
            return invalid("the file has both the current assignment and a proposed one: choose which to apply");
        }
        (_, Some(choice)) => match headed.iter().find(|(kind, _)| *kind == choice) {
            Some(&(_, start)) => json_at(text, start),
            None => return invalid(format!("the file has no assignment that is headed {choice:?}")),
        },
    };
    let file: File = file.or_else(|error| invalid(format!("this is not a reassignment in JSON: {error}")))?;
    if let Some(version) = file.version.filter(|&version| version != 1) {
        return invalid(format!("the file is in version {version}, and only 1 is known"));
    }
    let (mut assignment, mut seen, mut with_dirs) = (Assignment::new(), BTreeSet::new(), Vec::new());
    for entry in file.partitions {
        let key = Partition::new(entry.topic, entry.partition);
        if entry.log_dirs.iter().any(|dir| dir != "any") {
            with_dirs.push(key.clone());
        }
        if !seen.insert(key.clone()) {
            return invalid(format!("{key} is in the file twice"));
        }
        assignment.push((key, entry.replicas));
    }
    let note = format!(
        "The log dirs that the file names for {} are not applied. A replica that stays keeps its dir, and a broker \
         picks one for a new replica. It can be moved afterwards, on that broker's page.",
        some_of(&with_dirs)
    );
    Ok(Imported { value: assignment, notes: Vec::from_iter((!with_dirs.is_empty()).then_some(note)) })
}

/// The first value from `start` on. Blank lines stand for those before it, so that an error names the file's own line.
fn json_at(text: &str, start: usize) -> serde_json::Result<File> {
    let rest = "\n".repeat(line_of(text, start) - 1) + &text[start..];
    File::deserialize(&mut serde_json::Deserializer::from_str(&rest))
}
