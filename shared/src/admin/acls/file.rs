//! ACLs in a file: the CSV or the JSON that their table exports.

use std::collections::BTreeMap;

use super::{Binding, changes::check};
use crate::{
    admin::plan::invalid,
    client::Error,
    schema::{Operation, PatternType, Permission, ResourceType},
    sheet,
};

const COLUMNS: [&str; 7] = ["Principal", "Permission", "Operation", "Resource", "Name", "Pattern", "Host"];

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

/// A header row may put the columns in any order.
pub fn read_bindings(text: &str) -> Result<Vec<Binding>, Error> {
    let text = text.trim_start_matches('\u{feff}');
    let rows: Vec<(String, BTreeMap<String, String>)> = if text.trim_start().starts_with('[') {
        let rows: Vec<_> =
            serde_json::from_str(text).or_else(|error| invalid(format!("this is not a list of ACLs: {error}")))?;
        (1..).zip(rows).map(|(number, row)| (format!("entry {number}"), row)).collect()
    } else {
        let mut rows = sheet::read(text).or_else(invalid)?.into_iter().peekable();
        let header = rows.next_if(|(_, cells)| cells.iter().any(|cell| cell.eq_ignore_ascii_case(COLUMNS[0])));
        let names = header.map_or(COLUMNS.map(String::from).to_vec(), |(_, cells)| cells);
        rows.map(|(line, cells)| (format!("line {line}"), names.iter().cloned().zip(cells).collect())).collect()
    };
    if rows.is_empty() {
        return invalid("the file has no ACLs");
    }
    rows.iter().map(|(place, row)| binding(row).or_else(|error| invalid(format!("{place}: {error}")))).collect()
}

fn binding(row: &BTreeMap<String, String>) -> Result<Binding, Error> {
    let text = |column: &str| match row.iter().find(|(name, _)| name.eq_ignore_ascii_case(column)) {
        Some((_, text)) if text.contains(char::is_control) => invalid(format!("its {column} has a control character")),
        Some((_, text)) => Ok(text.clone()),
        None => invalid(format!("it has no {column}. An ACL has {}", COLUMNS.join(", "))),
    };
    // The codes under `least` are only for filters.
    let code = |column: &str, names: &[(i8, &str)], least: i8| {
        let text = text(column)?;
        let known = names
            .iter()
            .find(|(code, name)| *code >= least && name.eq_ignore_ascii_case(&text.trim().replace('_', "")));
        known
            .map(|known| known.0)
            .ok_or_else(|| Error::Invalid(format!("{text:?} is not a known {}", column.to_lowercase())))
    };
    let binding = Binding {
        principal: text("Principal")?,
        permission: Permission(code("Permission", Permission::NAMES, Permission::DENY.0)?),
        operation: Operation(code("Operation", Operation::NAMES, Operation::ALL.0)?),
        resource_type: ResourceType(code("Resource", ResourceType::NAMES, ResourceType::TOPIC.0)?),
        resource_name: text("Name")?,
        pattern_type: PatternType(code("Pattern", PatternType::NAMES, PatternType::LITERAL.0)?),
        host: text("Host")?,
    };
    check(&binding).map(|()| binding)
}
