//! `[[formats]]` in `kwire.toml`: schema files, and the topics that are read with them.

use std::{
    cell::RefCell,
    path::{Path, PathBuf},
    rc::Rc,
};

use kwire_formats::files;
use kwire_shared::records::work::Format;
use serde::Deserialize;
use toml::Spanned;

use super::{
    Globs,
    file::{Mistake, at},
    read_bytes, read_text,
};

/// In the order of the file.
#[derive(Debug, Default)]
pub struct FileFormats(Vec<Entry>);

#[derive(Debug)]
struct Entry {
    clusters: Globs,
    topics: Globs,
    /// Of the key, and of the value.
    formats: [Option<Format>; 2],
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "a table with topics, and a key or a value")]
pub(super) struct FormatsTable {
    topics: Spanned<Vec<String>>,
    clusters: Option<Spanned<Vec<String>>>,
    key: Option<Spanned<Source>>,
    value: Option<Spanned<Source>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "a table such as { avro = \"order.avsc\" }")]
struct Source {
    avro: Option<PathBuf>,
    references: Option<Vec<PathBuf>>,
    proto: Option<PathBuf>,
    import_paths: Option<Vec<PathBuf>>,
    descriptor_set: Option<PathBuf>,
    message: Option<String>,
}

impl FileFormats {
    pub(super) fn resolve(tables: Vec<FormatsTable>, folder: &Path) -> Result<Self, Mistake> {
        let entry = |table: FormatsTable| {
            if table.key.is_none() && table.value.is_none() {
                return Err(at(&table.topics)("give these topics a key or a value"));
            }
            let read = |source: Option<Spanned<Source>>| {
                source.map(|it| it.get_ref().read(folder).map_err(at(&it))).transpose()
            };
            let formats = [read(table.key)?, read(table.value)?];
            Ok(Entry { clusters: Globs::read(table.clusters)?, topics: Globs::read(Some(table.topics))?, formats })
        };
        tables.into_iter().map(entry).collect::<Result<_, _>>().map(Self)
    }

    /// For the key and for the value, the first that is given for this topic.
    pub fn of(&self, cluster: &str, topic: &str) -> [Format; 2] {
        let matching = || self.0.iter().filter(|it| it.clusters.admit(cluster) && it.topics.admit(topic));
        [0, 1].map(|side| matching().find_map(|it| it.formats[side].clone()).unwrap_or_default())
    }
}

impl Source {
    fn read(&self, folder: &Path) -> Result<Format, String> {
        let text = |path: &PathBuf| read_text(&folder.join(path)).map_err(|error| error.to_string());
        match self {
            Self {
                avro: Some(path),
                references,
                proto: None,
                import_paths: None,
                descriptor_set: None,
                message: None,
            } => files::avro(&text(path)?, &references.iter().flatten().map(text).collect::<Result<Vec<_>, _>>()?),
            Self { proto: Some(path), import_paths, message, avro: None, references: None, descriptor_set: None } => {
                let others = import_paths.iter().flatten().map(|it| folder.join(it));
                let folders = others.chain([folder.join(path).with_file_name("")]).collect();
                proto(path, text(path)?, folders, message.as_deref().unwrap_or(""))
            }
            Self {
                descriptor_set: Some(path),
                message: Some(message),
                avro: None,
                references: None,
                proto: None,
                import_paths: None,
            } => files::descriptor_set(&read_bytes(&folder.join(path)).map_err(|error| error.to_string())?, message),
            _ => Err("give avro (and references), or proto (and message, import_paths), or descriptor_set and message"
                .into()),
        }
    }
}

fn proto(path: &Path, text: String, folders: Vec<PathBuf>, message: &str) -> Result<Format, String> {
    let root = path.file_name().unwrap_or_default().to_string_lossy().into_owned();
    // To the compiler, an import that cannot be read is only missing.
    let unreadable = Rc::new(RefCell::new(None));
    let (own_root, own_unreadable) = (root.clone(), unreadable.clone());
    let source = move |name: &str| {
        if name == own_root {
            return Some(text.clone());
        }
        let found = folders.iter().map(|folder| folder.join(name)).find(|it| it.exists())?;
        read_text(&found).map_err(|error| own_unreadable.replace(Some(error.to_string()))).ok()
    };
    let format = files::proto(&root, source, message);
    unreadable.take().map_or(format, Err)
}
