//! Turns an agent's updates into outputs, and gathers them so that a stream of tokens is not a
//! stream of commits.

use super::{
    schema::{Block, PlanEntry, ToolInput, Update, shaped},
    settings::Settings,
    tools::{Call, Tools},
};
use crate::events::{conversation::*, label};

/// With this much gathered, it is time to commit whatever the clock says.
const FULL_BYTES: usize = 1 << 20;
const FULL_OUTPUTS: usize = 256;
/// These keep a plan within one page.
const MAX_STEPS: usize = 100;
const MAX_STEP: usize = 300;
const MAX_COMMANDS: usize = 1000;

#[derive(Default)]
pub struct Updates {
    pub settings: Settings,
    tools: Tools,
    gathered: Vec<Output>,
    bytes: usize,
    /// The id of the message being streamed.
    message: Option<String>,
    /// Codex says that a turn has failed only in passing, and then streams the reason as a reply.
    pub fault: Option<String>,
}

impl Updates {
    pub fn hear(&mut self, update: &Update) {
        self.bytes += update.size();
        match update.session_update.as_str() {
            "agent_message_chunk" => self.chunk(update, Output::Said),
            "agent_thought_chunk" => self.chunk(update, Output::Thought),
            "tool_call" | "tool_call_update" => drop(self.tool(update)),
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
            "current_mode_update" => {
                self.settings.set_mode(&update.current_mode_id);
                self.report_settings();
            }
            "session_info_update" => {
                let status = update.meta.as_ref().and_then(|meta| meta.codex.thread_status.as_ref());
                if status.is_some_and(|status| status.r#type == "systemError") {
                    self.fault.get_or_insert_default();
                }
            }
            _ => {}
        }
    }

    pub fn tool(&mut self, update: &Update) -> &Call {
        if let Some(todos) = shaped::<ToolInput>(&update.raw_input).and_then(|input| input.todos) {
            self.plan(&todos);
        }
        let (output, call) = self.tools.apply(update);
        gather(&mut self.gathered, output);
        call
    }

    pub fn report_settings(&mut self) {
        self.gathered.extend(self.settings.output());
    }

    pub fn end_turn(&mut self) {
        self.gathered.extend(self.tools.finish());
    }

    pub fn push(&mut self, output: Output) {
        gather(&mut self.gathered, output);
    }

    pub fn is_empty(&self) -> bool {
        self.gathered.is_empty()
    }

    pub fn is_full(&self) -> bool {
        self.bytes >= FULL_BYTES || self.gathered.len() >= FULL_OUTPUTS
    }

    pub fn take(&mut self) -> Vec<Output> {
        self.bytes = 0;
        std::mem::take(&mut self.gathered)
    }

    fn chunk(&mut self, update: &Update, output: fn(String) -> Output) {
        let text = shaped(&update.content).map(Block::into_text).unwrap_or_default();
        if let Some(fault) = self.fault.as_mut().filter(|_| update.message_id.is_none()) {
            *fault = label(&format!("{fault} {text}"), 1500);
        } else if !text.is_empty() {
            if update.message_id.is_some() && update.message_id != self.message {
                self.message = update.message_id.clone();
                self.push(Output::Break);
            }
            self.push(output(text));
        }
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

/// Joins an output to the one before it where the two would make one change.
fn gather(gathered: &mut Vec<Output>, next: Output) {
    match (gathered.last_mut(), next) {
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
        (_, next) => gathered.push(next),
    }
}

impl Block {
    /// What is not text is named, not kept.
    pub fn into_text(self) -> String {
        match (self.r#type.as_str(), self.uri) {
            ("text", _) => self.text.0,
            ("resource_link", Some(uri)) => uri,
            (other, _) => format!("[{other}]"),
        }
    }
}

impl Update {
    /// Bytes of JSON in the fields that can be long.
    pub fn size(&self) -> usize {
        let delta =
            self.meta.as_ref().and_then(|meta| meta.output.as_ref()).map_or(0, |delta| delta.data.len());
        [&self.content, &self.raw_input, &self.raw_output]
            .into_iter()
            .flatten()
            .map(|raw| raw.get().len())
            .sum::<usize>()
            + delta
    }
}
