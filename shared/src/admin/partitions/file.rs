//! The JSON of `kafka-reassign-partitions`.

use std::collections::BTreeSet;

use serde::Deserialize;
use serde_json::json;

use super::Assignment;
use crate::{
    admin::plan::invalid,
    client::{Error, Partition},
};

pub fn write_assignment(assignment: &Assignment) -> String {
    let partitions =
        assignment.iter().map(|(key, ids)| json!({"topic": &*key.topic, "partition": key.index, "replicas": ids}));
    json!({"version": 1, "partitions": Vec::from_iter(partitions)}).to_string()
}

pub fn read_assignment(text: &str) -> Result<Assignment, Error> {
    #[derive(Deserialize)]
    struct File {
        version: Option<u32>,
        partitions: Vec<Entry>,
    }
    #[derive(Deserialize)]
    struct Entry {
        topic: String,
        partition: i32,
        replicas: Vec<i32>,
        #[serde(default)]
        log_dirs: Vec<String>,
    }

    let file: File = serde_json::from_str(text.trim_start_matches('\u{feff}'))
        .or_else(|error| invalid(format!("this is not a reassignment in JSON: {error}")))?;
    if let Some(version) = file.version.filter(|&version| version != 1) {
        return invalid(format!("the file is in version {version}, and only 1 is known"));
    }
    let (mut assignment, mut seen) = (Assignment::new(), BTreeSet::new());
    for entry in file.partitions {
        let key = Partition::new(entry.topic, entry.partition);
        if entry.log_dirs.iter().any(|dir| dir != "any") {
            return invalid(format!(
                "{key} names a log dir. Reassign it with \"any\", and then move the replica to that dir"
            ));
        }
        if !seen.insert(key.clone()) {
            return invalid(format!("{key} is in the file twice"));
        }
        assignment.push((key, entry.replicas));
    }
    Ok(assignment)
}
