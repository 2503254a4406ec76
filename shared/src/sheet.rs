//! Tables as spreadsheets read and save them.

use crate::units::{plural, some_of};

const FORMULA: [char; 6] = ['=', '+', '-', '@', '\t', '\r'];

/// One quoted CSV cell. A spreadsheet would run a cell that begins like a formula, so that gets an apostrophe.
pub fn cell(text: &str) -> String {
    let guard = if text.trim_start_matches('\'').starts_with(FORMULA) { "'" } else { "" };
    format!("\"{guard}{}\"", text.replace('"', "\"\""))
}

/// One row of CSV, with its line ending.
pub fn line<T: AsRef<str>>(cells: impl IntoIterator<Item = T>) -> String {
    Vec::from_iter(cells.into_iter().map(|text| cell(text.as_ref()))).join(",") + "\r\n"
}

/// The rows that are not blank, each with the number of its line. Commas, semicolons or tabs may part the cells.
pub fn read(text: &str) -> Result<Vec<(usize, Vec<String>)>, String> {
    let text = crate::text::read(text.as_bytes()).map_err(|error| error.to_string())?;
    let delimiter = delimiter(&text);
    let text = trimmed_outside_quotes(&text, delimiter);
    let mut builder = csv::ReaderBuilder::new();
    builder.has_headers(false).flexible(true).delimiter(delimiter as u8);
    let (mut rows, mut counted, mut line) = (Vec::new(), 0, 1);
    for record in builder.from_reader(text.as_bytes()).records() {
        let record = record.map_err(|error| error.to_string())?;
        // The reader places a record at the blank lines before it.
        let after =
            text.get(record.position().map_or(0, |at| at.byte() as usize)..).unwrap_or("").trim_start_matches('\n');
        let start = (text.len() - after.len()).max(counted);
        line += text[counted..start].matches('\n').count();
        counted = start;
        let mut cells = Vec::from_iter(record.iter().map(|cell| unguarded(cell).to_owned()));
        while cells.pop_if(|cell| cell.is_empty()).is_some() {}
        if !cells.is_empty() && !is_hint(after.lines().next().unwrap_or("")) {
            rows.push((line, cells));
        }
    }
    Ok(rows)
}

/// Excel names its separator on a line of its own.
fn is_hint(line: &str) -> bool {
    line.len() == 5 && line.starts_with("sep=")
}

/// The one that the first lines have most of. A title above them may have any.
fn delimiter(text: &str) -> char {
    let lines = text.lines().filter(|line| !line.trim().is_empty()).take(10);
    let unquoted = Vec::from_iter(lines.map(|line| line.split('"').step_by(2).collect::<String>()));
    let weight = |&delimiter: &char| unquoted.iter().map(|line| line.matches(delimiter).count()).sum::<usize>();
    ['\t', ';', ','].into_iter().max_by_key(weight).unwrap_or(',')
}

/// Space around a cell is layout, and space inside its quotes is data.
fn trimmed_outside_quotes(text: &str, delimiter: char) -> String {
    let tidy_line = |line: &str| Vec::from_iter(line.split(delimiter).map(str::trim)).join(&delimiter.to_string());
    let tidy = |(place, part): (usize, &str)| match place % 2 {
        0 => Vec::from_iter(part.split('\n').map(tidy_line)).join("\n"),
        _ => part.to_owned(),
    };
    Vec::from_iter(text.split('"').enumerate().map(tidy)).join("\"")
}

/// A line's number and its cells.
pub(crate) type Row = (usize, Vec<String>);

/// The rows under a header, with their cells in the order in which the columns were asked for.
pub(crate) struct Table<const N: usize> {
    /// `None` is a column that the header lacks.
    pub rows: Vec<(usize, [Option<String>; N])>,
    pub notes: Vec<String>,
}

impl<const N: usize> Table<N> {
    /// Each of `columns` lists the names that it goes by, in lower case and with only their letters. The header is the
    /// first row that has two of them. `None` if there is none.
    pub fn under_header(rows: &[Row], columns: [&[&str]; N]) -> Result<Option<Self>, String> {
        let column = |cell: &String| {
            let name = cell.replace(|it: char| !it.is_alphabetic(), "").to_lowercase();
            columns.iter().position(|names| names.contains(&name.as_str()))
        };
        let Some(at) = rows.iter().position(|(_, cells)| cells.iter().filter_map(column).count() >= 2) else {
            return Ok(None);
        };
        let (header_line, header) = &rows[at];
        let mut notes = Vec::new();
        if let Some((line, _)) = rows[..at].iter().find(|(_, cells)| cells.len() >= header.len()) {
            return Err(format!("line {line} looks like a row, and stands above the header on line {header_line}"));
        }
        notes.extend((at > 0).then(|| format!("Passed over {} above the header.", plural(at, "line"))));
        let mut places = [None; N];
        for (place, cell) in header.iter().enumerate() {
            if let Some(earlier) = column(cell).and_then(|column| places[column].replace(place)) {
                return Err(format!("line {header_line} has both {:?} and {cell:?}: keep one", header[earlier]));
            }
        }
        let unused = some_of(header.iter().filter(|cell| !cell.is_empty() && column(cell).is_none()));
        notes.extend((!unused.is_empty()).then(|| format!("These columns are not used: {unused}.")));

        let mut table = Self { rows: Vec::new(), notes };
        for (line, cells) in rows[at + 1..].iter().filter(|(_, cells)| cells != header) {
            if cells.len() > header.len() {
                return Err(format!(
                    "line {line} has {} cells, and the header has {}. Put quotes around a cell that has a comma in it",
                    cells.len(),
                    header.len()
                ));
            }
            let cell = |place: usize| cells.get(place).cloned().unwrap_or_default();
            table.rows.push((*line, places.map(|place| place.map(cell))));
        }
        Ok(Some(table))
    }
}

fn unguarded(cell: &str) -> &str {
    cell.strip_prefix('\'').filter(|rest| rest.trim_start_matches('\'').starts_with(FORMULA)).unwrap_or(cell)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_formula_stays_text_and_comes_back_as_it_was() {
        let cells = ["=1+1", "-x", "@a", "+b", "'=c", "'d", "a \"b\";,\nc"];
        let written = line(cells);
        assert!(written.starts_with(r#""'=1+1","'-x","'@a","'+b""#));
        assert_eq!(read(&written).unwrap(), [(1, cells.map(String::from).to_vec())]);
    }

    #[test]
    fn rows_keep_their_line_numbers_however_the_file_was_saved() {
        let rows = read("\u{feff}sep=;\r\n\r\na; b;;\r\n;;\r\n\r\n\"c,d\";e").unwrap();
        assert_eq!(rows, [(3, vec!["a".into(), "b".into()]), (6, vec!["c,d".into(), "e".into()])]);
    }
}
