//! Parses one line of an agent's output as a message, ignoring any text that plugins printed around it.

use serde::Deserialize;
use serde_json::{Value, value::RawValue};

use super::schema::{Notification, RpcError, Update};

/// The most positions in one line at which to try parsing a message.
const MAX_STARTS: usize = 16;

pub enum Incoming {
    Update(Box<Update>),
    Response {
        id: u64,
        result: Result<Box<RawValue>, RpcError>,
    },
    /// A request, or a notification if `id` is `None`.
    Request {
        id: Option<Value>,
        method: String,
        params: Box<RawValue>,
    },
    Garbage(String),
}

#[derive(Deserialize)]
struct Line {
    jsonrpc: Option<String>,
    id: Option<Value>,
    method: Option<String>,
    params: Option<Box<RawValue>>,
    result: Option<Box<RawValue>>,
    error: Option<RpcError>,
}

pub fn parse_line(line: &str) -> Option<Incoming> {
    let Line { id, method, params, result, error, .. } =
        serde_json::from_str(line).ok().or_else(|| embedded(line))?;
    let or_null = |raw: Option<Box<RawValue>>| raw.unwrap_or_else(|| RawValue::NULL.to_owned());
    Some(match method {
        Some(method) if method == "session/update" => match serde_json::from_str(params?.get()) {
            Ok(Notification { session_id, update }) => {
                Incoming::Update(Update { source: session_id, ..update }.into())
            }
            // A kind from a newer ACP may give a known field another shape. It is skipped like any
            // unknown kind.
            Err(_) => Incoming::Update(Box::default()),
        },
        Some(method) => Incoming::Request { id, method, params: or_null(params) },
        None => {
            Incoming::Response { id: id?.as_u64()?, result: error.map_or_else(|| Ok(or_null(result)), Err) }
        }
    })
}

/// Finds a message that shares its line with other output, such as a terminal title sequence.
fn embedded(line: &str) -> Option<Line> {
    line.match_indices("{\"").take(MAX_STARTS).find_map(|(start, _)| {
        let mut values = serde_json::Deserializer::from_str(&line[start..]).into_iter::<Line>();
        let message = values.next()?.ok()?;
        let rest = &line[start + values.byte_offset()..];
        (message.jsonrpc.is_some() && printable(rest).is_empty()).then_some(message)
    })
}

/// The text without its escape sequences.
pub fn printable(text: &str) -> String {
    strip_ansi_escapes::strip_str(text).trim().into()
}
