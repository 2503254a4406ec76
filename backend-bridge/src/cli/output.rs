//! Tables, JSON and progress. Whatever comes from a cluster is made safe for a terminal here.

use std::{
    fmt::Display,
    io::{self, BufWriter, IsTerminal, Write},
    time::{Duration, Instant},
};

use anstyle::{AnsiColor, Style};
use kwire_shared::{report::Read, units::printable};
use serde::Serialize;
use serde_json::json;
use unicode_width::UnicodeWidthStr;

use super::{Finished, Stop, note, print_json};

pub const HEADING: Style = Style::new().bold();
pub const GOOD: Style = AnsiColor::Green.on_default();
pub const WARN: Style = AnsiColor::Yellow.on_default();
pub const BAD: Style = AnsiColor::Red.on_default();

/// The version of every command's `--json`.
const JSON_VERSION: u32 = 1;
/// One longer cell runs over, and does not push every other row aside.
const WIDEST_COLUMN: usize = 100;

/// Standard output, with colour only on a terminal.
pub fn out() -> impl Write {
    BufWriter::with_capacity(1 << 16, anstream::stdout().lock())
}

pub struct Cell {
    text: String,
    style: Style,
}

pub fn cell(text: impl Display) -> Cell {
    Cell { text: printable(&text.to_string()), style: Style::new() }
}

/// A dash where it is not known.
pub fn known(value: Option<impl Display>) -> Cell {
    value.map_or(cell("-"), cell)
}

impl Cell {
    pub fn styled_if(self, holds: bool, style: Style) -> Self {
        if holds { Self { style, ..self } } else { self }
    }
}

/// A heading that starts with `>` is that of a column of numbers, which is set to the right.
pub fn table<const N: usize>(
    out: &mut impl Write,
    headings: [&str; N],
    rows: impl IntoIterator<Item = [Cell; N]>,
) -> io::Result<()> {
    let first = headings.map(|heading| cell(heading.trim_start_matches('>')).styled_if(true, HEADING));
    let rows = Vec::from_iter([first].into_iter().chain(rows));
    let widest =
        |column: usize| rows.iter().map(|row| row[column].text.width()).filter(|&it| it <= WIDEST_COLUMN).max();
    let widths: [usize; N] = std::array::from_fn(|column| widest(column).unwrap_or(0));
    for row in &rows {
        let mut line = String::new();
        for ((Cell { text, style }, width), heading) in row.iter().zip(widths).zip(headings) {
            let gap = " ".repeat(width.saturating_sub(text.width()));
            let (before, after) = if heading.starts_with('>') { (gap.as_str(), "") } else { ("", gap.as_str()) };
            line += &format!("{before}{style}{text}{style:#}{after}  ");
        }
        writeln!(out, "{}", line.trim_end())?;
    }
    Ok(())
}

/// One object, which begins with the format's version.
pub fn versioned(members: impl Serialize) -> io::Result<()> {
    #[derive(Serialize)]
    struct Versioned<T> {
        version: u32,
        #[serde(flatten)]
        members: T,
    }
    print_json(&Versioned { version: JSON_VERSION, members })
}

/// Prints what was found, as JSON under `key` or else by `print`. What is missing from it is said, and fails.
pub fn report<T: Serialize>(read: Read<T>, json: bool, key: &str, print: impl FnOnce(T) -> io::Result<()>) -> Finished {
    let Read { found, gaps, notes, .. } = read;
    let printed = if json { versioned(json!({ key: found, "gaps": gaps, "notes": notes })) } else { print(found) };
    notes.iter().chain(&gaps).for_each(|line| remark(line));
    if gaps.is_empty() { Ok(printed?) } else { Err(Stop::Findings) }
}

pub fn remark(line: &str) {
    note(&format!("kwire: {}", printable(line)));
}

/// One line on a terminal that is written over, and is gone at the end. Anywhere else it is nothing.
pub struct Progress {
    /// `None` where it is not shown.
    due: Option<Instant>,
    is_written: bool,
}

impl Progress {
    const PERIOD: Duration = Duration::from_millis(200);
    const ERASE: &str = "\r\x1b[2K";

    pub fn new(is_wanted: bool) -> Self {
        Self {
            due: (is_wanted && io::stderr().is_terminal()).then(|| Instant::now() + Self::PERIOD),
            is_written: false,
        }
    }

    pub fn show(&mut self, line: impl FnOnce() -> String) {
        if self.due.is_some_and(|due| Instant::now() >= due) {
            // A line that wraps could not be written over.
            let _ = write!(io::stderr(), "{}{:.79}", Self::ERASE, printable(&line()));
            (self.due, self.is_written) = (Some(Instant::now() + Self::PERIOD), true);
        }
    }

    pub fn clear(&mut self) {
        if std::mem::take(&mut self.is_written) {
            let _ = write!(io::stderr(), "{}", Self::ERASE);
        }
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        self.clear();
    }
}
