//! Sends the results of a query or a feed in parts, so that a controller can resume them on a new tunnel.
//!
//! The host keeps nothing between attempts. It runs the call again, with the same checks, and skips the JSON
//! that the controller already has. A cursor holds that JSON's length and digest, so a result that has
//! changed is never joined to an older one.

use serde::Serialize;

use super::{Result, bad, failures::internal};
use crate::{
    events::Sha256,
    protocol::{
        Code, Failure,
        bulk::{PART_BYTES, ReplyPart, ResumableReply},
        link::channel::Outbound,
    },
};

pub struct Parts {
    /// The cursor that the controller gave, and its offset.
    resume: String,
    resume_at: usize,
    /// The length and the digest of the JSON so far, whether it was sent or skipped.
    offset: usize,
    digest: Sha256,
    /// There is one result, so a small one needs no cursor.
    is_single: bool,
}

impl Parts {
    pub fn new(resume: String, is_single: bool) -> Result<Self> {
        let offset = resume.split_once('-').and_then(|(offset, _)| offset.parse().ok());
        let resume_at = offset.or(resume.is_empty().then_some(0));
        let resume_at = resume_at.ok_or_else(|| bad("`resume` must be empty, or the cursor of a part."))?;
        Ok(Self { resume, resume_at, offset: 0, digest: Sha256::default(), is_single })
    }

    pub async fn send(&mut self, to: &mut Outbound, result: &(impl Serialize + Sync)) -> Result {
        let json = serde_json::value::to_raw_value(result).map_err(internal)?;
        if self.is_single && self.resume_at == 0 && json.get().len() <= PART_BYTES {
            return to.send(&ResumableReply::Ok(json)).await;
        }
        let mut rest = self.skip(json.get())?;
        while !rest.is_empty() {
            let text;
            (text, rest) = rest.split_at(rest.floor_char_boundary(PART_BYTES));
            self.advance(text.as_bytes());
            let part = ReplyPart { text: text.into(), left: rest.len() as u64, cursor: self.cursor() };
            to.send(&ResumableReply::<()>::Part(part)).await?;
        }
        Ok(())
    }

    /// Fails if the results ended before the controller's cursor.
    pub fn finish(self) -> Result {
        if self.offset < self.resume_at { Err(stale()) } else { Ok(()) }
    }

    /// Returns what the controller lacks of `json`.
    fn skip<'a>(&mut self, json: &'a str) -> Result<&'a str> {
        let known = self.resume_at.saturating_sub(self.offset).min(json.len());
        self.advance(&json.as_bytes()[..known]);
        let has_changed = known > 0 && self.offset == self.resume_at && self.cursor() != self.resume;
        json.get(known..).filter(|_| !has_changed).ok_or_else(stale)
    }

    fn advance(&mut self, json: &[u8]) {
        self.offset += json.len();
        self.digest.update(json);
    }

    fn cursor(&self) -> String {
        format!("{}-{:.32}", self.offset, self.digest.clone().finish())
    }
}

fn stale() -> Failure {
    Code::StaleCursor.because("The result changed while it was being sent. Ask for it again.")
}

#[test]
fn only_the_same_beginning_is_skipped() {
    let mut first = Parts::new(String::new(), false).unwrap();
    first.advance("one né".as_bytes());
    let resume = |results: &[&'static str]| {
        let mut parts = Parts::new(first.cursor(), false)?;
        let rest = results.iter().map(|json| parts.skip(json)).collect::<Result<String>>()?;
        parts.finish().map(|()| rest)
    };
    assert_eq!(resume(&["one ", "né and more", "!"]), Ok(" and more!".into()));
    for changed in [&["one ", "nö and more"][..], &["one ", "n€"], &["one "]] {
        assert_eq!(resume(changed), Err(stale()));
    }
    assert!(Parts::new("nonsense".into(), true).is_err());
}
