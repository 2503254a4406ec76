//! A table's columns, and the width that they need.

use crate::platform::router;

/// The least width of a column that has none of its own.
const LOOSE_REM: usize = 8;

#[derive(Clone, PartialEq)]
pub struct Column {
    pub(super) label: String,
    /// `None` shares what the others leave.
    pub(super) rem: Option<u8>,
    pub(super) is_number: bool,
    /// It holds buttons or pictures, and so is not exported.
    pub(super) is_aside: bool,
    pub(super) is_exported_last: bool,
    rank: Rank,
}

/// Which screens have room for a column. Every column is exported, and shown once the table is widened.
#[derive(Clone, Copy, PartialEq)]
enum Rank {
    Vital,
    Usual,
    Minor,
}

impl Column {
    pub fn wide(label: impl ToString) -> Self {
        let label = label.to_string();
        Self { label, rem: None, is_number: false, is_aside: false, is_exported_last: false, rank: Rank::Usual }
    }

    pub fn text(label: impl ToString, rem: u8) -> Self {
        Self { rem: Some(rem), ..Self::wide(label) }
    }

    pub fn number(label: impl ToString, rem: u8) -> Self {
        Self { is_number: true, ..Self::text(label, rem) }
    }

    pub fn aside(label: impl ToString, rem: u8) -> Self {
        Self { is_aside: true, ..Self::text(label, rem) }
    }

    /// Programs read exports by position, so a new column goes after the released ones there.
    pub fn exported_last(self) -> Self {
        Self { is_exported_last: true, ..self }
    }

    /// A laptop's screen leaves it out, so that the rest are whole.
    pub fn minor(self) -> Self {
        Self { rank: Rank::Minor, ..self }
    }

    /// Of a table that has such columns, a phone shows only those.
    pub fn vital(self) -> Self {
        Self { rank: Rank::Vital, ..self }
    }

    pub(super) fn is_vital(&self) -> bool {
        self.rank == Rank::Vital
    }

    pub(super) fn class(&self) -> String {
        let number = if self.is_number { " number" } else { "" };
        format!("{}{number}{}", self.rank.name(), if self.rem.is_none() { " loose" } else { "" })
    }

    pub(super) fn key(&self) -> String {
        router::slug(&self.label)
    }
}

impl Rank {
    /// Its class, and the style sheet's variable that is 0 where it is hidden.
    fn name(self) -> &'static str {
        match self {
            Self::Vital => "vital",
            Self::Usual => "usual",
            Self::Minor => "minor",
        }
    }
}

/// In CSS. It leaves room for a name of this many letters on two lines.
pub(super) fn least_width(columns: &[Column], longest_name: usize) -> String {
    let loose = LOOSE_REM.max(2 + longest_name.div_ceil(2) * 9 / 16);
    let of_rank = |rank: Rank| {
        let rem: usize = columns.iter().filter(|it| it.rank == rank).map(|it| it.rem.map_or(loose, usize::from)).sum();
        format!("{rem} * var(--{}, 1)", rank.name())
    };
    format!(
        "calc(({}) * var(--unit) + var(--ticks, 0px))",
        [Rank::Vital, Rank::Usual, Rank::Minor].map(of_rank).join(" + ")
    )
}
