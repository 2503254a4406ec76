//! Commands for Apache Kafka's tools and for curl, quoted for a shell.

use std::fmt;

use crate::client::HttpRequest;

/// A line for a POSIX shell that runs one of Apache Kafka's tools.
pub(super) struct Command(String);

impl Command {
    pub fn new(tool: &str) -> Self {
        Self(format!("{tool}.sh --bootstrap-server \"$BOOTSTRAP\""))
    }

    /// For a tool that takes its verb before the address.
    pub fn with_verb(tool: &str, verb: &str) -> Self {
        Self(format!("{tool}.sh {verb} --bootstrap-server \"$BOOTSTRAP\""))
    }

    pub fn word(self, word: &str) -> Self {
        Self(format!("{} {word}", self.0))
    }

    pub fn flag(self, name: &str) -> Self {
        Self(format!("{} --{name}", self.0))
    }

    pub fn option(self, name: &str, value: impl ToString) -> Self {
        let value = value.to_string();
        // Apart from its name, a value that begins with a dash would be read as another option.
        let separator = if value.starts_with('-') { '=' } else { ' ' };
        Self(format!("{} --{name}{separator}{}", self.0, quoted(&value)))
    }

    /// `kafka-topics` reads the name of an existing topic as a regular expression.
    pub fn exactly_topic(self, name: &str) -> Self {
        self.option("topic", name.replace('.', "\\."))
    }

    pub fn reading(self, file: &str, contents: &str) -> Self {
        Self(format!("printf %s {} >{file} &&\n{}", quoted(contents), self.0))
    }
}

impl fmt::Display for Command {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

/// `base` names the variable that holds the service's URL.
pub(super) fn curl(HttpRequest { method, path, body, .. }: &HttpRequest, base: &str, content_type: &str) -> String {
    let data = |json: &serde_json::Value| {
        format!(" -H 'Content-Type: {content_type}' --data-raw {}", quoted(&json.to_string()))
    };
    let body = body.as_ref().map(data).unwrap_or_default();
    format!("curl --fail-with-body -X {}{body} \"${base}\"/{}", method.name(), quoted(path))
}

pub(super) fn lines(commands: impl IntoIterator<Item = impl ToString>) -> String {
    Vec::from_iter(commands.into_iter().map(|command| command.to_string())).join("\n")
}

pub(super) fn quoted(text: &str) -> String {
    // No shell can pass a NUL on, and it is all that `shlex` refuses.
    shlex::try_quote(&text.replace('\0', "\u{fffd}")).unwrap_or_default().into_owned()
}
