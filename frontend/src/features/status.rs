//! How a group is doing, as cells.

use kwire_shared::health::Status;

use crate::components::cell::Cell;

/// Green is for a group that is seen to do its work, whatever Kafka calls its state.
pub fn tone(status: Status) -> &'static str {
    match status {
        Status::KeepingUp | Status::CatchingUp => "good",
        Status::Blocked | Status::Behind | Status::FallingBehind | Status::Rebalancing => "warn",
        _ if status.is_alarm() => "bad",
        _ => "",
    }
}

/// It sorts worst first.
pub fn badge(status: Status) -> Cell {
    Cell::badge(status.label(), tone(status)).order(status as i64)
}

/// A lower bound on the age of an unread record. It is exported as a number.
pub fn at_least(behind_ms: i64) -> Cell {
    if behind_ms < 1000 {
        return Cell::none();
    }
    let mut cell = Cell::duration(behind_ms).title("The oldest unread record is at least this old");
    cell.text.insert_str(0, "≥ ");
    cell
}
