//! Reads a tab for an agent, as a screenshot or as text with element references, with secrets masked.

use std::{fmt::Write, ops::Range};

use serde::Deserialize;
use serde_json::json;
use thirtyfour::cdp::domains::page::{CaptureScreenshot, ImageFormat};

use super::{
    Browser, Result, bad_request, failed,
    secrets::MASK,
    tab::{Owners, Tab, World},
};

/// The most frames that are read in one page.
const MAX_FRAMES: usize = 32;

#[derive(Default)]
pub struct PageText {
    pub title: String,
    pub text: String,
    /// The fields whose values were left out.
    masked: Vec<(World, String)>,
    /// A secret appears on the page outside any field.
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
    /// A link's target, which is not visible on the page.
    Link {
        link: String,
    },
}

impl Tab {
    pub fn main_world(&self) -> Result<&World> {
        self.worlds.get(&self.target).ok_or_else(|| failed("the page is not ready. Look again"))
    }

    /// Finds the frame that contains an element, and that frame's isolated world.
    pub async fn find(&self, element: &str) -> Result<(&String, &World)> {
        for (frame, world) in
            self.worlds.iter().filter(|(frame, _)| **frame == self.target || self.owners.contains_key(*frame))
        {
            if world.call("has", element.into()).await.unwrap_or(false) {
                return Ok((frame, world));
            }
        }
        Err(bad_request(format!(
            "The reference {element:.40} is stale: no such element is on this page now. Call browser_look, and use a reference from there."
        )))
    }

    /// Scrolls an element into view, and returns its centre in page coordinates.
    pub async fn point_at(&self, element: &str) -> Result<(f64, f64)> {
        let (mut frame, world) = self.find(element).await?;
        let mut point = world.call("point", element.into()).await?;
        while let Some((parent, owner)) = self.owners.get(frame) {
            let world = self.worlds.get(parent).ok_or_else(|| failed("a frame has gone"))?;
            point = world.call("through", json!({"element": owner, "point": point})).await?;
            frame = parent;
        }
        Ok(point)
    }
}

impl Browser {
    /// Reads a tab and its frames as text. The caller holds `input_lock`, so no one else is assigning
    /// references.
    pub(super) async fn read(&self, tab: &Tab) -> Result<PageText> {
        let mut page_text = PageText::default();
        let mut owners = Owners::new();
        let Document { title, parts, .. } = self.document(tab, tab.main_world()?).await?;
        let mut links = Vec::new();
        let mut open = vec![(&tab.target, tab.main_world()?, parts.into_iter())];
        while let Some((frame, world, parts)) = open.last_mut() {
            match parts.next() {
                Some(Part::Text(text)) => page_text.text += &text,
                Some(Part::Value { element, field, value, secret })
                    if secret || self.model.borrow().secrets.covers(&field, &value) =>
                {
                    page_text.text += MASK;
                    page_text.masked.push((world.clone(), element));
                }
                Some(Part::Value { value, .. }) => drop(write!(page_text.text, "\"{value}\"")),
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
                    let start = page_text.text.len();
                    let _ = write!(page_text.text, " <{link}>");
                    links.push(start..page_text.text.len());
                }
                Some(Part::Frame { .. }) => page_text.text += "(not read: the page has too many frames)",
                None => drop(open.pop()),
            }
        }
        self.change(|model| model.tab(|it| it.id == tab.id).map(|tab| tab.owners = owners));
        let masker = self.model.borrow().secrets.masker();
        let scrub = tokio::task::spawn_blocking(move || {
            let text = masker.scrub(&page_text.text);
            let exposed = text != page_text.text && {
                let drawn = without(&page_text.text, &links);
                masker.scrub(&drawn) != drawn
            };
            let lines: Vec<_> = text.lines().map(str::trim_end).filter(|line| !line.is_empty()).collect();
            PageText {
                title: masker.scrub(&title),
                exposed,
                text: lines.join("\n"),
                masked: page_text.masked,
            }
        });
        scrub.await.map_err(failed)
    }

    async fn document(&self, tab: &Tab, world: &World) -> Result<Document> {
        let last = self.change(|model| model.group(tab.group_id).last_ref);
        let document: Document = world.call("read", last.into()).await?;
        self.change(|model| model.group(tab.group_id).last_ref = document.last);
        Ok(document)
    }

    /// Takes a JPEG screenshot in base64, with dots in the masked fields.
    pub(super) async fn screenshot(&self, tab: &Tab) -> Result<String> {
        let PageText { masked, exposed, .. } = self.read(tab).await?;
        if exposed {
            return Err(bad_request(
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
