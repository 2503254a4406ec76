//! Tables as spreadsheets read and save them.

const FORMULA: [char; 6] = ['=', '+', '-', '@', '\t', '\r'];

/// One quoted CSV cell. A spreadsheet would run a cell that begins like a formula, so that gets an apostrophe.
pub fn cell(text: &str) -> String {
    let guard = if text.trim_start_matches('\'').starts_with(FORMULA) { "'" } else { "" };
    format!("\"{guard}{}\"", text.replace('"', "\"\""))
}

pub fn line<T: AsRef<str>>(cells: impl IntoIterator<Item = T>) -> String {
    Vec::from_iter(cells.into_iter().map(|text| cell(text.as_ref()))).join(",") + "\r\n"
}

/// The rows that are not blank, each with the number of its line. Commas, semicolons or tabs may part the cells.
pub fn read(text: &str) -> Result<Vec<(usize, Vec<String>)>, String> {
    let text = crate::text::decode(text.as_bytes());
    // Excel names its separator on a line of its own.
    let is_hint = |line: &str| line.len() == 5 && line.starts_with("sep=");
    let first = text.lines().find(|line| !line.trim().is_empty()).unwrap_or("");
    let unquoted: String = first.split('"').step_by(2).collect();
    let delimiter = [b'\t', b';', b','].into_iter().max_by_key(|&it| unquoted.matches(char::from(it)).count());
    let mut builder = csv::ReaderBuilder::new();
    builder.has_headers(false).flexible(true).delimiter(delimiter.unwrap_or(b','));
    let (mut rows, mut counted, mut line) = (Vec::new(), 0, 1);
    for record in builder.from_reader(text.as_bytes()).records() {
        let record = record.map_err(|error| error.to_string())?;
        // The reader places a record at the blank lines before it.
        let after =
            text.get(record.position().map_or(0, |at| at.byte() as usize)..).unwrap_or("").trim_start_matches('\n');
        let start = (text.len() - after.len()).max(counted);
        line += text[counted..start].matches('\n').count();
        counted = start;
        let mut cells = Vec::from_iter(record.iter().map(|cell| unguarded(cell.trim()).to_owned()));
        while cells.pop_if(|cell| cell.is_empty()).is_some() {}
        if !cells.is_empty() && !is_hint(after.lines().next().unwrap_or("")) {
            rows.push((line, cells));
        }
    }
    Ok(rows)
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
