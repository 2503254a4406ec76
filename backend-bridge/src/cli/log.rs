//! The log of a command that keeps running. It goes to the standard error.

use clap::{Args, ValueEnum};

#[derive(Args)]
pub struct Log {
    /// How to write the log
    #[arg(long, value_name = "FORMAT", default_value = "text")]
    log_format: Format,
}

#[derive(Clone, Copy, ValueEnum)]
enum Format {
    Text,
    /// One object on each line
    Json,
}

/// For a command that ends by itself: warnings alone, with no time.
pub fn start_brief() {
    let log = tracing_subscriber::fmt().with_writer(std::io::stderr).with_target(false).log_internal_errors(false);
    log.without_time().with_max_level(tracing::Level::WARN).init();
}

impl Log {
    pub fn start(&self) {
        // Otherwise a closed standard error would be a panic.
        let log = tracing_subscriber::fmt().with_writer(std::io::stderr).with_target(false).log_internal_errors(false);
        match self.log_format {
            Format::Text => log.init(),
            Format::Json => log.json().flatten_event(true).init(),
        }
    }
}
