//! The parts of ACP's messages that Daymark reads. Agents add fields and kinds faster than any
//! strict schema follows, so everything here is optional and nothing unknown is an error.

use std::{collections::BTreeMap, fmt};

use indexmap::IndexMap;
use serde::{Deserialize, Deserializer, de::Visitor};
use serde_json::value::RawValue;

macro_rules! lenient {
    ($($item:item)*) => {$(
        #[derive(Clone, Default, serde::Deserialize)]
        #[serde(default, rename_all = "camelCase")]
        $item
    )*};
}
pub(super) use lenient;

lenient! {
    pub struct Initialized {
        pub protocol_version: u32,
        pub agent_capabilities: Capabilities,
        pub auth_methods: Vec<AuthMethod>,
        pub agent_info: Option<AgentInfo>,
        #[serde(rename = "_meta")]
        pub meta: Option<Box<RawValue>>,
    }

    pub struct AuthMethod {
        pub id: String,
        pub name: String,
        pub description: Option<String>,
        /// `terminal` if the client should run the agent's program with `args` and `env`.
        #[serde(rename = "type")]
        pub kind: Option<String>,
        pub args: Vec<String>,
        pub env: BTreeMap<String, String>,
        /// Present when the agent wants a key or a gateway's address from the client.
        #[serde(rename = "_meta")]
        pub meta: Option<serde::de::IgnoredAny>,
    }

    pub struct AgentInfo {
        pub name: String,
    }

    pub struct Capabilities {
        pub load_session: bool,
        pub mcp_capabilities: McpCapabilities,
        pub prompt_capabilities: PromptCapabilities,
        pub session_capabilities: SessionCapabilities,
    }

    pub struct McpCapabilities {
        pub http: bool,
    }

    pub struct PromptCapabilities {
        pub image: bool,
        pub embedded_context: bool,
    }

    pub struct SessionCapabilities {
        pub resume: Option<Box<RawValue>>,
        pub list: Option<Box<RawValue>>,
        pub fork: Option<Box<RawValue>>,
        pub delete: Option<Box<RawValue>>,
    }

    /// The answer to opening a session or to changing a setting.
    pub struct SessionState {
        pub session_id: Option<String>,
        pub config_options: Option<Vec<ConfigOption>>,
        pub modes: Option<Menu>,
        pub models: Option<Menu>,
    }

    pub struct ConfigOption {
        pub id: String,
        pub name: Text,
        pub category: Option<String>,
        pub current_value: serde_json::Value,
        pub options: Vec<Item>,
    }

    /// Modes or models, from an agent that has no config options.
    pub struct Menu {
        #[serde(alias = "currentModeId", alias = "currentModelId")]
        pub current: String,
        #[serde(alias = "availableModes", alias = "availableModels")]
        pub available: Vec<Item>,
    }

    /// A choice in a setting or a form, or a group of choices.
    pub struct Item {
        #[serde(alias = "id", alias = "modelId", alias = "const")]
        pub value: String,
        #[serde(alias = "title")]
        pub name: Option<Text>,
        pub description: Option<Text>,
        pub options: Vec<Item>,
    }

    pub struct SessionList {
        pub sessions: Vec<SessionInfo>,
        pub next_cursor: Option<String>,
    }

    pub struct SessionInfo {
        pub session_id: String,
        pub title: Option<Text>,
        pub cwd: Option<String>,
        pub updated_at: Option<String>,
    }

    #[derive(serde::Serialize)]
    pub struct Stopped {
        pub stop_reason: String,
    }

    pub struct Steered {
        pub outcome: String,
    }

    #[derive(serde::Serialize)]
    pub struct RpcError {
        pub code: i64,
        pub message: Text,
        pub data: Option<Box<RawValue>>,
    }

    /// The fields of every kind of `session/update`, and of the tool call in a permission request.
    pub struct Update {
        pub session_update: String,
        /// The session that the notification names, which may be a subagent's.
        #[serde(skip)]
        pub source: String,
        /// One block in a chunk, and a list in a tool call.
        pub content: Option<Box<RawValue>>,
        pub message_id: Option<String>,
        pub tool_call_id: String,
        pub title: Option<Text>,
        pub kind: Option<String>,
        pub status: Option<String>,
        pub raw_input: Option<Box<RawValue>>,
        pub raw_output: Option<Box<RawValue>>,
        pub entries: Vec<PlanEntry>,
        pub available_commands: Vec<Command>,
        pub config_options: Option<Vec<ConfigOption>>,
        pub current_mode_id: String,
        pub used: u64,
        pub size: u64,
        pub cost: Option<Cost>,
        pub severity: Option<String>,
        pub description: Option<Text>,
        pub compaction_id: String,
        pub summary: Option<Box<RawValue>>,
        pub error: Option<Box<RawValue>>,
        /// The subagent that a `subagent_update` is about.
        pub session_id: Option<String>,
        pub state: Option<Box<RawValue>>,
        pub recipient_session_id: Option<String>,
        #[serde(rename = "_meta")]
        pub meta: Option<Box<RawValue>>,
    }

    pub struct WorkState {
        pub state: String,
        pub stop_reason: Option<String>,
        pub error: Option<RpcError>,
    }

    pub struct Notification {
        pub session_id: String,
        pub update: Update,
    }

    pub struct Block {
        pub r#type: String,
        pub text: Text,
        pub uri: Option<String>,
        pub mime_type: Option<String>,
        /// The content, in base64.
        #[serde(alias = "blob")]
        pub data: Option<String>,
        pub resource: Option<Box<Block>>,
        pub annotations: Option<Annotations>,
    }

    pub struct Annotations {
        pub audience: Option<Vec<String>>,
    }

    pub struct ToolContent {
        pub r#type: String,
        pub content: Option<Block>,
        pub path: Text,
        pub old_text: Option<Text>,
        pub new_text: Text,
    }

    pub struct ToolInput {
        pub command: Option<Text>,
        /// The plan to approve, in a call that leaves plan mode.
        pub plan: Option<Text>,
        /// opencode's plan, which it updates through a tool call.
        pub todos: Option<Vec<PlanEntry>>,
    }

    pub struct PlanEntry {
        pub content: Text,
        pub status: String,
    }

    pub struct Command {
        pub name: Text,
        pub description: Text,
        pub input: Option<CommandInput>,
    }

    pub struct CommandInput {
        pub hint: Text,
    }

    pub struct Cost {
        pub amount: f64,
        pub currency: String,
    }

    pub struct PermissionRequest {
        pub tool_call: Update,
        pub options: Vec<PermissionOption>,
    }

    pub struct PermissionOption {
        pub option_id: String,
        pub name: Text,
        pub kind: String,
    }

    pub struct Elicitation {
        pub mode: Option<String>,
        pub message: Text,
        pub requested_schema: Schema,
        #[serde(rename = "_meta")]
        pub meta: Option<Box<RawValue>>,
    }

    pub struct Schema {
        pub r#type: String,
        pub title: Option<Text>,
        pub description: Option<Text>,
        pub properties: IndexMap<String, Schema>,
        pub required: Option<Vec<String>>,
        pub r#enum: Option<Vec<String>>,
        #[serde(alias = "anyOf")]
        pub one_of: Option<Vec<Item>>,
        pub items: Option<Box<Schema>>,
        #[serde(rename = "_meta")]
        pub meta: Option<Box<RawValue>>,
    }

    pub struct CancelRequest {
        pub request_id: serde_json::Value,
    }
}

