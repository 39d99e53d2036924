//! A tab as an agent gets it: text with element references, across its frames, and with secrets masked.

use std::{fmt::Write, ops::Range};

use serde::Deserialize;
use serde_json::json;
use thirtyfour::cdp::domains::page::{CaptureScreenshot, ImageFormat};

use super::{
    Browser, Result, bad, failed,
    secrets::MASK,
    tab::{Owners, Tab, World},
};

/// Frames that are read in one page.
const MAX_FRAMES: usize = 32;

#[derive(Default)]
pub struct Reading {
    pub title: String,
    pub text: String,
    /// The fields whose values were left out.
    masked: Vec<(World, String)>,
    /// A secret stands in the page outside any field.
    exposed: bool,
}

#[derive(Deserialize)]
struct Document {
    title: String,
    parts: Vec<Part>,
    last: u64,
}

#[derive(Deserialize)]
#[serde(untagged)]
enum Part {
    Text(String),
    Value {
        element: String,
        field: String,
        value: String,
        secret: bool,
    },
    Frame {
        frame: String,
    },
    /// Where a link leads, which the page does not draw.
    Link {
        link: String,
    },
}

impl Tab {
    pub fn main_world(&self) -> Result<&World> {
        self.worlds.get(&self.target).ok_or_else(|| failed("the page is not ready. Look again"))
    }

    /// The frame that has an element, and its world.
    pub async fn find(&self, element: &str) -> Result<(&String, &World)> {
        for (frame, world) in
            self.worlds.iter().filter(|(frame, _)| **frame == self.target || self.owners.contains_key(*frame))
        {
            if world.call("has", element.into()).await.unwrap_or(false) {
                return Ok((frame, world));
            }
        }
        Err(bad(format!(
            "The reference {element:.40} is stale: no such element is on this page now. Call browser_look, and use a reference from there."
        )))
    }

    /// Scrolls an element into view, and gives its middle in the page.
    pub async fn point_at(&self, element: &str) -> Result<(f64, f64)> {
        let (mut frame, world) = self.find(element).await?;
        let mut point = world.call("point", element.into()).await?;
        while let Some((parent, owner)) = self.owners.get(frame) {
            let world = self.worlds.get(parent).ok_or_else(|| failed("a frame has gone"))?;
            (frame, point) =
                (parent, world.call("through", json!({"element": owner, "point": point})).await?);
        }
        Ok(point)
    }
}

impl Browser {
    /// The caller has `hands`, so no one else is giving out references.
    pub(super) async fn read(&self, tab: &Tab) -> Result<Reading> {
        let mut reading = Reading::default();
        let mut owners = Owners::new();
        let Document { title, parts, .. } = self.document(tab, tab.main_world()?).await?;
        let mut links = Vec::new();
        let mut open = vec![(&tab.target, tab.main_world()?, parts.into_iter())];
        while let Some((frame, world, parts)) = open.last_mut() {
            match parts.next() {
                Some(Part::Text(text)) => reading.text += &text,
                Some(Part::Value { element, field, value, secret })
                    if secret || self.board.borrow().secrets.covers(&field, &value) =>
                {
                    reading.text += MASK;
                    reading.masked.push((world.clone(), element));
                }
                Some(Part::Value { value, .. }) => drop(write!(reading.text, "\"{value}\"")),
                Some(Part::Frame { frame: owner }) if owners.len() < MAX_FRAMES => {
                    let inner =
                        world.frame_of(&owner).await.ok().and_then(|id| tab.worlds.get_key_value(&id));
                    if let Some((id, world)) = inner
                        && let Ok(document) = self.document(tab, world).await
                    {
                        owners.insert(id.clone(), ((*frame).clone(), owner));
                        open.push((id, world, document.parts.into_iter()));
                    }
                }
                Some(Part::Link { link }) => {
                    let start = reading.text.len();
                    let _ = write!(reading.text, " <{link}>");
                    links.push(start..reading.text.len());
                }
                Some(Part::Frame { .. }) => reading.text += "(not read: the page has too many frames)",
                None => drop(open.pop()),
            }
        }
        self.change(|board| board.tab(|it| it.id == tab.id).map(|tab| tab.owners = owners));
        let masker = self.board.borrow().secrets.masker();
        let scrub = tokio::task::spawn_blocking(move || {
            let text = masker.scrub(&reading.text);
            let exposed = text != reading.text && {
                let drawn = without(&reading.text, &links);
                masker.scrub(&drawn) != drawn
            };
            let lines: Vec<_> = text.lines().map(str::trim_end).filter(|line| !line.is_empty()).collect();
            Reading { title: masker.scrub(&title), exposed, text: lines.join("\n"), masked: reading.masked }
        });
        scrub.await.map_err(failed)
    }

    async fn document(&self, tab: &Tab, world: &World) -> Result<Document> {
        let last = self.change(|board| board.desk(tab.seat).last_ref);
        let document: Document = world.call("read", last.into()).await?;
        self.change(|board| board.desk(tab.seat).last_ref = document.last);
        Ok(document)
    }

    /// A JPEG in base64, in which the masked fields show dots.
    pub(super) async fn screenshot(&self, tab: &Tab) -> Result<String> {
        let Reading { masked, exposed, .. } = self.read(tab).await?;
        if exposed {
            return Err(bad(
                "This page shows a secret of the owner's, so there is no screenshot of it. Use browser_look.",
            ));
        }
        for (world, element) in &masked {
            world.call::<()>("veil", element.as_str().into()).await?;
        }
        let jpeg =
            CaptureScreenshot { format: Some(ImageFormat::Jpeg), quality: Some(70), ..Default::default() };
        let taken = tab.session.send(jpeg).await;
        for (world, element) in &masked {
            let _ = world.call::<()>("unveil", element.as_str().into()).await;
        }
        taken.map(|screenshot| screenshot.data)
    }
}

/// `text` without the bytes in `ranges`, which are in order.
fn without(text: &str, ranges: &[Range<usize>]) -> String {
    let starts = [0].into_iter().chain(ranges.iter().map(|range| range.end));
    let ends = ranges.iter().map(|range| range.start).chain([text.len()]);
    starts.zip(ends).map(|(start, end)| &text[start..end]).collect()
}
