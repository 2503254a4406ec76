use std::{
    fs::File,
    io::{self, BufWriter, Read, Write},
    path::{Path, PathBuf},
};

use bytes::Bytes;
use clap::Args;
use kwire_shared::{
    lab::{self, Opened, Session, explain, framing, names, nested},
    schema::Api,
    text, units,
    wire::{self, Encoding, Form, Kind, NodeId, Tree},
};
use serde_json::json;

use super::{Finished, Stop, note};

const MAX_FILE_BYTES: u64 = 1 << 30;

#[derive(Args)]
pub struct Decode {
    /// The bytes are a request
    #[arg(long, conflicts_with = "response")]
    request: bool,
    /// The bytes are a response of this kind, as in Metadata:12
    #[arg(long, value_name = "API:VERSION", value_parser = framing::parse_response_kind)]
    response: Option<Kind>,
    /// Print the JSON form, one frame on each line
    #[arg(long)]
    json: bool,
    /// Raw bytes, hex or base64, a pcap or pcapng capture, or a saved session, of at most 1 GiB. "-" is standard input
    file: PathBuf,
}

#[derive(Args)]
pub struct Encode {
    /// One or more frames in the JSON form. "-" is standard input
    file: PathBuf,
}

impl Decode {
    pub fn run(self) -> Finished {
        let mut printer =
            Printer { out: BufWriter::with_capacity(1 << 16, io::stdout().lock()), json: self.json, faults: 0 };
        match lab::open(&read(&self.file)?).map_err(Stop::Data)? {
            Opened::Session(_) if self.request || self.response.is_some() => {
                return Err(Stop::Usage(
                    "a capture or a session says what each frame is: leave out --request and --response".into(),
                ));
            }
            Opened::Session(session) => printer.session(&session)?,
            Opened::Bytes(bytes) => self.frames(&bytes, &mut printer)?,
        }
        printer.out.flush()?;
        if printer.faults > 0 { Err(Stop::Findings) } else { Ok(()) }
    }

    fn frames(&self, bytes: &[u8], printer: &mut Printer<impl Write>) -> Finished {
        let is_one = framing::frame(bytes, self.response).is_ok_and(|(frame, kind)| wire::check(&frame, kind).is_ok());
        for bytes in framing::several(bytes).filter(|_| !is_one).unwrap_or_else(|| vec![bytes]) {
            let response = match self.response {
                None if !self.request && !framing::is_request(bytes) => Some(only_fit(bytes)?),
                given => given,
            };
            let (frame, kind) = framing::frame(bytes, response).map_err(|fault| Stop::Data(fault.to_string()))?;
            let heading = if frame.len() > bytes.len() { ", with the length prefix that it lacked" } else { "" };
            printer.frame(frame, kind, heading, "")?;
        }
        Ok(())
    }
}

fn only_fit(bytes: &[u8]) -> Result<Kind, Stop> {
    match framing::responses_that_fit(bytes).as_slice() {
        [only] => Ok(*only),
        [] => Err(Stop::Data(
            "this is no request, and no response fits it exactly. Give --request or --response API:VERSION to see where it fails".into(),
        )),
        several => {
            let kinds = Vec::from_iter(several.iter().map(|kind| format!("{}:{}", kind.api.name, kind.version)));
            Err(Stop::Usage(format!("a response does not say what it is. Give --response with one that fits: {}", kinds.join(", "))))
        }
    }
}

impl Encode {
    pub fn run(self) -> Finished {
        let text = text::decode(&read(&self.file)?);
        let mut frames = Vec::new();
        for form in serde_json::Deserializer::from_str(&text).into_iter::<Form>() {
            let form = form.map_err(|error| Stop::Data(format!("this is not a frame's JSON form: {error}")))?;
            frames.push(wire::encode(&form).map_err(|error| Stop::Data(error.to_string()))?);
        }
        if frames.is_empty() {
            return Err(Stop::Data("there is no JSON in it".into()));
        }
        Ok(frames.iter().try_for_each(|frame| writeln!(io::stdout(), "{}", hex::encode(frame)))?)
    }
}

fn read(path: &Path) -> Result<Vec<u8>, Stop> {
    let unreadable = |error: io::Error| Stop::Usage(format!("cannot read {}: {error}", path.display()));
    let within_limit = |size: u64| match size {
        ..=MAX_FILE_BYTES => Ok(()),
        _ => Err(Stop::Data(format!(
            "{} is over the limit of 1 GiB. A capture can be split with editcap -c",
            path.display()
        ))),
    };
    let (source, size): (Box<dyn Read>, u64) = match path == Path::new("-") {
        true => (Box::new(io::stdin()), 0),
        false => File::open(path)
            .and_then(|file| file.metadata().map(|it| (Box::new(file) as _, it.len())))
            .map_err(unreadable)?,
    };
    within_limit(size)?;
    let mut bytes = Vec::with_capacity(size as usize);
    within_limit(source.take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes).map_err(unreadable)? as u64)?;
    Ok(bytes)
}

struct Printer<W> {
    out: W,
    json: bool,
    faults: usize,
}

impl<W: Write> Printer<W> {
    fn session(&mut self, session: &Session) -> io::Result<()> {
        for entry in &session.entries {
            let connection = json!(entry.connection);
            let place = format!(
                "{}  {}",
                units::instant(entry.time_us / 1000).unwrap_or_default(),
                units::printable(&entry.connection)
            );
            let (request, kind) = entry.request();
            self.frame(
                request,
                kind,
                &format!("  {place}"),
                &format!(r#","connection":{connection},"timeUs":{}"#, entry.time_us),
            )?;
            if let Some((reply, kind)) = entry.reply() {
                let after =
                    entry.latency_us.map_or(String::new(), |us| format!("  after {:.3} ms", us as f64 / 1000.0));
                self.frame(
                    reply,
                    kind,
                    &after,
                    &format!(r#","connection":{connection},"latencyUs":{}"#, json!(entry.latency_us)),
                )?;
            }
        }
        session.notes.iter().for_each(|text| note(&format!("kwire: {text}")));
        Ok(())
    }

    /// `heading` and `members` add to the tree's first line and to the JSON object.
    fn frame(&mut self, frame: Bytes, kind: Kind, heading: &str, members: &str) -> io::Result<()> {
        let fault = if self.json {
            let mut line = vec![b'{'];
            let fault = wire::json::write_members(&mut line, &frame, kind).err().map(|fault| *fault);
            if let Some(fault) = &fault {
                let error = json!({"offset": fault.offset, "path": fault.path, "message": fault.problem.to_string()});
                write!(line, r#","error":{error}"#)?;
            }
            self.out.write_all(&line)?;
            writeln!(self.out, "{members}}}")?;
            fault
        } else {
            writeln!(self.out, "{kind}, {}{heading}", units::plural(frame.len(), "byte"))?;
            let mut tree = wire::dissect(frame, kind);
            nested::open_all(&mut tree);
            self.children(&tree, Tree::ROOT, kind.api, 0, true)?;
            tree.fault
        };
        fault.map_or(Ok(()), |fault| self.fault(&format!("{kind} {fault}")))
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
        self.faults += 1;
        self.out.flush()?;
        note(&format!("kwire: {message}"));
        Ok(())
    }
}
