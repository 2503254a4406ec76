//! Frames as `kwire decode` prints them.

use std::{
    io::{self, Write},
    sync::mpsc,
    thread,
};

use bytes::Bytes;
use kwire_shared::{
    lab::{Entry, Session, explain, names, nested},
    schema::Api,
    units,
    wire::{self, Encoding, Kind, NodeId, Tree},
};
use serde_json::json;

use super::note;

/// About this many bytes of frames are one thread's turn.
const TURN_BYTES: usize = 128 << 10;

const KEPT_FAULTS: usize = 10;

pub struct Printer<W> {
    out: W,
    json: bool,
    /// The first of them.
    faults: Vec<String>,
}

/// Frames in the JSON form, one on each line, and what was wrong with them.
#[derive(Default)]
struct Lines {
    text: Vec<u8>,
    faults: Vec<String>,
}

impl Lines {
    fn of(entries: &[Entry]) -> Self {
        let mut lines = Self { text: Vec::with_capacity(8 * TURN_BYTES), faults: Vec::new() };
        for entry in entries {
            let (connection, (request, kind)) = (json!(entry.connection), entry.request());
            lines.add(&request, kind, &format!(r#","connection":{connection},"timeUs":{}"#, entry.time_us));
            if let Some((reply, kind)) = entry.reply() {
                lines.add(
                    &reply,
                    kind,
                    &format!(r#","connection":{connection},"latencyUs":{}"#, json!(entry.latency_us)),
                );
            }
        }
        lines
    }

    fn add(&mut self, frame: &[u8], kind: Kind, members: &str) {
        self.text.push(b'{');
        if let Err(fault) = wire::json::write_members(&mut self.text, frame, kind) {
            let error = json!({"offset": fault.offset, "path": fault.path, "message": fault.problem.to_string()});
            self.text.extend(format!(r#","error":{error}"#).bytes());
            self.faults.push(format!("{kind} {fault}"));
        }
        self.text.extend(members.bytes().chain(*b"}\n"));
    }
}

impl<W: Write> Printer<W> {
    pub fn new(out: W, json: bool) -> Self {
        Self { out, json, faults: Vec::new() }
    }

    /// Gives the first faults.
    pub fn finish(mut self) -> io::Result<Vec<String>> {
        self.out.flush().map(|()| self.faults)
    }

    pub fn session(&mut self, session: &Session) -> io::Result<()> {
        match self.json {
            true => self.json_on_every_core(&session.entries)?,
            false => session.entries.iter().try_for_each(|entry| self.trees(entry))?,
        }
        session.notes.iter().for_each(|text| note(&format!("kwire: {text}")));
        Ok(())
    }

    /// `heading` adds to a tree's first line.
    pub fn frame(&mut self, frame: Bytes, kind: Kind, heading: &str) -> io::Result<()> {
        if self.json {
            let mut lines = Lines::default();
            lines.add(&frame, kind, "");
            return self.lines(lines);
        }
        writeln!(self.out, "{kind}, {}{heading}", units::plural(frame.len(), "byte"))?;
        let mut tree = wire::dissect(frame, kind);
        nested::open_all(&mut tree);
        self.children(&tree, Tree::ROOT, kind.api, 0, true)?;
        tree.fault.map_or(Ok(()), |fault| self.fault(&format!("{kind} {fault}")))
    }

    fn json_on_every_core(&mut self, entries: &[Entry]) -> io::Result<()> {
        let mut bytes = 0;
        let turns = &Vec::from_iter(entries.split_inclusive(|entry| {
            bytes = if bytes >= TURN_BYTES { 0 } else { bytes } + entry.size();
            bytes >= TURN_BYTES
        }));
        let threads = thread::available_parallelism().map_or(1, usize::from).min(8);
        thread::scope(|scope| {
            let results = Vec::from_iter((0..threads).map(|first| {
                let (sender, results) = mpsc::sync_channel(1);
                scope.spawn(move || {
                    turns.iter().skip(first).step_by(threads).all(|turn| sender.send(Lines::of(turn)).is_ok())
                });
                results
            }));
            results.iter().cycle().map_while(|results| results.recv().ok()).try_for_each(|lines| self.lines(lines))
        })
    }

    fn lines(&mut self, lines: Lines) -> io::Result<()> {
        self.out.write_all(&lines.text)?;
        lines.faults.iter().try_for_each(|fault| self.fault(fault))
    }

    fn trees(&mut self, entry: &Entry) -> io::Result<()> {
        let (time, (request, kind)) = (units::instant(entry.time_us / 1000).unwrap_or_default(), entry.request());
        self.frame(request, kind, &format!("  {time}  {}", units::printable(&entry.connection)))?;
        let after = entry.latency_us.map_or(String::new(), |us| format!("  after {:.3} ms", us as f64 / 1000.0));
        entry.reply().map_or(Ok(()), |(reply, kind)| self.frame(reply, kind, &after))
    }

    fn children(&mut self, tree: &Tree, parent: NodeId, api: &Api, indent: usize, may_inflate: bool) -> io::Result<()> {
        for id in tree.children(parent) {
            let item = tree.item(id);
            let value = match tree.children(id).next() {
                Some(_) if item.encoding == Encoding::Bytes => String::new(),
                _ => units::printable(&explain::brief(tree, id)),
            };
            let name = names::name(tree, id, api).map_or(String::new(), |name| format!(" ({name})"));
            let colon = if value.is_empty() { "" } else { ": " };
            writeln!(
                self.out,
                "{:>7} {:>6}  {:indent$}{}{colon}{value}{name}",
                item.start,
                item.span().len(),
                "",
                item.label
            )?;
            self.children(tree, id, api, indent + 2, may_inflate)?;
            // Kafka never compresses twice, and following a message set that does could go on for ever.
            match nested::codec(tree, id).filter(|_| may_inflate).and_then(|_| nested::inflate(tree, id)) {
                Some(Ok(inner)) => {
                    self.children(&inner, Tree::ROOT, api, indent + 2, false)?;
                    inner.fault.map_or(Ok(()), |fault| self.fault(&format!("{} {fault}", tree.path(id))))?;
                }
                Some(Err(problem)) => self.fault(&format!("{}: {problem}", tree.path(id)))?,
                None => {}
            }
        }
        Ok(())
    }

    fn fault(&mut self, message: &str) -> io::Result<()> {
        self.faults.extend((self.faults.len() < KEPT_FAULTS).then(|| message.to_owned()));
        self.out.flush()?;
        note(&format!("kwire: {message}"));
        Ok(())
    }
}
