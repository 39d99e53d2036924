//! Converts an agent's permission requests and questions to asks, and the user's answers back to ACP.

use anyhow::{Result, bail, ensure};
use serde::{Deserialize, Serialize};
use serde_json::{Value as Json, json};

use super::{
    dialects::{codex, qwen},
    schema::{Elicitation, Item, PermissionRequest, Schema},
    settings::choices,
    tools::Call,
};
use crate::events::{AskId, conversation::*, label};

/// The size limit of an ask, excluding its detail. An open ask is held in memory and sent in one piece.
const MAX_ASK: usize = 64 << 10;
const MAX_QUESTION: usize = 2000;

fn new_id() -> AskId {
    AskId(uuid::Uuid::now_v7())
}

#[derive(Debug)]
pub struct Asked {
    pub ask: Ask,
    /// The full command, diff or plan that the ask is about.
    pub detail: String,
    pub mark: Option<AskMark>,
    pub reply: ReplyFormat,
}

/// The format in which the agent expects the answer.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub enum ReplyFormat {
    Permission,
    Elicitation,
    /// A question that came as a permission request.
    PermissionWithAnswers,
}

pub fn permission(request: &PermissionRequest, call: &Call) -> Result<Asked> {
    let options = request.options.iter().map(|option| AskOption {
        id: option.option_id.clone(),
        name: label(&option.name, MAX_TITLE),
        // An unknown kind of option is shown as a rejection, never as an approval.
        effect: option.kind.parse().unwrap_or(Effect::RejectOnce),
    });
    let Tool { title, diff, .. } = call.tool.clone();
    let ask = Ask {
        id: new_id(),
        kind: AskKind::Permission,
        title,
        diff,
        options: options.collect(),
        fields: Vec::new(),
    };
    if let Some(fields) = qwen::form(&request.tool_call, MAX_QUESTION) {
        let title = fields.first().map(|first| first.title.clone()).unwrap_or_default();
        return asked(
            Ask { kind: AskKind::Question, title, fields, ..ask },
            "",
            None,
            ReplyFormat::PermissionWithAnswers,
        );
    }
    // A call with no input has its command in the title, and the ask's own title may be truncated.
    let detail = if call.input.is_empty() {
        request.tool_call.title.as_deref().unwrap_or_default()
    } else {
        &call.input
    };
    asked(ask, detail, (call.is_plan && !diff).then_some(AskMark::Plan), ReplyFormat::Permission)
}

pub fn question(request: Elicitation) -> Result<Asked> {
    ensure!(request.mode.is_none_or(|mode| mode == "form"), "only forms are supported");
    let required = request.requested_schema.required.unwrap_or_default();
    let fields = request
        .requested_schema
        .properties
        .into_iter()
        .map(|(key, schema)| field(required.contains(&key), key, schema));
    let option = |id: &str, name: &str, effect| AskOption { id: id.into(), name: name.into(), effect };
    let options =
        vec![option("accept", "Answer", Effect::AllowOnce), option("decline", "Decline", Effect::RejectOnce)];

    let title = label(&request.message, MAX_QUESTION);
    let detail = if title == request.message.trim() { "" } else { &request.message };
    asked(
        Ask {
            id: new_id(),
            kind: AskKind::Question,
            title,
            diff: false,
            options,
            fields: fields.collect::<Result<_>>()?,
        },
        detail,
        codex::is_asynchronous(&request.meta).then_some(AskMark::Lasting),
        ReplyFormat::Elicitation,
    )
}

fn field(required: bool, key: String, schema: Schema) -> Result<Field> {
    ensure!(!codex::is_secret(&schema.meta), "answers are logged, so none may be a secret");
    let among = schema.items.as_deref().unwrap_or(&schema);
    let plain = among.r#enum.iter().flatten().map(|value| Item { value: value.clone(), ..Item::default() });
    let choices = choices(among.one_of.clone().unwrap_or_else(|| plain.collect()));
    let kind = match (schema.r#type.as_str(), choices.is_empty()) {
        ("array", false) => FieldKind::AnyOf,
        (_, false) => FieldKind::OneOf,
        ("string", _) => FieldKind::Text,
        ("number", _) => FieldKind::Number,
        ("integer", _) => FieldKind::Integer,
        ("boolean", _) => FieldKind::Boolean,
        (other, _) => bail!("a field of type `{other}` is not supported"),
    };
    let title = label(schema.title.as_deref().unwrap_or(&key), MAX_QUESTION);
    Ok(Field {
        key,
        title,
        description: label(&schema.description.unwrap_or_default(), MAX_QUESTION),
        kind,
        required,
        choices,
    })
}

fn asked(ask: Ask, detail: &str, mark: Option<AskMark>, reply: ReplyFormat) -> Result<Asked> {
    ensure!(serde_json::to_vec(&ask)?.len() <= MAX_ASK, "its options and fields are over 64 KiB");
    Ok(Asked { ask, detail: detail.into(), mark, reply })
}

/// Builds the JSON-RPC result that answers an ask's request.
pub fn result(reply: ReplyFormat, verdict: Verdict, option: Option<String>, values: Values) -> Json {
    let plain = |value| match value {
        Value::Text(text) => json!(text),
        Value::Number(number) => json!(number),
        Value::Integer(number) => json!(number),
        Value::Boolean(yes) => json!(yes),
        Value::List(items) => json!(items),
    };
    match (reply, verdict, option) {
        (ReplyFormat::PermissionWithAnswers, Verdict::Answered, Some(option)) => {
            json!({"outcome": {"outcome": "selected", "optionId": option}, "answers": qwen::answers(values)})
        }
        (ReplyFormat::Permission | ReplyFormat::PermissionWithAnswers, _, Some(option)) => {
            json!({"outcome": {"outcome": "selected", "optionId": option}})
        }
        (ReplyFormat::Permission | ReplyFormat::PermissionWithAnswers, _, None) => {
            json!({"outcome": {"outcome": "cancelled"}})
        }
        (ReplyFormat::Elicitation, Verdict::Answered, _) => {
            let content: serde_json::Map<_, _> =
                values.into_iter().map(|(key, value)| (key, plain(value))).collect();
            json!({"action": "accept", "content": content})
        }
        (ReplyFormat::Elicitation, Verdict::Declined, _) => json!({"action": "decline"}),
        _ => json!({"action": "cancel"}),
    }
}
