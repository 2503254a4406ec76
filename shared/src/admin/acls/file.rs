//! ACLs in a file: the CSV or the JSON that their table exports, or what `kafka-acls --list` prints.

use std::collections::{BTreeMap, BTreeSet};

use super::{Binding, changes::check};
use crate::{
    admin::plan::invalid,
    client::Error,
    schema::{Operation, PatternType, Permission, ResourceType},
    sheet::{self, Row, Table},
    text::Imported,
};

const COLUMNS: [&str; 7] = ["Principal", "Permission", "Operation", "Resource", "Name", "Pattern", "Host"];
/// Ours, and Apache's.
const NAMES: [&[&str]; 7] = [
    &["principal"],
    &["permission", "permissiontype"],
    &["operation"],
    &["resource", "resourcetype"],
    &["name", "resourcename"],
    &["pattern", "patterntype", "resourcepatterntype"],
    &["host"],
];
const LISTED_RESOURCE: &str = "ResourcePattern(resourceType=";

/// As CSV with a header row.
pub fn write_bindings<'a>(bindings: impl IntoIterator<Item = &'a Binding>) -> String {
    let row = |it: &Binding| {
        let cells: [&dyn ToString; 7] = [
            &it.principal,
            &it.permission,
            &it.operation,
            &it.resource_type,
            &it.resource_name,
            &it.pattern_type,
            &it.host,
        ];
        sheet::line(cells.map(|cell| cell.to_string()))
    };
    sheet::line(COLUMNS) + &bindings.into_iter().map(row).collect::<String>()
}

/// As [`import_bindings`], without its notes.
pub fn read_bindings(text: &str) -> Result<Vec<Binding>, Error> {
    import_bindings(text).map(|imported| imported.value)
}

/// A header row may put the columns in any order.
pub fn import_bindings(text: &str) -> Result<Imported<Vec<Binding>>, Error> {
    let text = text.trim_start_matches('\u{feff}');
    let is_json = text.trim_start().starts_with('[');
    if let Some(line) = text.lines().position(|line| line.trim_start().starts_with(['[', '{'])).filter(|_| !is_json) {
        return invalid(format!(
            "line {} begins JSON, and the file has to be one list with nothing around it",
            line + 1
        ));
    }
    let is_listing = text.lines().any(|line| line.trim_start().starts_with("Current ACLs for resource"));
    let mut rows = match (is_json, is_listing) {
        (true, _) => json_rows(text)?,
        (_, true) => listed_rows(text)?,
        _ => sheet::read(text).or_else(invalid)?,
    };
    let table = match Table::under_header(&rows, NAMES).or_else(invalid)? {
        Some(table) => table,
        None => {
            rows.insert(0, (0, COLUMNS.map(String::from).into()));
            Table::under_header(&rows, NAMES).or_else(invalid)?.ok_or(Error::Missing)?
        }
    };
    if table.rows.is_empty() {
        return invalid("the file has no ACLs");
    }
    let unit = if is_json { "entry" } else { "line" };
    let read = |(place, cells): (usize, _)| binding(cells).or_else(|error| invalid(format!("{unit} {place}: {error}")));
    Ok(Imported { value: table.rows.into_iter().map(read).collect::<Result<_, _>>()?, notes: table.notes })
}

fn json_rows(text: &str) -> Result<Vec<Row>, Error> {
    let entries: Vec<BTreeMap<String, String>> =
        serde_json::from_str(text).or_else(|error| invalid(format!("this is not a list of ACLs: {error}")))?;
    let header = Vec::from_iter(BTreeSet::from_iter(entries.iter().flat_map(BTreeMap::keys).cloned()));
    let cells =
        |entry: &BTreeMap<_, String>| header.iter().map(|key| entry.get(key).cloned().unwrap_or_default()).collect();
    Ok((0..).zip([header.clone()].into_iter().chain(entries.iter().map(cells))).collect())
}

/// Each resource has a line, and each of its entries one below. Only names and principals are free text.
fn listed_rows(text: &str) -> Result<Vec<Row>, Error> {
    fn resource(line: &str) -> Option<[&str; 3]> {
        let (kind, rest) = line.split_once(LISTED_RESOURCE)?.1.split_once(", name=")?;
        let (name, rest) = rest.rsplit_once(", patternType=")?;
        Some([kind, name, rest.split_once(')')?.0])
    }
    fn entry(line: &str) -> Option<[&str; 4]> {
        let (rest, permission) =
            line.strip_prefix("(principal=")?.strip_suffix(')')?.rsplit_once(", permissionType=")?;
        let (rest, operation) = rest.rsplit_once(", operation=")?;
        let (principal, host) = rest.rsplit_once(", host=")?;
        Some([principal, permission, operation, host])
    }
    let (mut rows, mut current) = (Vec::new(), None::<[&str; 3]>);
    for (number, line) in (1..).zip(text.lines().map(str::trim)).filter(|(_, line)| !line.is_empty()) {
        match (entry(line), current, resource(line)) {
            (Some([principal, permission, operation, host]), Some([kind, name, pattern]), _) => {
                rows.push((
                    number,
                    [principal, permission, operation, kind, name, pattern, host].map(String::from).into(),
                ));
            }
            (None, _, Some(next)) => current = Some(next),
            _ => return invalid(format!("line {number} is neither a resource nor an entry of kafka-acls --list")),
        }
    }
    Ok(rows)
}

fn binding(cells: [Option<String>; 7]) -> Result<Binding, Error> {
    let text = |column: usize| match &cells[column] {
        Some(text) if text.contains(char::is_control) => {
            invalid(format!("its {} has a control character", COLUMNS[column]))
        }
        Some(text) if !text.is_empty() => Ok(text.clone()),
        _ => invalid(format!("it has no {}. An ACL has {}", COLUMNS[column], COLUMNS.join(", "))),
    };
    // The codes under `least` are only for filters.
    let code = |column: usize, names: &[(i8, &str)], least: i8| {
        let text = text(column)?;
        let spelt = text.trim().replace('_', "");
        match names.iter().find(|(code, name)| *code >= least && name.eq_ignore_ascii_case(&spelt)) {
            Some(&(code, _)) => Ok(code),
            None => invalid(format!("{text:?} is not a known {}", COLUMNS[column].to_lowercase())),
        }
    };
    let binding = Binding {
        principal: text(0)?,
        permission: Permission(code(1, Permission::NAMES, Permission::DENY.0)?),
        operation: Operation(code(2, Operation::NAMES, Operation::ALL.0)?),
        resource_type: ResourceType(code(3, ResourceType::NAMES, ResourceType::TOPIC.0)?),
        resource_name: text(4)?,
        pattern_type: PatternType(code(5, PatternType::NAMES, PatternType::LITERAL.0)?),
        host: text(6)?,
    };
    check(&binding).map(|()| binding)
}
