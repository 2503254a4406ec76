//! A table's rows as a file.

use kwire_shared::sheet;
use serde_json::{Map, Value};

use super::{Column, Row, Rows};
use crate::components::cell::Cell;

/// The place and the label of each column that holds values.
fn exported(columns: &[Column]) -> Vec<(usize, &str)> {
    let mut exported = Vec::from_iter(columns.iter().enumerate().filter(|(_, it)| !it.is_aside));
    exported.sort_by_key(|(_, it)| it.is_exported_last);
    exported.into_iter().map(|(place, it)| (place, it.label.as_str())).collect()
}

pub fn csv(columns: &[Column], rows: &Rows) -> String {
    let columns = exported(columns);
    let text = |cell: &Cell| match cell.exported() {
        Value::String(text) => text,
        Value::Null => String::new(),
        number => number.to_string(),
    };
    let lines = rows.all().map(|row| sheet::line(columns.iter().map(|&(place, _)| text(&row.cells[place]))));
    // Without the mark, Excel reads UTF-8 as a local code page.
    format!("\u{feff}{}{}", sheet::line(columns.iter().map(|(_, label)| label)), lines.collect::<String>())
}

pub fn json(columns: &[Column], rows: &Rows) -> String {
    let columns = exported(columns);
    let object = |row: &Row| {
        Value::from(Map::from_iter(columns.iter().map(|&(place, label)| (label.into(), row.cells[place].exported()))))
    };
    format!("[\n{}\n]\n", Vec::from_iter(rows.all().map(|row| object(&row).to_string())).join(",\n"))
}