impl Update {
    /// Bytes of JSON in the fields that can be long.
    pub fn size(&self) -> usize {
        let long = [&self.content, &self.raw_input, &self.raw_output, &self.summary, &self.meta];
        long.into_iter().flatten().map(|raw| raw.get().len()).sum()
    }

    /// Whether the update is part of the transcript, which `session/load` replays.
    pub fn is_history(&self) -> bool {
        let kinds = ["user_", "agent_", "tool_call", "plan", "compaction_", "subagent_", "session_message"];
        kinds.iter().any(|kind| self.session_update.starts_with(kind))
    }
}

/// A JSON string that tolerates lone surrogates. JavaScript agents produce them when they truncate long
/// output, and a `String` field would make the whole message fail to parse.
#[derive(Clone, Default, serde::Serialize)]
pub struct Text(pub String);

impl std::ops::Deref for Text {
    type Target = str;

    fn deref(&self) -> &str {
        &self.0
    }
}

impl<'de> Deserialize<'de> for Text {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        from.deserialize_bytes(Self::default())
    }
}

impl Visitor<'_> for Text {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a string")
    }

    fn visit_bytes<E>(self, bytes: &[u8]) -> Result<Self, E> {
        Ok(Self(String::from_utf8_lossy(bytes).into()))
    }
}

/// Parses an optional raw value as a `T`. Returns `None` if it is absent or has a different shape.
pub fn parse_as<T: serde::de::DeserializeOwned>(raw: &Option<Box<RawValue>>) -> Option<T> {
    serde_json::from_str(raw.as_ref()?.get()).ok()
}
