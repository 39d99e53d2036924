//! Reads HTTP/1.1 messages from a blocking stream, for the relay.

use std::io::{self, BufRead, ErrorKind, Read};

const MAX_HEAD: u64 = 32 << 10;
const MAX_HEADERS: usize = 96;
const MAX_CHUNK_LINE: u64 = 256;

/// The first line and the headers of a request or a response.
pub struct Head {
    pub raw: Vec<u8>,
    pub first_line: String,
    /// The names are in lower case.
    pub headers: Vec<(String, String)>,
}

impl Head {
    pub fn read(source: &mut impl BufRead) -> io::Result<Self> {
        let mut source = source.take(MAX_HEAD);
        let mut raw = read_line(&mut source)?;
        let first_line = String::from_utf8_lossy(&raw).trim_end().to_owned();
        let start = raw.len();
        while !raw.ends_with(b"\r\n\r\n") {
            raw.extend(read_line(&mut source)?);
        }
        let mut parsed = [httparse::EMPTY_HEADER; MAX_HEADERS];
        let Ok(httparse::Status::Complete((_, parsed))) = httparse::parse_headers(&raw[start..], &mut parsed)
        else {
            return Err(ErrorKind::InvalidData.into());
        };
        let header = |it: &httparse::Header| {
            (it.name.to_ascii_lowercase(), String::from_utf8_lossy(it.value).into_owned())
        };
        let headers = parsed.iter().map(header).collect();
        Ok(Self { raw, first_line, headers })
    }

    pub fn get(&self, name: &str) -> Option<&str> {
        self.headers.iter().find(|(its, _)| its == name).map(|(_, value)| value.as_str())
    }

    pub fn is_chunked(&self) -> bool {
        self.get("transfer-encoding").is_some_and(|coding| coding.eq_ignore_ascii_case("chunked"))
    }

    /// Reads the body that follows this head. Fails with `FileTooLarge` if it is over `limit` bytes.
    pub fn read_body(&self, source: &mut impl BufRead, limit: u64) -> io::Result<Vec<u8>> {
        if !self.is_chunked() {
            let length = self.get("content-length").map_or(Ok(0), str::parse);
            return read_exactly(source, length.map_err(|_| ErrorKind::InvalidData)?, limit);
        }
        let mut body = Vec::new();
        while let chunk @ [_, ..] = &read_chunk(source, limit - body.len() as u64)?[..] {
            body.extend_from_slice(chunk);
        }
        Ok(body)
    }
}

/// Reads one chunk of a chunked body. The last one is empty.
pub fn read_chunk(source: &mut impl BufRead, limit: u64) -> io::Result<Vec<u8>> {
    let line = read_line(&mut source.by_ref().take(MAX_CHUNK_LINE))?;
    let Ok(httparse::Status::Complete((_, length))) = httparse::parse_chunk_size(&line) else {
        return Err(ErrorKind::InvalidData.into());
    };
    let chunk = read_exactly(source, length, limit)?;
    read_line(&mut source.by_ref().take(MAX_CHUNK_LINE))?;
    Ok(chunk)
}

pub fn write_chunk(to: &mut Vec<u8>, chunk: &[u8]) {
    to.extend(format!("{:x}\r\n", chunk.len()).bytes());
    to.extend(chunk);
    to.extend(b"\r\n");
}

fn read_line(source: &mut impl BufRead) -> io::Result<Vec<u8>> {
    let mut line = Vec::new();
    source.read_until(b'\n', &mut line)?;
    if line.ends_with(b"\n") { Ok(line) } else { Err(ErrorKind::UnexpectedEof.into()) }
}

fn read_exactly(source: &mut impl BufRead, length: u64, limit: u64) -> io::Result<Vec<u8>> {
    if length > limit {
        return Err(ErrorKind::FileTooLarge.into());
    }
    let mut bytes = Vec::new();
    source.take(length).read_to_end(&mut bytes)?;
    if bytes.len() as u64 == length { Ok(bytes) } else { Err(ErrorKind::UnexpectedEof.into()) }
}
