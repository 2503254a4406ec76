//! The console's pages. They call `kwire-shared` and draw its answers, and hold no protocol knowledge.

mod browser;
mod cluster;
mod components;
mod history;
mod pages;
mod query;
mod router;
mod sampler;
mod session;
mod shell;
mod storage;
mod transport;
mod worker;

fn main() {
    console_error_panic_hook::set_once();
    leptos::mount::mount_to_body(shell::App);
}
