//! The parts of ACP's messages that Daymark reads. Agents add fields and kinds faster than any
//! strict schema follows, so everything here is optional and nothing unknown is an error.

use std::fmt;

use indexmap::IndexMap;
use serde::{Deserialize, Deserializer, de::Visitor};
use serde_json::value::RawValue;

macro_rules! lenient {
    ($($item:item)*) => {$(
        #[derive(Clone, Default, Deserialize)]
        #[serde(default, rename_all = "camelCase")]
        $item
    )*};
}

lenient! {
    pub struct Initialized {
        pub protocol_version: u32,
        pub agent_capabilities: Capabilities,
        pub auth_methods: Vec<super::auth::AuthMethod>,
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

    /// Something to choose, or a group of such.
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
        pub updated_at: Option<String>,
    }

    pub struct Stopped {
        pub stop_reason: String,
    }

    pub struct RpcError {
        pub code: i64,
        pub message: Text,
        pub data: Option<Box<RawValue>>,
    }

    /// The fields of every kind of `session/update`, and of the tool call in a permission request.
    pub struct Update {
        pub session_update: String,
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
        #[serde(rename = "_meta")]
        pub meta: Option<Meta>,
    }

    pub struct Notification {
        pub update: Update,
    }

    pub struct Block {
        pub r#type: String,
        pub text: Text,
        pub uri: Option<String>,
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
        /// opencode's plan, which it keeps through a tool.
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

    /// What Codex says outside the standard fields.
    pub struct Meta {
        #[serde(rename = "terminal_output_delta")]
        pub output: Option<Delta>,
        pub codex: Codex,
    }

    pub struct Delta {
        pub data: Text,
    }

    pub struct Codex {
        pub thread_status: Option<Block>,
        pub is_secret: bool,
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
        pub meta: Option<Meta>,
    }

    pub struct CancelRequest {
        pub request_id: serde_json::Value,
    }
}

/// A JSON string, even one with half a surrogate pair in it. JavaScript agents make those when they
/// cut long output, and a `String` would refuse the whole message.
#[derive(Clone, Default)]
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

/// The value, if it is there and has the shape of a `T`.
pub fn shaped<T: serde::de::DeserializeOwned>(raw: &Option<Box<RawValue>>) -> Option<T> {
    serde_json::from_str(raw.as_ref()?.get()).ok()
}
