//! `kwire decode` and `kwire encode`.

use std::{
    io::{self, BufWriter, Write},
    path::{Path, PathBuf},
};

use clap::Args;
use kwire_shared::{
    lab::{self, Opened, framing},
    text,
    units::plural,
    wire::{self, Form, Kind},
};

use super::{Finished, Stop, explain::explain, printer::Printer, values};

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
    /// Read a capture or a session for its faults, and give latency by API. The status is 1 if there is a finding
    #[arg(long, conflicts_with_all = ["request", "response"])]
    explain: bool,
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
        let mut printer = Printer::new(BufWriter::with_capacity(1 << 16, io::stdout().lock()), self.json);
        match lab::open(&read(&self.file)?).map_err(Stop::Data)? {
            Opened::Session(_) if self.request || self.response.is_some() => {
                return Err(Stop::Usage(
                    "a capture or a session says what each frame is: leave out --request and --response".into(),
                ));
            }
            Opened::Session(session) if self.explain => return explain(session, self.json),
            Opened::Bytes(bytes) if self.explain => {
                let lone = || Stop::Usage("--explain needs a conversation: give a capture or a session".into());
                return explain(framing::conversation(&bytes).ok_or_else(lone)?, self.json);
            }
            Opened::Session(session) => printer.session(&session)?,
            Opened::Bytes(bytes) => self.frames(&bytes, &mut printer)?,
        }
        if printer.finish()?.is_empty() { Ok(()) } else { Err(Stop::Findings) }
    }

    fn frames(&self, bytes: &[u8], printer: &mut Printer<impl Write>) -> Finished {
        let carried = framing::within_packet(bytes);
        let bytes = carried.unwrap_or(bytes);
        let is_one = framing::frame(bytes, self.response).is_ok_and(|(frame, kind)| wire::check(&frame, kind).is_ok());
        for bytes in framing::several(bytes).filter(|_| !is_one).unwrap_or_else(|| vec![bytes]) {
            let response = match self.response {
                None if !self.request && !framing::is_request(bytes) => Some(only_fit(bytes)?),
                given => given,
            };
            let (frame, kind) = framing::frame(bytes, response).map_err(|fault| Stop::Data(fault.to_string()))?;
            let heading = match framing::missing(&frame) {
                _ if frame.len() > bytes.len() => ", with the length prefix that it lacked".into(),
                Some(missing) => format!(", cut short by {}", plural(missing, "byte")),
                None if carried.is_some() => ", from inside a packet".into(),
                None => String::new(),
            };
            printer.frame(frame, kind, &heading)?;
        }
        Ok(())
    }
}

/// Frames as the command prints them, for a reader who has only so much room.
pub struct Told {
    pub text: String,
    pub faults: Vec<String>,
    pub is_cut: bool,
}

pub fn tell(input: &[u8], response: Option<Kind>, max_bytes: usize) -> Result<Told, Stop> {
    let Opened::Bytes(bytes) = lab::open(input).map_err(Stop::Data)? else {
        return Err(Stop::Usage("this is a whole conversation: give one frame".into()));
    };
    let mut out = io::Cursor::new(vec![0; max_bytes].into_boxed_slice());
    let mut printer = Printer::new(&mut out, false);
    let printed = Decode { request: false, response, json: false, explain: false, file: PathBuf::new() }
        .frames(&bytes, &mut printer);
    let (faults, length) = (printer.finish()?, out.position() as usize);
    let is_cut = length == max_bytes;
    printed.or_else(|stop| if is_cut { Ok(()) } else { Err(stop) })?;
    Ok(Told { text: String::from_utf8_lossy(&out.get_ref()[..length]).into(), faults, is_cut })
}

fn only_fit(bytes: &[u8]) -> Result<Kind, Stop> {
    let names =
        |kinds: &[Kind]| Vec::from_iter(kinds.iter().map(|it| format!("{}:{}", it.api.name, it.version))).join(", ");
    let beginning = framing::responses_that_begin(bytes);
    match framing::responses_that_fit(bytes).as_slice() {
        [only] => Ok(*only),
        [] if let (Some(missing), [_, ..]) = (framing::missing(bytes), &beginning[..]) => Err(Stop::Data(format!(
            "the frame is cut short: {} missing. Give --response with one that reads all that is there: {}",
            plural(missing, "byte"),
            names(&beginning)
        ))),
        [] => Err(Stop::Data(
            "this is no request, and no response fits it exactly. Give --request or --response API:VERSION to see where it fails".into(),
        )),
        several => Err(Stop::Usage(format!(
            "a response does not say what it is. Give --response with one that fits: {}",
            names(several)
        ))),
    }
}

impl Encode {
    pub fn run(self) -> Finished {
        let text = text::read(&read(&self.file)?).map_err(|error| Stop::Data(error.to_string()))?;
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
    let bytes = values::bytes_of(path, MAX_FILE_BYTES).map_err(|error| values::unreadable(path, &error))?;
    bytes.ok_or_else(|| {
        Stop::Data(format!("{} is over the limit of 1 GiB. A capture can be split with editcap -c", path.display()))
    })
}
