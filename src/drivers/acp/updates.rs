//! Converts an agent's updates to outputs, and batches them so that each token does not cost a commit.

use std::collections::{HashSet, VecDeque};

use serde::{Deserialize, Serialize};

use super::{
    content,
    dialects::{self, Signal, qwen},
    errors::{MAX_REASON, provider_message},
    schema::{Block, PlanEntry, Text, ToolInput, Update, parse_as},
    settings::Settings,
    subagents::{self, Subagents},
    tools::{Call, Patch, Tools},
};
use crate::events::{conversation::*, label};

/// A batch of this size is committed at once, without waiting for the timer.
const FULL_BYTES: usize = 1 << 20;
const FULL_OUTPUTS: usize = 256;
/// These keep a plan within one page.
const MAX_STEPS: usize = 100;
const MAX_STEP: usize = 300;
const MAX_COMMANDS: usize = 1000;
/// The size limit of a notice, in bytes.
const MAX_NOTICE: usize = 16 << 10;
/// How many prompts, notices of one turn and background tasks are remembered.
const MAX_REMEMBERED: usize = 256;

/// A snapshot keeps this state for the next host, except for the batch, which is committed with it.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Updates {
    /// The conversation's own session, once it is known. Updates for any other are a subagent's.
    pub session: String,
    pub settings: Settings,
    pub tools: Tools,
    pub subagents: Subagents,
    #[serde(skip)]
    batch: Vec<Output>,
    #[serde(skip)]
    bytes: usize,
    /// The id of the message being streamed.
    message: Option<String>,
    /// The latest reply so far, up to twice the length of a reason for failing.
    pub reply: String,
    /// The reason why the turn failed. Codex flags the failure in a status, then streams this as a reply.
    pub fault: Option<String>,
    /// The agent has said that it is working.
    working: bool,
    tasks: HashSet<String>,
    /// The id of the session that now holds the agent's context, until the caller takes it.
    pub context: Option<String>,
    /// The starts of recent prompts, to recognise a title that only repeats a prompt.
    prompts: VecDeque<String>,
    /// Checksums of this turn's notices. Each is shown once.
    notices: HashSet<u32>,
}

impl Updates {
    /// Whether the agent has reported that it or a subagent is working. Not every agent reports this.
    pub fn is_busy(&self) -> bool {
        self.working || self.has_tasks() || self.subagents.running().next().is_some()
    }

    /// Whether the agent has a background task, which a cancel does not stop.
    pub fn has_tasks(&self) -> bool {
        !self.tasks.is_empty()
    }

    pub fn begin_turn(&mut self) {
        self.fault = None;
        self.reply.clear();
        self.notices.clear();
    }

    pub fn remember_prompt(&mut self, text: &str) {
        self.prompts.truncate(MAX_REMEMBERED - 1);
        self.prompts.push_front(label(text, 2 * MAX_TITLE));
    }

    /// Drops the prompts, and the tool calls and subagents that have ended.
    pub fn forget_past_text(&mut self) {
        self.prompts.clear();
        self.tools.forget_ended();
        self.subagents.forget_ended();
    }

    pub fn apply_update(&mut self, update: &Update) {
        self.bytes += update.size();
        if self.is_subagent(update) {
            return self.apply_subagent_update(update);
        }
        dialects::signals_in(update).for_each(|signal| self.signal(signal));
        match update.session_update.as_str() {
            "agent_message_chunk" if qwen::parent_call(update).is_none() => self.chunk(update, Output::Said),
            "agent_message_chunk" | "agent_thought_chunk" => self.chunk(update, Output::Thought),
            "tool_call" | "tool_call_update" => drop(self.tool(update)),
            "subagent_update" => self.apply_subagent_update(update),
            "compaction_update" | "compaction_summary_chunk" => self.patch(compaction(update)),
            "notice" => {
                let lines =
                    [&update.title, &update.description].into_iter().flatten().map(|line| line.trim());
                let is_warning = matches!(update.severity.as_deref(), Some("warning" | "error"));
                self.notice(
                    if is_warning { Notice::Warning } else { Notice::Info },
                    lines.collect::<Vec<_>>().join("\n"),
                );
            }
            "plan" => self.plan(&update.entries),
            "usage_update" => {
                let cost = update
                    .cost
                    .as_ref()
                    .map(|cost| Cost { amount: cost.amount, currency: label(&cost.currency, 16) });
                self.push(Output::Usage(Usage { used: update.used, size: update.size, cost }));
            }
            "available_commands_update" => {
                let commands =
                    update.available_commands.iter().take(MAX_COMMANDS).map(|command| SlashCommand {
                        name: label(&command.name, MAX_TITLE),
                        description: label(&command.description, MAX_TITLE),
                        hint: command
                            .input
                            .as_ref()
                            .map(|input| label(&input.hint, MAX_TITLE))
                            .unwrap_or_default(),
                    });
                self.push(Output::Commands(commands.collect()));
            }
            "config_option_update" => {
                self.settings.replace(update.config_options.clone().unwrap_or_default());
                self.report_settings();
            }
            "current_mode_update" => self.signal(Signal::Mode(update.current_mode_id.clone())),
            "session_info_update" => self.title(update.title.as_deref().unwrap_or_default()),
            _ => {}
        }
    }

