//! The line that the list shows under a conversation's title: what the agent is doing, or how its answer
//! begins. It changes only a few times for each record, because every change is sent to every device.

use super::*;

/// The most bytes that are kept of the start of a reply.
const MAX_PREVIEW: usize = 140;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct RowPreview {
    pub kind: PreviewKind,
    /// A tool call's title, a plan's step, or the start of a reply's Markdown or of a failure's reason.
    pub text: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "snake_case")]
pub enum PreviewKind {
    /// The turn is running, and has nothing to quote. The text is empty.
    Working,
    Tool,
    Reply,
    Failure,
}

/// The start of the turn's latest reply, or of the reason why it failed.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Excerpt {
    pub order: Order,
    kind: PreviewKind,
    text: String,
    is_cut: bool,
}

impl Conversation {
    pub fn preview(&self) -> Option<RowPreview> {
        if self.turn.is_none() {
            return self.excerpt.as_ref().filter(|it| !it.text.trim().is_empty()).map(Excerpt::whole);
        }
        let tool = |text: &String| RowPreview { kind: PreviewKind::Tool, text: text.clone() };
        let latest = match self.writable.last().map(|record| &record.head) {
            Some(Head::Agent) => self.excerpt.as_ref().and_then(Excerpt::settled),
            Some(Head::Tool(last)) => Some(tool(&self.open_tools().last().map_or(last, |(_, it)| it).title)),
            _ => None,
        };
        let step = || self.plan().iter().find(|it| it.status == StepStatus::Running).map(|it| tool(&it.text));
        let working = RowPreview { kind: PreviewKind::Working, text: String::new() };
        Some(latest.filter(|it| !it.text.is_empty()).or_else(step).unwrap_or(working))
    }

    /// The plan of the running turn.
    pub fn plan(&self) -> &[Step] {
        let plan = self.writable.iter().find_map(|record| match &record.head {
            Head::Plan { steps } => Some(&steps[..]),
            _ => None,
        });
        plan.filter(|_| self.turn.is_some()).unwrap_or_default()
    }

    pub(super) fn apply_to_excerpt(&mut self, event: &Event) {
        match event {
            Event::TurnStarted { .. } | Event::RecordOpened { head: Head::User { .. }, .. } => {
                self.excerpt = None
            }
            Event::RecordOpened { order, head } => {
                if let Some(kind) = kind_of(head) {
                    self.excerpt = Some(Excerpt { order: *order, kind, text: String::new(), is_cut: false });
                }
            }
            Event::RecordDeleted { order } => drop(self.excerpt.take_if(|it| it.order == *order)),
            _ => {
                if let Some(excerpt) = self.excerpt.as_mut().filter(|it| Some(it.order) == event.record()) {
                    excerpt.revise(event);
                }
            }
        }
    }
}

fn kind_of(head: &Head) -> Option<PreviewKind> {
    match head {
        Head::Agent => Some(PreviewKind::Reply),
        Head::Notice(Notice::Failed | Notice::RateLimited) => Some(PreviewKind::Failure),
        _ => None,
    }
}

impl Excerpt {
    fn revise(&mut self, event: &Event) {
        match event {
            Event::RecordRevised { head, .. } => self.kind = kind_of(head).unwrap_or(self.kind),
            Event::TextWritten { part: Part::Text, offset, text, .. } if *offset == 0 || !self.is_cut => {
                if *offset == 0 {
                    self.text.clear();
                }
                let text = if self.text.is_empty() { text.trim_start() } else { text };
                let room = MAX_PREVIEW.saturating_sub(self.text.len());
                self.text += &text[..text.floor_char_boundary(room)];
                self.is_cut = text.len() > room;
            }
            _ => {}
        }
    }

    fn whole(&self) -> RowPreview {
        RowPreview {
            kind: self.kind,
            text: format!("{}{}", self.text.trim_end(), if self.is_cut { "…" } else { "" }),
        }
    }

    /// What can be shown of a reply that is still growing: all that is kept, or else its first sentence.
    fn settled(&self) -> Option<RowPreview> {
        if self.is_cut {
            return Some(self.whole());
        }
        let ends = [". ", "! ", "? ", "\n"].into_iter().filter_map(|end| self.text.find(end));
        Some(RowPreview { kind: self.kind, text: self.text[..=ends.min()?].trim_end().into() })
    }
}
