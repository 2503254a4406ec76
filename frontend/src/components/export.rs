//! A table's rows as a file.

use kwire_shared::sheet;
use serde_json::{Map, Value};

use crate::components::cell::Cell;

/// `columns` are the place and the label of each column that holds values.
pub fn csv<'a>(columns: &[(usize, String)], rows: impl Iterator<Item = &'a [Cell]>) -> String {
    let text = |cell: &Cell| match cell.exported() {
        Value::String(text) => text,
        Value::Null => String::new(),
        number => number.to_string(),
    };
    let lines = rows.map(|cells| sheet::line(columns.iter().map(|&(place, _)| text(&cells[place]))));
    // Without the mark, Excel reads UTF-8 as a local code page.
    format!("\u{feff}{}{}", sheet::line(columns.iter().map(|(_, label)| label)), lines.collect::<String>())
}

pub fn json<'a>(columns: &[(usize, String)], rows: impl Iterator<Item = &'a [Cell]>) -> String {
    let object = |cells: &[Cell]| {
        Value::from(Map::from_iter(columns.iter().map(|(place, label)| (label.clone(), cells[*place].exported()))))
    };
    format!("[\n{}\n]\n", Vec::from_iter(rows.map(|cells| object(cells).to_string())).join(",\n"))
}
