//! How a key or a value comes by its bytes.

use kwire_shared::{
    client::Error,
    records::{
        Data,
        schema::{Question, Reply},
        work::{Answer, Task},
    },
};

use crate::platform::worker::Worker;

pub enum Encoding {
    Known(Option<Data>),
    /// `framing` is what a header has of the original's schema, and stays there.
    Edited {
        task: Box<Task>,
        original: Data,
        framing: Vec<u8>,
    },
    /// With a schema that was picked from the registry.
    Picked(Question),
}

/// What goes into the record.
pub struct Encoded {
    pub data: Option<Data>,
    /// For a schema that was picked, what its header has to be. Within, `None` says that there must be none.
    pub header: Option<Option<Data>>,
}

impl Encoding {
    pub async fn bytes(self, worker: &Worker) -> Result<Encoded, Error> {
        let (data, header) = match self {
            Self::Known(data) => (data, None),
            Self::Edited { task, original, framing } => {
                let Answer::Encoded(data) = worker.ask(&task, &[&framing, &original.0[..]].concat()).await? else {
                    return Err(Error::Missing);
                };
                (Some(data.0.strip_prefix(&framing[..]).ok_or(Error::Missing)?.into()), None)
            }
            Self::Picked(question) => {
                let Reply::Encoded { bytes, header } = worker.question(&question).await? else {
                    return Err(Error::Missing);
                };
                (Some(bytes), Some(header))
            }
        };
        Ok(Encoded { data, header })
    }
}