    /// Applies an update from before the first prompt. Skips replayed history and titles, which are stored.
    pub fn apply_startup_update(&mut self, update: &Update) {
        if !update.is_history() && (update.session_update != "session_info_update" || update.title.is_none())
        {
            self.apply_update(update);
        }
    }

    pub fn is_subagent(&self, update: &Update) -> bool {
        !self.session.is_empty() && !update.source.is_empty() && update.source != self.session
    }

    /// Applies a subagent's update. Its settings, usage, plan and title are ignored.
    fn apply_subagent_update(&mut self, update: &Update) {
        let patch = match update.session_update.as_str() {
            "subagent_update" => self.subagents.update(update),
            "session_message" => self.subagents.message(update),
            "agent_message_chunk" => {
                parse_as(&update.content).map(|it: Block| self.subagents.chunk(update, &it.into_text()))
            }
            "tool_call" | "tool_call_update" => {
                self.tool(update);
                None
            }
            _ => None,
        };
        if let Some(patch) = patch {
            // A subagent that another one starts is announced in that one's session.
            let starts = patch.status.is_some_and(ToolStatus::is_open);
            let nested = self.parent_call(update).filter(|_| starts);
            let nested = nested.map(|parent| Output::Nested { call: label(&patch.call, MAX_TITLE), parent });
            self.patch(patch);
            self.batch.extend(nested);
        }
    }

    /// The tool call that stands for the subagent which an update comes from.
    fn parent_call(&self, update: &Update) -> Option<String> {
        let call = if self.is_subagent(update) {
            subagents::call_of(&update.source)
        } else {
            qwen::parent_call(update)?
        };
        Some(label(&call, MAX_TITLE))
    }

    pub fn signal(&mut self, signal: Signal) {
        match signal {
            Signal::Busy(working) => self.working = working,
            Signal::Task { id, running: true } if self.tasks.len() < MAX_REMEMBERED => {
                self.tasks.insert(id);
            }
            Signal::Task { id, .. } => {
                self.tasks.remove(&id);
            }
            Signal::Session(id) => self.context = Some(id),
            Signal::LimitResets(time) => self.push(Output::LimitResets(time)),
            Signal::Allowance(allowance) => self.push(Output::Allowance(allowance)),
            Signal::Retrying(reason) => {
                let reason = label(&provider_message(&reason), MAX_REASON);
                self.notice(
                    Notice::Warning,
                    format!("A request to the model failed, and is being tried again: {reason}"),
                );
            }
            Signal::Fault => drop(self.fault.get_or_insert_default()),
            Signal::Ended(failure) => self.fault = failure.map(|reason| label(&reason, MAX_REASON)),
            Signal::Mode(mode) => {
                self.settings.set_mode(&mode);
                self.report_settings();
            }
            Signal::Notice(text) => self.notice(Notice::Info, text),
        }
    }

    pub fn tool(&mut self, update: &Update) -> &Call {
        let todos = parse_as::<ToolInput>(&update.raw_input).and_then(|input| input.todos);
        if let Some(todos) = todos.filter(|_| !self.is_subagent(update)) {
            self.plan(&todos);
        }
        self.reply.clear();
        let parent = self.parent_call(update);
        let (output, call) = self.tools.apply(update);
        // A permission request can report a call first, without saying whose it is.
        let is_first =
            matches!(output, Output::Tool { new: true, .. }) || update.session_update == "tool_call";
        push_merged(&mut self.batch, output);
        if let Some(parent) = parent.filter(|_| is_first) {
            self.batch.push(Output::Nested { call: call.tool.call.clone(), parent });
        }
        self.batch.append(&mut call.files);
        call
    }

    fn patch(&mut self, patch: Patch) {
        push_merged(&mut self.batch, self.tools.patch(patch));
    }

    fn notice(&mut self, notice: Notice, mut text: String) {
        text.truncate(text.floor_char_boundary(MAX_NOTICE));
        if self.notices.len() == MAX_REMEMBERED {
            self.notices.clear();
        }
        if !text.is_empty() && self.notices.insert(crc32fast::hash(text.as_bytes())) {
            self.push(Output::Notice(notice, text));
        }
    }

