//! The small values that a conversation's events are made of. The protocol uses them too, so neither their
//! stored bytes nor their JSON may change.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::events::{AttachmentId, Time};

macro_rules! values {
    ($($(#[$meta:meta])* pub enum $name:ident $body:tt)*) => {$(
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, strum::Display, strum::EnumString)]
        #[cfg_attr(test, derive(ts_rs::TS, strum::VariantArray))]
        #[serde(rename_all = "snake_case")]
        #[strum(serialize_all = "snake_case")]
        $(#[$meta])*
        pub enum $name $body
    )*};
    ($($(#[$meta:meta])* pub struct $name:ident $body:tt)*) => {$(
        #[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
        #[cfg_attr(test, derive(ts_rs::TS))]
        $(#[$meta])*
        pub struct $name $body
    )*};
}

values! {
    /// How a turn ended.
    pub enum Outcome {
        Completed,
        /// A person stopped it.
        Stopped,
        /// It gave way to a message sent with Send now.
        Superseded,
        /// The agent gave up after a permission was denied.
        Denied,
        Failed,
        RateLimited,
        /// The host went down, and what became of the work was never seen.
        Interrupted,
    }

    /// Why a queued message waits for a person.
    pub enum Block { Stopped, Failed, RateLimited, Interrupted, Revoked, Restored, SignedOut }

    /// What a conversation is doing or, at rest, how its last work ended.
    pub enum Status { Idle, Starting, Running, Asking, Stopped, Failed, RateLimited, Interrupted }

    pub enum ToolKind { Read, Edit, Delete, Move, Search, Execute, Think, Fetch, Other }

    pub enum ToolStatus { Pending, Running, Completed, Failed, Cancelled }

    /// One of the two texts that a record may have. Only a tool call has an input.
    pub enum Part { Text, Input }

    pub enum StepStatus { Pending, Running, Completed }

    /// What a notice in the transcript is about.
    pub enum Notice { Stopped, Superseded, Failed, RateLimited, Interrupted, ContextLost, Garbled, Warning, HubRevoked, ContextCleared, Info, GaveUp, Undone, Forked, ForkedWithRecap }

    /// How the agent of a fork gets the history.
    pub enum ForkContext {
        /// The agent forked its own session.
        Native,
        Recap,
        /// The fork is from before the first turn.
        Empty,
    }

    pub enum AskKind {
        Permission,
        Question,
        /// A hand in the browser. The detail is the task.
        Hand,
        /// A first visit. The title is the site, and the detail the address.
        Site,
    }

    /// What sets an ask apart from others of its kind.
    pub enum AskMark {
        /// A permission to carry out a plan. The detail is Markdown.
        Plan,
        /// A question that the agent does not wait for. It stays open when the turn completes.
        Lasting,
    }

    /// What choosing an option of an ask means, whatever the agent calls it.
    pub enum Effect { AllowOnce, AllowAlways, RejectOnce, RejectAlways }

    /// What became of an ask.
    pub enum Verdict { Allowed, Denied, Edited, Answered, Declined, Cancelled }

    pub enum FieldKind { Text, Number, Integer, Boolean, OneOf, AnyOf }

    pub enum SettingKind { Model, Mode, Other }
}

values! {
    pub struct Attachment {
        pub id: AttachmentId,
        pub name: String,
        pub mime: String,
        pub size: u64,
    }

    /// One entry of an agent's plan.
    pub struct Step {
        pub text: String,
        pub status: StepStatus,
    }

    pub struct AskOption {
        pub id: String,
        pub name: String,
        pub effect: Effect,
    }

    /// One input of a question's form.
    pub struct Field {
        pub key: String,
        pub title: String,
        pub description: String,
        pub kind: FieldKind,
        pub required: bool,
        /// What `one_of` and `any_of` choose from.
        pub choices: Vec<Choice>,
    }

    pub struct Choice {
        pub value: String,
        pub name: String,
        pub description: String,
    }

    /// Something an agent lets people choose, such as its model.
    pub struct Setting {
        pub id: String,
        pub name: String,
        pub kind: SettingKind,
        pub choices: Vec<Choice>,
    }

    /// A prompt that begins with `/name`.
    pub struct SlashCommand {
        pub name: String,
        pub description: String,
        pub hint: String,
    }

    /// How full the agent's context is, in tokens, and what the conversation has cost.
    pub struct Usage {
        pub used: u64,
        pub size: u64,
        pub cost: Option<Cost>,
    }

    /// How much of one of the limits of the agent's plan is used.
    pub struct Allowance {
        /// The agent's name for the limit, such as `five_hour` or `seven_day`.
        pub window: String,
        pub percent: u8,
        pub resets: Option<Time>,
    }

    pub struct Cost {
        pub amount: f64,
        pub currency: String,
    }
}

/// The chosen value of each setting, by the setting's id.
pub type Choices = BTreeMap<String, String>;

impl ToolStatus {
    pub fn is_open(self) -> bool {
        matches!(self, Self::Pending | Self::Running)
    }
}

impl Effect {
    pub fn allows(self) -> bool {
        matches!(self, Self::AllowOnce | Self::AllowAlways)
    }
}

impl Status {
    /// Whether work goes on without a person.
    pub fn is_busy(self) -> bool {
        matches!(self, Self::Starting | Self::Running)
    }
}
