//! Where a host keeps the history.

/// One text, which is all of a cluster's history for one person.
pub trait Storage {
    /// `None` if nothing has been written yet.
    fn read(&self) -> Option<String>;

    /// Replaces the text.
    fn write(&self, text: &str) -> Result<(), StorageError>;

    /// Is called whenever the runner's entries may have changed, stored or not, for a host that shows them.
    fn changed(&self) {}
}

/// Why an entry of the history could not be kept.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum StorageError {
    /// The host's own reason, such as a lack of room.
    #[error("{0}")]
    Refused(String),
    /// What is there is left as it is.
    #[error("the stored history cannot be read: {0}")]
    Unreadable(String),
}
