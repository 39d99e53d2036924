//! The binary at the limits of `docs/limits.md`, and one past them.

mod agents;
mod conversations;
mod host;
mod hub;
mod ssh;
mod tools;
mod workspaces;

use serde_json::Value;

/// The JSON of an object, with spaces that bring it to a size.
fn padded(object: Value, bytes: usize) -> String {
    let json = object.to_string();
    format!("{{{}{}", " ".repeat(bytes - json.len()), &json[1..])
}
