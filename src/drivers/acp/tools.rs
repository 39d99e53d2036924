//! Tracks an agent's tool calls. An update has only the fields that changed, but repeats the whole output.

use std::{
    collections::VecDeque,
    time::{Duration, Instant},
};

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{
    content,
    dialects::codex,
    schema::{Block, Text, ToolContent, ToolInput, Update, parse_as},
};
use crate::events::{conversation::*, label};

/// Past this many, the oldest call is forgotten.
const MAX_REMEMBERED: usize = 512;
/// A text of up to this many bytes is cheap enough to rewrite on every update.
const MAX_REWRITTEN: usize = 1024;
/// The time limit for an update's diffs, which block all actors. Past it, diffs are approximate.
const DIFF_TIMEOUT: Duration = Duration::from_millis(20);
/// The most files that are kept from one call's output.
const MAX_FILES: usize = 64;

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Tools {
    calls: VecDeque<Call>,
    /// A command has been reported since this was last cleared.
    pub has_executed: bool,
}

#[derive(Serialize, Deserialize)]
pub struct Call {
    pub tool: Tool,
    /// The command, the diff or the arguments. Kept while the call is open, for a permission to show.
    pub input: String,
    /// The text written so far, indexed by `Part`.
    written: [TextSummary; 2],
    /// A pending replacement for a long text, indexed by `Part`. Writing every replacement would take
    /// quadratic space, so only the last is written, when the call ends.
    pending: [Option<String>; 2],
    /// The output arrives as deltas, so later full outputs are ignored.
    streamed: bool,
    switches_mode: bool,
    /// The input is a plan that the agent asks to carry out.
    pub is_plan: bool,
    /// Images and other files from the output, until the caller takes them.
    #[serde(skip)]
    pub files: Vec<Output>,
    /// Checksums of the files so far, since each update repeats them.
    known_files: Vec<u32>,
}

/// An update to a synthetic tool call, such as a subagent's run or a compaction.
pub struct Patch {
    pub call: String,
    pub title: String,
    pub status: Option<ToolStatus>,
    pub input: Option<String>,
    pub output: Option<Write>,
}

/// The length and checksum of a text, which are enough to tell whether another text extends it.
#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
struct TextSummary {
    length: usize,
    sum: u32,
}

impl Tools {
    /// Merges an update into its call, and returns the change and the call.
    pub fn apply(&mut self, update: &Update) -> (Output, &mut Call) {
        self.has_executed |= update.kind.as_ref().is_some_and(|kind| kind == "execute");
        // Some providers reuse ids, so only a `tool_call_update` can refer to a call that has ended.
        let (call, new) = self.find(&update.tool_call_id, update.session_update == "tool_call_update");
        (call.apply(update, new), call)
    }

    pub fn patch(&mut self, Patch { call, title, status, input, output }: Patch) -> Output {
        let (call, new) = self.find(&call, !status.is_some_and(ToolStatus::is_open));
        call.tool.title = label(&title, MAX_TITLE);
        call.tool.kind = ToolKind::Think;
        call.tool.status = status.unwrap_or(call.tool.status);
        Output::Tool { tool: call.tool.clone(), new, input: input.map(Write::Replace), output }
    }

    pub fn open(&self) -> impl Iterator<Item = &Tool> {
        self.calls.iter().map(|call| &call.tool).filter(|tool| tool.status.is_open())
    }

    pub fn forget_ended(&mut self) {
        self.calls.retain(|call| call.tool.status.is_open());
    }

    /// Finds or creates the call with this id. The flag is true if it was created.
    fn find(&mut self, id: &str, may_have_ended: bool) -> (&mut Call, bool) {
        let id = label(id, MAX_TITLE);
        let continues = |call: &Call| call.tool.status.is_open() || may_have_ended;
        let known = self
            .calls
            .iter()
            .rposition(|call| call.tool.call == id)
            .filter(|&index| continues(&self.calls[index]));
        let index = known.unwrap_or_else(|| {
            self.calls.drain(..self.calls.len().saturating_sub(MAX_REMEMBERED - 1));
            self.calls.push_back(Call::new(id));
            self.calls.len() - 1
        });
        (&mut self.calls[index], known.is_none())
    }