    fn title(&mut self, title: &str) {
        let title = label(title, MAX_TITLE);
        let start = title.trim_end_matches(['…', '.']);
        if !start.is_empty() && !self.prompts.iter().any(|prompt| prompt.starts_with(start)) {
            self.push(Output::Title(title));
        }
    }

    pub fn report_settings(&mut self) {
        self.batch.extend(self.settings.output());
    }

    pub fn end_turn(&mut self) {
        self.batch.extend(self.tools.finish());
    }

    pub fn push(&mut self, output: Output) {
        push_merged(&mut self.batch, output);
    }

    pub fn is_empty(&self) -> bool {
        self.batch.is_empty()
    }

    pub fn is_full(&self) -> bool {
        self.bytes >= FULL_BYTES || self.batch.len() >= FULL_OUTPUTS
    }

    pub fn take(&mut self) -> Vec<Output> {
        self.bytes = 0;
        std::mem::take(&mut self.batch)
    }

    fn chunk(&mut self, update: &Update, output: fn(String) -> Output) {
        let Some(block) = parse_as::<Block>(&update.content) else { return };
        if let Some(file) = block.file_output() {
            return self.push(file);
        }
        let text = block.into_text();
        if text.is_empty() {
            return;
        }
        if let Some(signal) = dialects::instead_of_reply(update, &text) {
            return self.signal(signal);
        }
        if let Some(fault) = self.fault.as_mut().filter(|_| update.message_id.is_none()) {
            *fault = label(&format!("{fault} {}", provider_message(&text)), MAX_REASON);
            return;
        }
        if update.message_id.is_some() && update.message_id != self.message {
            self.message.clone_from(&update.message_id);
            self.reply.clear();
            self.push(Output::Break);
        }
        let output = output(text);
        match &output {
            Output::Said(text) => {
                self.reply +=
                    &text[..text.floor_char_boundary((2 * MAX_REASON).saturating_sub(self.reply.len()))]
            }
            _ => self.reply.clear(),
        }
        let continues =
            self.batch.last().map(std::mem::discriminant) == Some(std::mem::discriminant(&output));
        if let Some(id) = update.message_id.as_ref().filter(|id| !continues && id.len() <= MAX_SESSION_ID) {
            self.push(Output::Message(id.clone()));
        }
        self.push(output);
    }

    fn plan(&mut self, entries: &[PlanEntry]) {
        let step = |entry: &PlanEntry| Step {
            text: label(&entry.content, MAX_STEP),
            status: match entry.status.as_str() {
                "in_progress" => StepStatus::Running,
                "completed" => StepStatus::Completed,
                _ => StepStatus::Pending,
            },
        };
        if !entries.is_empty() {
            self.push(Output::Plan(entries.iter().take(MAX_STEPS).map(step).collect()));
        }
    }
}

/// Appends an output to the batch, merging it with the previous one where possible.
fn push_merged(batch: &mut Vec<Output>, next: Output) {
    match (batch.last_mut(), next) {
        (Some(Output::Said(text)), Output::Said(more))
        | (Some(Output::Thought(text)), Output::Thought(more)) => *text += &more,
        (
            Some(Output::Tool { tool, input, output, .. }),
            Output::Tool { tool: now, new: false, input: new_input, output: new_output },
        ) if tool.call == now.call => {
            *tool = now;
            for (write, next) in [(input, new_input), (output, new_output)] {
                match (write, next) {
                    (Some(Write::Append(text) | Write::Replace(text)), Some(Write::Append(more))) => {
                        *text += &more
                    }
                    (write, next @ Some(_)) => *write = next,
                    (_, None) => {}
                }
            }
        }
        (_, next) => batch.push(next),
    }
}

/// Compaction is shown as a tool call, whose output is the summary or the error.
fn compaction(update: &Update) -> Patch {
    let status = update.status.as_deref().map(|status| match status {
        "in_progress" => ToolStatus::Running,
        "failed" => ToolStatus::Failed,
        "cancelled" => ToolStatus::Cancelled,
        _ => ToolStatus::Completed,
    });
    let whole = parse_as::<Text>(&update.error)
        .map(|error| error.0)
        .or_else(|| content::join(parse_as(&update.summary)?));
    let added = parse_as(&update.content).map(Block::into_text);
    let output = whole.map(Write::Replace).or(added.map(Write::Append));
    let call = format!("compaction:{}", update.compaction_id);
    Patch { call, title: "Compact the context".into(), status, input: None, output }
}
