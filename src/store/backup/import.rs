//! Fills a new log from an exported file.

use std::{
    collections::HashMap,
    fs::File,
    io::{BufRead, BufReader, Read},
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, bail, ensure};
use serde::Deserialize;
use serde_json::{Value, json};

use super::export::{End, Header, Line, VERSION};
use crate::{
    events::{Machine, Revision, Sha256, StreamId, with_machine},
    protocol::log::{Fault, LoggedEvent, Progress},
    store::{
        Cause, Error, Offline, Recorded, codec,
        log::{disk, expiry::expired_by, name::Name, pack::Loader},
    },
};

/// Positions and revisions stay below this, so that JavaScript holds them exactly.
const MAX_NUMBER: u64 = 1 << 53;
/// More than the largest event takes, however JSON escapes it.
const MAX_LINE: u64 = 512 << 20;

/// The text of an export or a backup.
pub struct ExportFile {
    pub path: PathBuf,
    /// The size in bytes, for showing progress.
    pub size: u64,
    pub reader: Box<dyn BufRead>,
}

impl ExportFile {
    pub fn open(path: &Path) -> Result<Self> {
        let file = File::open(path).with_context(|| format!("Cannot read {}", path.display()))?;
        Ok(Self { path: path.into(), size: file.metadata()?.len(), reader: Box::new(BufReader::new(file)) })
    }
}

pub struct Imported {
    pub header: Header,
    pub events: u64,
    pub streams: Vec<StreamId>,
    /// Whether the file had its last line, with the checksum of the others.
    pub sealed: bool,
    /// The faults of the log that the file was made from.
    pub faults: Vec<Fault>,
}

impl Imported {
    /// Why the file may hold less than its log did.
    pub fn flaw(&self) -> Option<String> {
        match self.faults.first() {
            _ if !self.sealed => Some("The file lacks its last line, so it was cut short or edited.".into()),
            Some(fault) => Some(format!(
                "The file is of a damaged log, and lacks what could not be read: {}.",
                fault.message
            )),
            None => None,
        }
    }
}

struct Lines<R> {
    reader: R,
    number: u64,
    bytes: u64,
    sum: Sha256,
    /// The digest of the lines before the current one.
    before: Sha256,
}

impl<R: BufRead> Lines<R> {
    fn new(reader: R) -> Self {
        Self { reader, number: 0, bytes: 0, sum: Sha256::default(), before: Sha256::default() }
    }

    /// Skips blank lines, and ignores line ends and a byte order mark.
    fn next(&mut self) -> Result<Option<Value>> {
        loop {
            let mut line = String::new();
            self.number += 1;
            let read = self.reader.by_ref().take(MAX_LINE).read_line(&mut line)? as u64;
            ensure!(read < MAX_LINE, "it is over the limit of 512 MiB");
            self.bytes += read;
            match line.trim_start_matches('\u{feff}').trim() {
                _ if read == 0 => return Ok(None),
                "" => {}
                line => {
                    self.before = self.sum.clone();
                    self.sum.update(line.as_bytes());
                    return Ok(Some(
                        serde_json::from_str(line)
                            .context("it is not JSON, so the file is damaged or cut short")?,
                    ));
                }
            }
        }
    }
}

impl Offline {
    pub fn import(&mut self, file: ExportFile, mut progress: impl FnMut(Progress)) -> Result<Imported> {
        let ExportFile { path, size, reader } = file;
        let log = &self.shared.files.log;
        ensure!(self.view().position()? == 0, "Only an empty log can be filled from a file.");
        Name::list(log)?.iter().try_for_each(|name| disk::remove(&name.path(log)))?;

        // Reading the file is the first half of the progress, and indexing it the second.
        let mut lines = Lines::new(reader);
        let read =
            lines.load(Loader::new(log), |done| progress(Progress { done, total: 2 * size.max(done) }));
        let imported =
            read.with_context(|| format!("Cannot use line {} of {}", lines.number, path.display()))?;
        let mut indexing =
            |Progress { done, total }| progress(Progress { done: total + done, total: 2 * total });
        self.shared.recover(true, &mut indexing)?;
        Ok(imported)
    }
}

