//! A frame's bytes, as hex and as letters.

use std::ops::Range;

use kwire_shared::lab::Role;
use leptos::{
    ev::{self, KeyboardEvent, MouseEvent, on},
    prelude::*,
};

use super::{Pane, Selection, lines};

const WIDTH: usize = 16;

pub fn view(pane: Pane) -> AnyView {
    let state = pane.state;
    let count = Memo::new(move |_| state.read().tree().bytes.len().div_ceil(WIDTH));
    let focus = Memo::new(move |_| Some(state.read().cursor / WIDTH));
    // The byte whose first digit has been typed.
    let half_typed = StoredValue::new(None);
    let click = move |event: MouseEvent| {
        if let Some(offset) =
            event_target::<web_sys::Element>(&event).get_attribute("data-at").and_then(|at| at.parse().ok())
        {
            half_typed.set_value(None);
            state.update(|state| state.point_at(offset));
        }
    };
    let press = move |event: KeyboardEvent| {
        if event.ctrl_key() || event.meta_key() || event.alt_key() || event.key() == "Shift" {
            return;
        }
        let (key, cursor) = (event.key(), state.read_untracked().cursor);
        let is_second = half_typed.try_update_value(Option::take).flatten() == Some(cursor);
        if let Some(offset) = moved(&key, cursor) {
            state.update(|state| state.point_at(offset));
        } else if let Some((edit, edited)) =
            pane.edit.and_then(|edit| Some((edit, edited(&state.read_untracked(), &key, is_second)?)))
        {
            half_typed.set_value((!is_second && key.len() == 1 && key != "+").then_some(cursor));
            edit.run(edited);
        } else {
            return;
        }
        event.prevent_default();
    };
    let lines = lines::view("hex", count, focus, move |range| draw(&state.read(), range));
    lines
        .attr("role", "group")
        .attr("aria-label", "Bytes")
        .add_any_attr((on(ev::click, click), on(ev::keydown, press)))
        .into_any()
}

fn draw(state: &Selection, lines: Range<usize>) -> AnyView {
    let tree = state.tree();
    let range = (lines.start * WIDTH).min(tree.bytes.len())..(lines.end * WIDTH).min(tree.bytes.len());
    let roles = state.outline.roles(range.clone());
    let selected = state.node.map_or(0..0, |node| tree.item(node).span());
    let byte = |at: usize, text: String| {
        let (role, begins) = roles[at - range.start];
        let class = match role {
            Role::Prefix => "prefix",
            Role::Value => "value",
            Role::Tag => "tag",
            Role::Unread => "unread",
        };
        let marks = [
            (begins, " begins"),
            (selected.contains(&at), " selected"),
            (at == state.cursor, " cursor"),
            (tree.fault.as_ref().is_some_and(|fault| fault.offset == at), " fault"),
        ];
        let class: String =
            [class].into_iter().chain(marks.into_iter().filter(|mark| mark.0).map(|mark| mark.1)).collect();
        view! {
            <span class=class data-at=at>
                {text}
            </span>
        }
    };
    let line = |start: usize| {
        let offsets = start..range.end.min(start + WIDTH);
        let letter = |byte: u8| if byte.is_ascii_graphic() { char::from(byte) } else { '·' };
        view! {
            <div>
                <span class="offset">{format!("{start:06x}")}</span>
                <span class="digits">
                    {offsets.clone().map(|at| byte(at, format!("{:02x}", tree.bytes[at]))).collect_view()}
                </span>
                <span class="letters" aria-hidden="true">
                    {offsets.map(|at| byte(at, letter(tree.bytes[at]).into())).collect_view()}
                </span>
            </div>
        }
    };
    range.clone().step_by(WIDTH).map(line).collect_view().into_any()
}

fn moved(key: &str, cursor: usize) -> Option<usize> {
    let by = match key {
        "ArrowLeft" => -1,
        "ArrowRight" => 1,
        "ArrowUp" => -(WIDTH as isize),
        "ArrowDown" => WIDTH as isize,
        "PageUp" => -15 * WIDTH as isize,
        "PageDown" => 15 * WIDTH as isize,
        "Home" => isize::MIN,
        "End" => isize::MAX,
        _ => return None,
    };
    Some(cursor.saturating_add_signed(by))
}

/// The bytes after a key, and where the cursor goes.
fn edited(state: &Selection, key: &str, is_second_digit: bool) -> Option<(Vec<u8>, usize)> {
    let (old, at) = (&state.tree().bytes, state.cursor);
    let byte = *old.get(at)?;
    let (replacement, next) = match key {
        "Delete" | "Backspace" if old.len() > 1 => (vec![], at),
        "Insert" | "+" => (vec![byte, 0], at + 1),
        _ => match u8::from_str_radix(key, 16).ok().filter(|_| key.len() == 1)? {
            digit if is_second_digit => (vec![byte & 0xf0 | digit], at + 1),
            digit => (vec![digit << 4 | byte & 0x0f], at),
        },
    };
    Some(([&old[..at], &replacement, &old[at + 1..]].concat(), next))
}
