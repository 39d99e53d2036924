//! Frames, the checksummed unit of the journal, the packs and the mirror. A frame holds one block: a run of
//! consecutive events of one stream.

use serde::{Deserialize, Serialize};

use crate::{
    events::{Revision, StreamId},
    store::{Error, Result, codec},
};

/// Starts each frame, so that a reader finds the next one after damage. It is not valid UTF-8.
const MAGIC: &[u8; 4] = b"\xffDM\xf2";

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Header {
    pub stream: StreamId,
    pub first_revision: Revision,
    pub count: u64,
    pub first_position: u64,
    pub last_position: u64,
    /// In the journal, the first and last position of the write that the frame was part of.
    pub group: (u64, u64),
    pub compressed: bool,
    /// The length of the body once it is decompressed.
    pub raw_length: u32,
    pub length: u32,
    /// The CRC-32 of the body as it is stored.
    pub checksum: u32,
}

pub struct Frame {
    pub header: Header,
    pub body: Vec<u8>,
}

/// A frame's header, and the offset of its body in a file.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Located {
    pub header: Header,
    pub offset: u64,
}

/// The intact frames of a file.
pub struct Found {
    pub frames: Vec<Located>,
    /// Where the last of them ends.
    pub end: usize,
    /// Whether any bytes before `end` belong to no intact frame.
    pub has_holes: bool,
}

impl Header {
    pub fn last_revision(&self) -> Revision {
        self.first_revision + self.count - 1
    }
}

impl Located {
    /// The body, from the bytes of the whole file in which [`scan`] found the frame.
    pub fn body<'a>(&self, file: &'a [u8]) -> &'a [u8] {
        &file[self.offset as usize..][..self.header.length as usize]
    }
}

/// Appends a frame to `out`.
pub fn write(out: &mut Vec<u8>, header: Header, body: &[u8], salt: u32) -> Result<Located> {
    let encoded = codec::encode(&header)?;
    out.extend(MAGIC);
    out.push(encoded.len() as u8);
    out.extend(&encoded);
    out.extend(header_checksum(&encoded, salt));
    let offset = out.len() as u64;
    out.extend(body);
    Ok(Located { header, offset })
}

/// Finds every intact frame in the bytes of a file.
pub fn scan(file: &[u8], salt: u32) -> Result<Found> {
    let mut found = Found { frames: Vec::new(), end: 0, has_holes: false };
    let magic = memchr::memmem::Finder::new(MAGIC);
    let mut next = 0;
    while let Some(skipped) = magic.find(&file[next..]) {
        let start = next + skipped;
        next = start + 1;
        if let Some(frame) = parse(file, start, salt)? {
            next = frame.offset as usize + frame.header.length as usize;
            found.has_holes |= start != found.end;
            found.end = next;
            found.frames.push(frame);
        }
    }
    Ok(found)
}

fn parse(file: &[u8], start: usize, salt: u32) -> Result<Option<Located>> {
    let split = || {
        let (&length, rest) = file[start + MAGIC.len()..].split_first()?;
        let (encoded, rest) = rest.split_at_checked(length.into())?;
        let (checksum, rest) = rest.split_first_chunk()?;
        (length > 0 && *checksum == header_checksum(encoded, salt)).then_some((encoded, rest))
    };
    let Some((encoded, rest)) = split() else { return Ok(None) };
    // An intact header that does not decode is no damage. It names a kind of stream from a later version.
    let header: Header =
        codec::decode(encoded).map_err(|_| Error::UnknownFormat("2, with later additions".into()))?;
    let body = rest.get(..header.length as usize);
    let is_intact = body.is_some_and(|body| crc32fast::hash(body) == header.checksum);
    Ok(is_intact.then_some(Located { header, offset: (file.len() - rest.len()) as u64 }))
}

/// Each file has its own salt, so that a frame inside an attachment is not taken for one of the file's.
fn header_checksum(encoded: &[u8], salt: u32) -> [u8; 4] {
    let mut hasher = crc32fast::Hasher::new_with_initial(salt);
    hasher.update(encoded);
    hasher.finalize().to_be_bytes()
}