    /// Ends the calls that a turn has left open.
    pub fn finish(&mut self) -> impl Iterator<Item = Output> {
        self.calls.iter_mut().filter(|call| call.tool.status.is_open()).map(|call| {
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
            pending: Default::default(),
            streamed: false,
            switches_mode: false,
            is_plan: false,
            files: Vec::new(),
            known_files: Vec::new(),
        }
    }

    fn apply(&mut self, update: &Update, new: bool) -> Output {
        if let Some(title) = update.title.as_deref().filter(|title| !title.is_empty()) {
            self.tool.title = label(title, MAX_TITLE);
        }
        self.tool.kind =
            update.kind.as_deref().map_or(self.tool.kind, |kind| kind.parse().unwrap_or(ToolKind::Other));
        self.switches_mode = update.kind.as_ref().map_or(self.switches_mode, |kind| kind == "switch_mode");
        self.tool.status = match update.status.as_deref() {
            Some("in_progress") if self.tool.status.is_open() => ToolStatus::Running,
            Some("completed") => ToolStatus::Completed,
            Some("failed") => ToolStatus::Failed,
            // Ignore `pending`, which a permission request sends even for a call that has started.
            _ => self.tool.status,
        };

        let content: Vec<ToolContent> = parse_as(&update.content).unwrap_or_default();
        let input = self.new_input(update, &content).inspect(|input| self.input.clone_from(input));
        let input = self.write(Part::Input, input);
        let output = self.new_output(update, content);
        if !self.tool.status.is_open() {
            self.input = String::new();
        }
        Output::Tool { tool: self.tool.clone(), new, input, output }
    }

    /// Picks the most informative input: the diff, or else the command, or else the raw arguments.
    fn new_input(&mut self, update: &Update, content: &[ToolContent]) -> Option<String> {
        let deadline = Instant::now() + DIFF_TIMEOUT;
        let diffs: String =
            content.iter().filter(|item| item.r#type == "diff").map(|it| diff(it, deadline)).collect();
        if !diffs.is_empty() {
            self.tool.diff = true;
            return Some(diffs);
        }
        let arguments = update.raw_input.as_ref().filter(|raw| !self.tool.diff && raw.get() != "{}")?;
        let ToolInput { command, plan, .. } = parse_as(&update.raw_input).unwrap_or_default();
        // Any other tool's `plan` is one argument among others, all of which a permission must show.
        self.is_plan = plan.is_some() && self.switches_mode;
        if self.is_plan {
            return plan.map(|plan| plan.0);
        }
        let pretty = || {
            parse_as::<Value>(&update.raw_input).map_or(arguments.get().into(), |value| format!("{value:#}"))
        };
        Some(command.filter(|_| self.tool.kind == ToolKind::Execute).map_or_else(pretty, |command| command.0))
    }

    fn new_output(&mut self, update: &Update, content: Vec<ToolContent>) -> Option<Write> {
        if let Some(delta) = codex::output_delta(update) {
            self.streamed = true;
            return Some(Write::Append(delta));
        }
        let mut blocks: Vec<_> = content.into_iter().filter_map(|item| item.content).collect();
        if blocks.is_empty() {
            blocks = codex::mcp_result(update);
        }
        blocks.iter().for_each(|block| self.keep_file(block));
        // Claude wraps its content in a code fence, and gives the same without one as raw output.
        let output =
            parse_as::<Text>(&update.raw_output).map(|text| text.0).or_else(|| content::join(blocks));
        // A request to approve a plan repeats the plan as its content.
        let output = output.filter(|output| !(self.streamed || self.is_plan && *output == self.input));
        self.write(Part::Text, output)
    }

    fn keep_file(&mut self, block: &Block) {
        let Some(data) = block.file().and_then(|file| file.data.as_ref()) else { return };
        let sum = crc32fast::hash(data.as_bytes());
        if self.known_files.len() < MAX_FILES && !self.known_files.contains(&sum) {
            self.known_files.push(sum);
            self.files.extend(block.file_output());
        }
    }

    fn write(&mut self, part: Part, text: Option<String>) -> Option<Write> {
        let written = &mut self.written[part as usize];
        let pending = &mut self.pending[part as usize];
        // An empty text leaves the record unchanged, so it must not count as written.
        let text = text.filter(|text| !text.is_empty()).or(pending.take())?;
        if self.tool.status.is_open()
            && written.length > MAX_REWRITTEN
            && written.appended_text(&text).is_none()
        {
            *pending = Some(text);
            return None;
        }
        match std::mem::replace(written, TextSummary::of(&text)).appended_text(&text) {
            Some("") => None,
            Some(rest) => Some(Write::Append(rest.into())),
            None => Some(Write::Replace(text)),
        }
    }
}

impl TextSummary {
    fn of(text: &str) -> Self {
        Self { length: text.len(), sum: crc32fast::hash(text.as_bytes()) }
    }

    fn appended_text(self, text: &str) -> Option<&str> {
        text.split_at_checked(self.length).filter(|(start, _)| Self::of(start) == self).map(|(_, rest)| rest)
    }
}

fn diff(change: &ToolContent, deadline: Instant) -> String {
    let old = change.old_text.as_deref();
    let path = label(&change.path, 4096);
    let diff = similar::TextDiff::configure()
        .deadline(deadline)
        .diff_lines(old.unwrap_or_default(), &*change.new_text);
    diff.unified_diff()
        .missing_newline_hint(false)
        .header(old.map_or("/dev/null", |_| &path), &path)
        .to_string()
}
