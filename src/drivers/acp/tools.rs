//! Follows an agent's tool calls. An update names only what changed, yet repeats the whole output.

use std::{
    collections::VecDeque,
    time::{Duration, Instant},
};

use serde_json::Value;

use super::schema::{Text, ToolContent, ToolInput, Update, shaped};
use crate::events::{conversation::*, label};

/// Past this many, the oldest call is forgotten.
const REMEMBERED: usize = 512;
/// Bytes of text that may be written over again and again.
const CHEAP: usize = 1024;
/// After this long an update's diffs are finished roughly rather than well, since all actors wait.
const DIFF_TIME: Duration = Duration::from_millis(20);

#[derive(Default)]
pub struct Tools(VecDeque<Call>);

pub struct Call {
    pub tool: Tool,
    /// The command, the diff or the arguments. Kept while the call is open, for a permission to show.
    pub input: String,
    /// By `Part`.
    written: [Written; 2],
    /// A text that does not continue the long one that was written. Writing each such would cost
    /// its square, so only the last is written, when the call ends.
    held: [Option<String>; 2],
    /// Its output comes as deltas, which nothing replaces.
    streamed: bool,
}

/// Enough about a text to tell whether another continues it.
#[derive(Clone, Copy, Default, PartialEq)]
struct Written {
    length: usize,
    sum: u32,
}

impl Tools {
    /// Merges an update into its call, and says what changed.
    pub fn apply(&mut self, update: &Update) -> (Output, &Call) {
        let id = label(&update.tool_call_id, MAX_TITLE);
        // Some providers use an id again, so only an update can be about a call that has ended.
        let continues =
            |call: &Call| call.tool.status.is_open() || update.session_update == "tool_call_update";
        let known =
            self.0.iter().rposition(|call| call.tool.call == id).filter(|&index| continues(&self.0[index]));
        let index = known.unwrap_or_else(|| {
            self.0.drain(..self.0.len().saturating_sub(REMEMBERED - 1));
            self.0.push_back(Call::new(id));
            self.0.len() - 1
        });
        let call = &mut self.0[index];
        (call.apply(update, known.is_none()), call)
    }

    /// Ends the calls that a turn has left open.
    pub fn finish(&mut self) -> impl Iterator<Item = Output> {
        self.0.iter_mut().filter(|call| call.tool.status.is_open()).map(|call| {
            call.tool.status = ToolStatus::Cancelled;
            call.apply(&Update::default(), false)
        })
    }
}

impl Call {
    fn new(call: String) -> Self {
        let tool = Tool {
            call,
            title: String::new(),
            kind: ToolKind::Other,
            status: ToolStatus::Pending,
            diff: false,
        };
        Self {
            tool,
            input: String::new(),
            written: Default::default(),
            held: Default::default(),
            streamed: false,
        }
    }

    fn apply(&mut self, update: &Update, new: bool) -> Output {
        if let Some(title) = update.title.as_deref().filter(|title| !title.is_empty()) {
            self.tool.title = label(title, MAX_TITLE);
        }
        self.tool.kind =
            update.kind.as_deref().map_or(self.tool.kind, |kind| kind.parse().unwrap_or(ToolKind::Other));
        self.tool.status = match update.status.as_deref() {
            Some("in_progress") if self.tool.status.is_open() => ToolStatus::Running,
            Some("completed") => ToolStatus::Completed,
            Some("failed") => ToolStatus::Failed,
            // A permission request calls its tool pending, whatever was said before.
            _ => self.tool.status,
        };

        let content: Vec<ToolContent> = shaped(&update.content).unwrap_or_default();
        let input = self.new_input(update, &content).inspect(|input| self.input.clone_from(input));
        let (input, output) = (self.write(Part::Input, input), self.new_output(update, content));
        if !self.tool.status.is_open() {
            self.input = String::new();
        }
        Output::Tool { tool: self.tool.clone(), new, input, output }
    }

    /// A diff says more than a command, and a command more than the arguments that hold it.
    fn new_input(&mut self, update: &Update, content: &[ToolContent]) -> Option<String> {
        let deadline = Instant::now() + DIFF_TIME;
        let diffs: String =
            content.iter().filter(|item| item.r#type == "diff").map(|it| diff(it, deadline)).collect();
        if !diffs.is_empty() {
            self.tool.diff = true;
            return Some(diffs);
        }
        let arguments = update.raw_input.as_ref().filter(|raw| !self.tool.diff && raw.get() != "{}")?;
        let command = shaped::<ToolInput>(&update.raw_input).and_then(|input| input.command);
        let pretty = || {
            shaped::<Value>(&update.raw_input).map_or(arguments.get().into(), |value| format!("{value:#}"))
        };
        Some(command.filter(|_| self.tool.kind == ToolKind::Execute).map_or_else(pretty, |command| command.0))
    }

    fn new_output(&mut self, update: &Update, content: Vec<ToolContent>) -> Option<Write> {
        if let Some(delta) = update.meta.as_ref().and_then(|meta| meta.output.as_ref()) {
            self.streamed = true;
            return Some(Write::Append(delta.data.0.clone()));
        }
        // Claude wraps its content in a code fence, and gives the same without one as raw output.
        let blocks = content.into_iter().filter_map(|item| item.content).map(|block| block.into_text());
        let output = shaped::<Text>(&update.raw_output)
            .map(|text| text.0)
            .or_else(|| blocks.reduce(|all, next| all + "\n" + next.as_str()));
        self.write(Part::Text, output.filter(|_| !self.streamed))
    }

    fn write(&mut self, part: Part, text: Option<String>) -> Option<Write> {
        let (written, held) = (&mut self.written[part as usize], &mut self.held[part as usize]);
        // A record keeps its text through an empty one, so that must not count as written.
        let text = text.filter(|text| !text.is_empty()).or(held.take())?;
        if self.tool.status.is_open() && written.length > CHEAP && written.rest_of(&text).is_none() {
            *held = Some(text);
            return None;
        }
        match std::mem::replace(written, Written::of(&text)).rest_of(&text) {
            Some("") => None,
            Some(rest) => Some(Write::Append(rest.into())),
            None => Some(Write::Replace(text)),
        }
    }
}

impl Written {
    fn of(text: &str) -> Self {
        Self { length: text.len(), sum: crc32fast::hash(text.as_bytes()) }
    }

    fn rest_of(self, text: &str) -> Option<&str> {
        text.split_at_checked(self.length).filter(|(start, _)| Self::of(start) == self).map(|(_, rest)| rest)
    }
}

fn diff(change: &ToolContent, deadline: Instant) -> String {
    let (old, path) = (change.old_text.as_deref(), label(&change.path, 4096));
    let diff = similar::TextDiff::configure()
        .deadline(deadline)
        .diff_lines(old.unwrap_or_default(), &*change.new_text);
    diff.unified_diff()
        .missing_newline_hint(false)
        .header(old.map_or("/dev/null", |_| &path), &path)
        .to_string()
}
