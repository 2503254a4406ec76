//! Offsets in a file: the CSV of `kafka-consumer-groups`, any table with a header, or what that tool prints.

use std::collections::BTreeSet;

use crate::{
    admin::{lag::Commits, plan::invalid, topics::check_name},
    client::{Error, Partition},
    sheet::{self, Row, Table},
    text::Imported,
    units::some_of,
};

const COLUMNS: [&[&str]; 4] = [
    &["group", "groupid", "consumergroup"],
    &["topic"],
    &["partition"],
    &["offset", "currentoffset", "newoffset", "startoffset", "committed", "committedoffset"],
];

/// The CSV of `kafka-consumer-groups`. A topic's name needs no quotes.
pub fn write_offsets<'a>(offsets: impl IntoIterator<Item = (&'a Partition, i64)>) -> String {
    offsets.into_iter().map(|(key, offset)| format!("{},{},{offset}\n", key.topic, key.index)).collect()
}

/// As [`import_offsets`], without its notes.
pub fn read_offsets(text: &str, group: &str) -> Result<Vec<(Partition, i64)>, Error> {
    import_offsets(text, group).map(|imported| imported.value)
}

/// Where the rows name groups, it takes only this group's.
pub fn import_offsets(text: &str, group: &str) -> Result<Imported<Vec<(Partition, i64)>>, Error> {
    let rows = match printed_rows(text) {
        Some(rows) => rows,
        None => sheet::read(text).or_else(invalid)?,
    };
    let Table { rows, mut notes } = match Table::under_header(&rows, COLUMNS).or_else(invalid)? {
        Some(table) => table,
        None => without_header(rows)?,
    };
    let (mut offsets, mut others, mut uncommitted) = (Commits::new(), BTreeSet::new(), Vec::new());
    for (line, [owner, topic, index, offset]) in rows {
        let (Some(topic), Some(index), Some(offset)) = (topic, index, offset) else {
            return invalid("the header needs the columns topic, partition and offset");
        };
        match owner {
            Some(other) if other.is_empty() && !group.is_empty() => {
                return invalid(format!("line {line} names no group"));
            }
            Some(other) if other != group => drop(others.insert(other)),
            _ if ["-", "no commit"].contains(&offset.as_str()) => uncommitted.push(format!("{topic}-{index}")),
            _ => {
                let (key, offset) =
                    entry(&topic, &index, &offset).or_else(|why| invalid(format!("line {line}{why}")))?;
                if offsets.insert(key, offset).is_some() {
                    return invalid(format!("line {line} names {topic}-{index} again"));
                }
            }
        }
    }
    if offsets.is_empty() {
        let instead = if others.is_empty() { String::new() } else { format!(", only for {}", some_of(others)) };
        return invalid(format!("the file has no offsets for {group}{instead}"));
    }
    notes.extend(
        (!others.is_empty()).then(|| format!("The rows of other groups are passed over: {}.", some_of(others))),
    );
    notes.extend((!uncommitted.is_empty()).then(|| format!("The file has no offset for {}.", some_of(uncommitted))));
    Ok(Imported { value: offsets.into_iter().collect(), notes })
}

/// The error follows a line's number.
fn entry(topic: &str, index: &str, offset: &str) -> Result<(Partition, i64), String> {
    check_name(topic).map_err(|error| format!(": {error}"))?;
    match (index.parse(), offset.parse()) {
        (Ok(index @ 0..), Ok(offset @ 0..)) => Ok((Partition::new(topic, index), offset)),
        _ => Err(format!(" has {index:?} and {offset:?}, where a partition and an offset are whole numbers from 0")),
    }
}

/// `topic,partition,offset`, or the same after a group's id. The first row says which.
fn without_header(rows: Vec<Row>) -> Result<Table<4>, Error> {
    let width = rows.first().map_or(0, |(_, cells)| cells.len());
    let is_number = |cell: &String| cell.parse::<i64>().is_ok();
    let row = |(line, cells): Row| match &cells[..] {
        [topic, index, offset] if width == 3 => {
            Ok((line, [None, Some(topic), Some(index), Some(offset)].map(|cell| cell.cloned())))
        }
        [group, topic, index, offset] if width == 4 && is_number(offset) => {
            Ok((line, [group, topic, index, offset].map(|cell| Some(cell.clone()))))
        }
        _ => invalid(format!(
            "line {line} is not topic,partition,offset, or not like the first. Other columns need a header row"
        )),
    };
    Ok(Table { rows: rows.into_iter().map(row).collect::<Result<_, _>>()?, notes: Vec::new() })
}

/// The tables that `kafka-consumer-groups` prints. Cells are counted from the topic on, since an id can have spaces.
fn printed_rows(text: &str) -> Option<Vec<Row>> {
    let is_header =
        |line: &str| line.split_whitespace().take(3).eq(["GROUP", "TOPIC", "PARTITION"]) && !line.contains('\t');
    let (mut rows, mut topic_column) = (Vec::<Row>::new(), None);
    for (number, line) in (1..).zip(text.trim_start_matches('\u{feff}').lines().map(str::trim)) {
        if is_header(line) {
            topic_column = line.find("TOPIC");
        }
        let is_remark = line.is_empty() || line.starts_with("Consumer group '") || line.starts_with("Warning: ");
        let Some(column) = topic_column.filter(|_| !is_remark) else { continue };
        // An id that is wider than its column pushes the rest along, and pasting can squeeze the columns together.
        let starts_a_cell = |at: &usize| line[..*at].ends_with(' ') && !line[*at..].starts_with(' ');
        let in_column = line.char_indices().nth(column).map(|(at, _)| at).filter(starts_a_cell);
        let (group, rest) = line.split_at(in_column.or(line.find(' ')).unwrap_or(line.len()));
        let cells = [group.trim()].into_iter().chain(rest.split_whitespace());
        // The last column is a client id, which is free text too.
        let width = rows.first().map_or(usize::MAX, |(_, header)| header.len());
        rows.push((number, cells.take(width).map(String::from).collect()));
    }
    topic_column.map(|_| rows)
}