impl<R: BufRead> Lines<R> {
    /// Writes the file's events into packs. `progress` gets the bytes that have been read.
    fn load(&mut self, mut loader: Loader, mut progress: impl FnMut(u64)) -> Result<Imported> {
        let first =
            self.next().context("it is not from `daymark log export` or `log backup`")?.unwrap_or_default();
        let header = match first["daymark_log"].as_u64() {
            Some(VERSION) => Header::deserialize(first)?,
            Some(other) => {
                bail!("it has format {other}, which this version of Daymark cannot read. Upgrade Daymark")
            }
            None => bail!("it is not the first line of a file from `daymark log export` or `log backup`"),
        };
        let mut heads = HashMap::new();
        let mut position = 0;
        let mut events = 0;
        let mut sealed = false;
        let mut faults = Vec::new();
        while let Some(mut line) = self.next()? {
            ensure!(!sealed, "it comes after the line that ends the file");
            if let Some(end) = line.get_mut("end") {
                let end = End::deserialize(end.take())?;
                ensure!(
                    (end.events, end.sha256) == (events, self.before.clone().finish()),
                    "its checksum shows that the lines above it were altered. To replay a file that was edited on purpose, remove this line"
                );
                position = position.max(end.position);
                sealed = true;
                faults = end.faults;
            } else {
                let line = Line::deserialize(line)?;
                ensure!(line.event.position > position, "its position is not after the one before it");
                position = line.event.position;
                events += 1;
                loader.push(parse(line, &mut heads)?)?;
                progress(self.bytes);
            }
            ensure!(position < MAX_NUMBER, "its position is larger than any that a log gives out");
        }
        loader.flush(position)?;
        let mut streams: Vec<_> = heads.into_keys().collect();
        streams.sort();
        Ok(Imported { header, events, streams, sealed, faults })
    }
}

/// Checks that a line follows the one before it in its stream. `heads` has each stream's last revision so
/// far.
fn parse(Line { event, digest, lost }: Line, heads: &mut HashMap<StreamId, Revision>) -> Result<Recorded> {
    let LoggedEvent { position, stream, revision, time, command, origin, device, relayed, r#type, data } =
        event;
    let stream = stream.parse::<StreamId>()?;
    let unit = data.as_object().is_some_and(|fields| fields.is_empty());
    let event = if unit { r#type.into() } else { json!({r#type: data}) };
    let (payload, erases) = with_machine!(stream.kind, M => {
        let event = <M as Machine>::Event::deserialize(event)?;
        (codec::encode(&event)?, M::erases(&event))
    });
    let cause =
        Cause { device, command: command.map(|id| (id, digest.unwrap_or_default())), origin, relayed };
    let recorded = Recorded { position, stream, revision, time, cause, payload };
    ensure!(position < MAX_NUMBER, "its position is larger than any that a log gives out");
    ensure!(revision < MAX_NUMBER, "its revision is larger than any that a log gives out");
    let last = heads.insert(stream, revision).unwrap_or(0);
    recorded.check_follows(last)?;
    if !erases && revision - last - 1 != lost.unwrap_or(0) {
        return Err(Error::missing(stream, last + 1).into());
    }
    // A stream may have expired while the file was being written.
    for (expired, _) in expired_by(stream, &recorded.payload)? {
        heads.remove(&expired);
    }
    Ok(recorded)
}

#[test]
fn a_line_is_under_512_mebibytes() {
    // A line that is short enough gets as far as the parser.
    for (bytes, complaint) in [((512 << 20) - 1, "not JSON"), (512 << 20, "512 MiB")] {
        let reader = BufReader::with_capacity(1 << 20, File::open("/dev/zero").unwrap().take(bytes));
        let refusal = Lines::new(reader).next().unwrap_err();
        assert!(refusal.to_string().contains(complaint), "{refusal}");
    }
}
