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
        Cause, Recorded, codec,
        commit::row,
        fold::check_sequence,
        log::{envelope::Envelope, expiry::expired_by, sweep::tombstone},
        projections::{keys::Table, rebuild::Offline},
    },
};

/// Above the largest event, however JSON escapes it.
const MAX_LINE: u64 = 512 << 20;

/// The text of an export or a backup.
pub struct ExportFile {
    pub path: PathBuf,
    /// In bytes, for showing progress.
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
    /// Whether it had its last line, which vouches for the others.
    pub sealed: bool,
    /// Of the log that it was made from.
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
    /// Of the lines before the one in hand.
    before: Sha256,
}

impl<R: BufRead> Lines<R> {
    /// Blank lines, line ends and a byte order mark count for nothing.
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
        let (sum, before) = Default::default();
        let mut lines = Lines { reader, number: 0, bytes: 0, sum, before };
        let read = self.read(&mut lines, |done| progress(Progress { done, total: 2 * size.max(done) }));
        let imported =
            read.with_context(|| format!("Cannot use line {} of {}", lines.number, path.display()))?;

        let mut done = imported.events;
        for &stream in &imported.streams {
            let mut advance = |events| {
                done += events;
                progress(Progress { done, total: 2 * imported.events });
            };
            with_machine!(stream.kind, M => self.remake::<M>(stream, &mut advance)?);
        }
        self.flush()?;
        Ok(imported)
    }

    fn read(&mut self, lines: &mut Lines<impl BufRead>, mut progress: impl FnMut(u64)) -> Result<Imported> {
        let first =
            lines.next().context("it is not from `daymark log export` or `log backup`")?.unwrap_or_default();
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
        while let Some(mut line) = lines.next()? {
            ensure!(!sealed, "it comes after the line that ends the file");
            if let Some(end) = line.get_mut("end") {
                let end = End::deserialize(end.take())?;
                ensure!(
                    (end.events, end.sha256) == (events, lines.before.clone().finish()),
                    "its checksum shows that the lines above it were altered. To replay a file that was edited on purpose, remove this line"
                );
                (position, sealed, faults) = (position.max(end.position), true, end.faults);
            } else {
                let line = Line::deserialize(line)?;
                ensure!(line.event.position > position, "its position is not after the one before it");
                (position, events) = (line.event.position, events + 1);
                self.store(line, &mut heads)?;
                progress(lines.bytes);
            }
            ensure!(position < 1 << 53, "its position is larger than any that a log gives out");
        }
        self.write([row(Table::Head.key(), &position)?])?;
        self.flush()?;
        let mut streams: Vec<_> = heads.into_keys().collect();
        streams.sort();
        Ok(Imported { header, events, streams, sealed, faults })
    }

    fn store(&mut self, Line { event, digest }: Line, heads: &mut HashMap<StreamId, Revision>) -> Result<()> {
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
        ensure!(revision <= position, "its revision is larger than its position");
        check_sequence(&recorded, heads.insert(stream, revision).unwrap_or(0), erases)?;
        for (expired, _) in expired_by(stream, &recorded.payload)? {
            if let Some(head) = heads.remove(&expired) {
                self.discard(expired, head)?;
            }
        }

        let payload = self.blobs.stow(stream, recorded.payload)?;
        let mut rows = Envelope { position, stream, revision, time, cause, payload }.to_rows()?.to_vec();
        if erases {
            rows.extend(tombstone(stream, revision - 1)?);
        }
        Ok(self.write(rows)?)
    }

    /// Removes what the file has of a stream that expired while it was being written.
    fn discard(&mut self, stream: StreamId, head: Revision) -> Result<()> {
        let mut rows = tombstone(stream, head)?.to_vec();
        while !rows.is_empty() {
            self.write(rows)?;
            self.flush()?;
            rows = self.view()?.sweep()?;
        }
        Ok(())
    }
}

#[test]
fn a_line_is_under_512_mebibytes() {
    // One that is short enough gets as far as the parser.
    for (bytes, complaint) in [((512 << 20) - 1, "not JSON"), (512 << 20, "512 MiB")] {
        let reader = BufReader::with_capacity(1 << 20, File::open("/dev/zero").unwrap().take(bytes));
        let (sum, before) = Default::default();
        let refusal = Lines { reader, number: 0, bytes: 0, sum, before }.next().unwrap_err();
        assert!(refusal.to_string().contains(complaint), "{refusal}");
    }
}
