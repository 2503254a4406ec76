//! The console. It calls `kwire-shared` and draws its answers, and holds no protocol knowledge.
//!
//! Imports run one way: `platform ← state ← components ← features ← pages ← shell`.

mod components;
mod features;
mod pages;
mod platform;
mod shell;
mod state;

fn main() {
    console_error_panic_hook::set_once();
    leptos::mount::mount_to_body(shell::App);
}
