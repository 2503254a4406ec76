//! What an earlier release stored still opens whole.

use kwire_shared::{
    admin::{
        acls::read_bindings,
        groups::read_offsets,
        history::{Entry, History},
    },
    health::{Metric, Series},
    lab::{Session, share},
    records::{files, work::Format},
};
use serde_json::{Value, json};

fn file(name: &str) -> String {
    let bytes = std::fs::read(format!("{}/../tests/released/{name}", env!("CARGO_MANIFEST_DIR"))).unwrap();
    kwire_shared::text::read(&bytes).unwrap()
}

fn stored(kind: &str) -> String {
    let storage: Value = serde_json::from_str(&file("browser-storage.json")).unwrap();
    let (_, text) = storage.as_object().unwrap().iter().find(|(key, _)| key.starts_with(kind)).unwrap();
    text.as_str().unwrap().into()
}

#[test]
fn browser_storage_opens() {
    let (history, unreadable) = History::open(&stored("kwire.plans.v1")).unwrap();
    let undos = history.entries.iter().filter(|entry| entry.undo.is_some()).count();
    assert_eq!((history.entries.len(), undos, unreadable.count()), (6, 4, 0));
    assert_eq!(History::read(&history.write()).unwrap(), history);
    assert_eq!(Series::read(&stored("kwire.samples.v1")).latest(Metric::Lag, "billing"), Some(2));
    assert_eq!(serde_json::from_str::<[Format; 2]>(&stored("kwire.formats.v1")).unwrap()[0].name, "Hex");
}

#[test]
fn one_unreadable_entry_of_the_history_hides_no_other_and_is_kept() {
    let mut text: Value = serde_json::from_str(&stored("kwire.plans.v1")).unwrap();
    text["entries"][1]["undo"] = json!({"FromALaterKwire": {}});
    let (mut history, unreadable) = History::open(&text.to_string()).unwrap();
    assert_eq!((history.entries.len(), unreadable.count()), (5, 1));
    history.put(Entry { unix_ms: 1, ..history.entries[0].clone() });
    assert!(history.write_with(&unreadable).contains("FromALaterKwire"));
}

#[test]
fn exports_sessions_and_links_open() {
    assert_eq!(read_bindings(&file("acls.csv")).unwrap(), read_bindings(&file("acls.json")).unwrap());
    assert_eq!(read_bindings(&file("acls.csv")).unwrap().len(), 3);
    assert_eq!(read_offsets(&file("offsets.csv"), "billing").unwrap().len(), 1);
    assert_eq!(files::read_json_lines(&file("records.jsonl")).unwrap().len(), file("records.jsonl").lines().count());
    assert_eq!(Session::read(&file("session.jsonl")).unwrap().write(), file("session.jsonl"));
    let link = file("link.txt");
    assert!(share::from_fragment(link.trim().rsplit('#').next().unwrap()).unwrap().is_ok());
}
