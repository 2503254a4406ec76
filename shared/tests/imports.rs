//! Files as other tools write them and as people save them. Each is read rightly, or refused with its cause.

use kwire_shared::{
    admin::{
        acls::{import_bindings, read_bindings, write_bindings},
        groups::import_offsets,
        partitions::{Choice, import_assignment, read_assignment},
    },
    records::files,
    text,
    wire::is_secret_config,
};

fn bytes(name: &str) -> Vec<u8> {
    std::fs::read(format!("{}/tests/files/{name}", env!("CARGO_MANIFEST_DIR"))).unwrap()
}

fn file(name: &str) -> String {
    text::read(&bytes(name)).unwrap()
}

fn offsets(text: &str) -> Result<(String, Vec<String>), String> {
    let imported = import_offsets(text, "pay roll").map_err(|error| error.to_string())?;
    Ok((Vec::from_iter(imported.value.iter().map(|(key, at)| format!("{key}@{at}"))).join(" "), imported.notes))
}

fn acls(name: &str) -> Vec<String> {
    read_bindings(&file(name)).unwrap().iter().map(ToString::to_string).collect()
}

#[test]
fn a_byte_that_is_not_utf_8_is_refused_by_its_line() {
    assert_eq!(text::read(&bytes("records-one-latin1-byte.jsonl")).unwrap_err().line, 2);
    assert_eq!(text::read(b"\xff\xfea\0\r\0\n\0").unwrap(), "a\n");
    assert_eq!(text::decode(b"password=caf\xe9"), "password=café", "as Java reads properties");
}

#[test]
fn records_are_read_from_kcat_and_from_a_list() {
    let lines = file("records-kcat-J.jsonl");
    let records = files::read_json_lines(&lines).unwrap();
    assert_eq!((records.len(), records[1].timestamp), (2, Some(1_798_267_533_043)));
    assert_eq!(records[1].value, Some(br#"{"n": 3}"#[..].into()));
    assert_eq!(files::header_lines(&records[1].headers).unwrap(), "a=b\n");
    assert_eq!(files::read_json_lines(&format!("[{}]", lines.trim().replace('\n', ",\n"))).unwrap(), records);
    let misspelt = files::read_json_lines(r#"{"value":1,"headers":[{"key":"a","vaule":"b"}]}"#).unwrap_err();
    assert!(misspelt.contains("unknown field `vaule`"), "{misspelt}");
    assert!(files::read_headers("Content-Type: json").unwrap_err().contains("name=value"));
}

#[test]
fn offsets_go_by_their_header() {
    let noted = offsets(&file("offsets-note-column.csv")).unwrap();
    assert_eq!(noted, ("orders-0@5 orders-1@6 orders-2@7".into(), vec!["These columns are not used: note.".into()]));
    assert_eq!(offsets(&file("offsets-columns-reordered.csv")).unwrap().0, "orders-0@2 orders-1@0 orders-2@1");
    assert!(offsets("orders,0,5\norders,1,6,replay\n").unwrap_err().starts_with("line 2 is not"));
    let (own, notes) = offsets("pay roll,orders,0,5\nother,orders,0,9\n").unwrap();
    assert_eq!((own.as_str(), notes[0].ends_with("passed over: other.")), ("orders-0@5", true));
}

#[test]
fn offsets_are_read_as_apaches_tool_describes_them() {
    let printed = "
Consumer group 'pay roll' has no active members.

GROUP           TOPIC           PARTITION  CURRENT-OFFSET  LOG-END-OFFSET  LAG             CONSUMER-ID     HOST            CLIENT-ID
pay roll        orders          0          5               12              7               -               -               -
pay roll        orders          1          -               3               -               a b             /127.0.0.1      c d";
    let (found, notes) = offsets(printed).unwrap();
    assert_eq!(
        (found.as_str(), notes.last().unwrap().as_str()),
        ("orders-0@5", "The file has no offset for orders-1.")
    );
}

#[test]
fn acls_keep_every_letter_or_are_refused() {
    let refusal = read_bindings(&file("acls-dn-last-column.csv")).unwrap_err().to_string();
    assert!(refusal.starts_with("line 2 has 9 cells, and the header has 7"), "{refusal}");
    let spaced = file("acls-own-export-spaces.csv");
    assert_eq!(write_bindings(&read_bindings(&spaced).unwrap()).replace('\r', ""), spaced);
    assert_eq!(acls("acls-title-row.csv")[1], "Deny User:zoë to Write Topic prefix ord from any host");
    assert_eq!(import_bindings(&file("acls-title-row.csv")).unwrap().notes, ["Passed over 1 line above the header."]);
    assert_eq!(acls("acls-apache-column-names.csv"), ["Allow User:a to Read Topic orders from any host"]);
    assert_eq!(acls("acls-apache-list.txt"), ["Allow User:bob to Read Topic orders from any host"]);
}

#[test]
fn a_generated_reassignment_is_a_choice_of_two() {
    let printed = file("reassign-generate-whole.txt");
    assert!(read_assignment(&printed).unwrap_err().to_string().contains("choose which"));
    let [current, proposed] =
        [Choice::Current, Choice::Proposed].map(|it| import_assignment(&printed, Some(it)).unwrap());
    assert!(current.value.len() == 3 && current.notes[0].contains("log dirs") && proposed.notes.is_empty());
    assert_eq!(read_assignment(printed.lines().nth(1).unwrap()).unwrap(), current.value);
    let misspelt = r#"{"partitions":[{"topic":"t","partition":0,"replicas":[1],"logdirs":[]}]}"#;
    assert!(read_assignment(misspelt).unwrap_err().to_string().contains("unknown field `logdirs`"));
}

#[test]
fn a_secret_is_known_by_any_word_of_its_name() {
    let secrets = ["rsm.config.aws.secret.access.key", "ssl.key.password", "x.sasl.jaas.config", "AZURE_ACCOUNT_KEY"];
    assert!(secrets.into_iter().all(is_secret_config));
    assert!(
        !["password.encoder.iterations", "delegation.token.max.lifetime.ms", "retention.ms"]
            .into_iter()
            .any(is_secret_config)
    );
}

fn streamed(bytes: &[u8], piece: usize) -> Result<Vec<kwire_shared::records::NewRecord>, String> {
    let (mut reader, mut records) = (files::LineReader::default(), Vec::new());
    for (place, part) in bytes.chunks(piece).enumerate() {
        records.extend(reader.feed(part, (place + 1) * piece >= bytes.len())?.into_iter().map(|(_, record)| record));
    }
    Ok(records)
}

#[test]
fn records_that_are_read_piece_by_piece_are_those_of_the_whole_file() {
    let lines = file("records-kcat-J.jsonl") + "\n{\"value\":\"Zürich 😀\"}";
    let whole = files::read_json_lines(&lines).unwrap();
    let for_windows = format!("\u{feff}{}\r\n", lines.replace('\n', "\r\n"));
    let utf16 = Vec::from_iter(for_windows.encode_utf16().flat_map(u16::to_le_bytes));
    for piece in [1, 2, 3, 100, 1 << 20] {
        for bytes in [lines.as_bytes(), for_windows.as_bytes(), &utf16] {
            assert_eq!(streamed(bytes, piece).unwrap(), whole);
        }
        let latin1 = streamed(b"{\"value\":1}\n{\"value\":\"Jos\xe9\"}\n", piece).unwrap_err();
        assert_eq!(latin1, "line 2: it is not UTF-8. Save the file as UTF-8, and open it again");
    }
}
