//! Prints a piped command's output as the same JSON lines that `--json shell` prints for a terminal.

use std::io::{self, Write};

use base64::{Engine, prelude::BASE64_STANDARD};
use serde_json::{Value, json};
use uuid::Uuid;

use crate::protocol::command::CommandEvent;

pub struct JsonLines<W> {
    writer: W,
    /// Identifies this run in its lines. The host has no terminal with this id.
    id: Uuid,
    /// For standard output and standard error: the start of a character whose end has not arrived.
    unfinished: [Vec<u8>; 2],
}

const STREAMS: [&str; 2] = ["stdout", "stderr"];

impl<W: Write> JsonLines<W> {
    pub fn new(writer: W) -> Self {
        Self { writer, id: Uuid::new_v4(), unfinished: Default::default() }
    }

    /// Prints the bytes that followed `event`, or the last line if the command has ended.
    pub fn write(&mut self, event: &CommandEvent, bytes: &[u8]) -> io::Result<()> {
        let stream = match event {
            CommandEvent::Stdout => 0,
            CommandEvent::Stderr => 1,
            CommandEvent::Ended { code } => {
                self.flush()?;
                return self.line(json!({"id": self.id, "state": "ended", "code": code}));
            }
        };
        let mut ready = std::mem::take(&mut self.unfinished[stream]);
        ready.extend_from_slice(bytes);
        self.unfinished[stream] = ready.split_off(ready.len() - unfinished_length(&ready));
        self.output(stream, &ready)
    }

    /// Prints the characters that were never finished.
    pub fn flush(&mut self) -> io::Result<()> {
        let unfinished = std::mem::take(&mut self.unfinished);
        unfinished.iter().enumerate().try_for_each(|(stream, bytes)| self.output(stream, bytes))
    }

    fn output(&mut self, stream: usize, bytes: &[u8]) -> io::Result<()> {
        if bytes.is_empty() {
            return Ok(());
        }
        let text = String::from_utf8_lossy(bytes);
        let mut line = json!({"id": self.id, "state": "running", "stream": STREAMS[stream], "output": text});
        // A JSON string cannot hold bytes that are not UTF-8.
        if text.as_bytes() != bytes {
            line["base64"] = BASE64_STANDARD.encode(bytes).into();
        }
        self.line(line)
    }

    fn line(&mut self, value: Value) -> io::Result<()> {
        self.writer.write_all(format!("{value}\n").as_bytes())
    }
}

/// How many bytes at the end begin a UTF-8 character without finishing it.
fn unfinished_length(bytes: &[u8]) -> usize {
    let tail = bytes.utf8_chunks().last().map(|chunk| chunk.invalid()).unwrap_or_default();
    let is_unfinished = str::from_utf8(tail).is_err_and(|error| error.error_len().is_none());
    if is_unfinished { tail.len() } else { 0 }
}
