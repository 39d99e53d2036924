//! What a host and an agent's keeper say to each other. A keeper outlives an upgrade, so any change that an
//! older keeper would misread needs a new [`VERSION`].
//!
//! A host opens one connection for each [`Stream`], so that none can block another. Each begins with a
//! [`Hello`] and a [`Greeting`], as lines of JSON. A new connection replaces the last one of its stream.

use std::net::SocketAddr;

use serde::{Deserialize, Serialize};

pub const VERSION: u32 = 1;

/// The file in a keeper's folder that has the path of its socket.
pub const ADDRESS: &str = "address";
/// The file in a keeper's folder whose removal ends the keeper.
pub const LIFELINE: &str = "lifeline";
/// The file beside the keepers' folders that a running host holds a lock on.
pub const CLAIM: &str = "claim";

/// The size limit of a hello or a greeting.
pub const MAX_HANDSHAKE: usize = 16 << 10;
/// How many bytes are kept from the end of the agent's standard error, to explain a failure.
pub const STDERR_TAIL_BYTES: usize = 600;

#[derive(Serialize, Deserialize)]
pub struct Hello {
    pub version: u32,
    /// The keeper's folder as the host sees it. A host on a copy of the data folder is refused.
    pub folder: String,
    pub stream: Stream,
}

#[derive(Serialize, Deserialize)]
pub enum Stream {
    /// The keeper sends a [`Status`] whenever it changes. The host sends the offset before which it no longer
    /// needs the output, as eight big-endian bytes.
    Control { tools: SocketAddr },
    /// The host sends the agent's input, from the offset in the greeting.
    Input,
    /// The keeper sends the agent's output, and closes the connection at its end.
    Output { from: u64 },
}

#[derive(Serialize, Deserialize)]
pub struct Greeting {
    pub version: u32,
    /// The loopback port on which the keeper relays the agent's MCP calls.
    pub tools_port: u16,
    /// How many bytes of input the agent has been given.
    pub written: u64,
}

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Status {
    /// How many bytes of input the agent has been given.
    pub written: u64,
    /// The end of the agent's standard error.
    pub errors: Vec<u8>,
    pub exit: Option<u8>,
}

pub fn to_line(message: &impl Serialize) -> std::io::Result<Vec<u8>> {
    let mut line = serde_json::to_vec(message)?;
    line.push(b'\n');
    Ok(line)
}

#[test]
fn version_1_keeps_its_messages() {
    let hello = |stream| to_line(&Hello { version: VERSION, folder: "/a".into(), stream });
    let lines = [
        hello(Stream::Control { tools: ([127, 0, 0, 1], 7433).into() }),
        hello(Stream::Input),
        hello(Stream::Output { from: 3 }),
        to_line(&Greeting { version: VERSION, tools_port: 1, written: 2 }),
        to_line(&Status { written: 2, errors: b"!".into(), exit: Some(3) }),
    ];
    let expected = r#"{"version":1,"folder":"/a","stream":{"Control":{"tools":"127.0.0.1:7433"}}}
{"version":1,"folder":"/a","stream":"Input"}
{"version":1,"folder":"/a","stream":{"Output":{"from":3}}}
{"version":1,"tools_port":1,"written":2}
{"written":2,"errors":[33],"exit":3}
"#;
    assert_eq!(String::from_utf8(lines.map(Result::unwrap).concat()).unwrap(), expected);
}
