//! An agent's requests for a person, as asks, and their answers back in ACP.

use anyhow::{Result, bail, ensure};
use serde_json::{Value as Json, json};

use super::{
    dialects::{codex, qwen},
    schema::{Elicitation, Item, PermissionRequest, Schema},
    settings::choices,
    tools::Call,
};
use crate::events::{AskId, conversation::*, label};

/// An open ask is held in memory and sent whole, so all of it but its detail must be small.
const MAX_ASK: usize = 64 << 10;
const MAX_QUESTION: usize = 2000;

fn new_id() -> AskId {
    AskId(uuid::Uuid::now_v7())
}

#[derive(Debug)]
pub struct Asked {
    pub ask: Ask,
    /// The whole command, diff or plan that it is about.
    pub detail: String,
    pub mark: Option<AskMark>,
    pub reply: Reply,
}

/// The form that the agent expects its answer in.
#[derive(Clone, Copy, Debug)]
pub enum Reply {
    Permission,
    Elicitation,
    /// A question that came as a permission request.
    PermissionWithAnswers,
}

pub fn permission(request: &PermissionRequest, call: &Call) -> Result<Asked> {
    let options = request.options.iter().map(|option| AskOption {
        id: option.option_id.clone(),
        name: label(&option.name, MAX_TITLE),
        // What is not known to allow is never shown as allowing.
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
            Reply::PermissionWithAnswers,
        );
    }
    // The title may have been cut, and with nothing else to go on it is the command.
    let detail = if call.input.is_empty() {
        request.tool_call.title.as_deref().unwrap_or_default()
    } else {
        &call.input
    };
    asked(ask, detail, (call.is_plan && !diff).then_some(AskMark::Plan), Reply::Permission)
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
        Reply::Elicitation,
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

fn asked(ask: Ask, detail: &str, mark: Option<AskMark>, reply: Reply) -> Result<Asked> {
    ensure!(serde_json::to_vec(&ask)?.len() <= MAX_ASK, "its options and fields are over 64 KiB");
    Ok(Asked { ask, detail: detail.into(), mark, reply })
}

/// The result for the request that an ask came from.
pub fn result(reply: Reply, verdict: Verdict, option: Option<String>, values: Values) -> Json {
    let plain = |value| match value {
        Value::Text(text) => json!(text),
        Value::Number(number) => json!(number),
        Value::Integer(number) => json!(number),
        Value::Boolean(yes) => json!(yes),
        Value::List(items) => json!(items),
    };
    match (reply, verdict, option) {
        (Reply::PermissionWithAnswers, Verdict::Answered, Some(option)) => {
            json!({"outcome": {"outcome": "selected", "optionId": option}, "answers": qwen::answers(values)})
        }
        (Reply::Permission | Reply::PermissionWithAnswers, _, Some(option)) => {
            json!({"outcome": {"outcome": "selected", "optionId": option}})
        }
        (Reply::Permission | Reply::PermissionWithAnswers, _, None) => {
            json!({"outcome": {"outcome": "cancelled"}})
        }
        (Reply::Elicitation, Verdict::Answered, _) => {
            let content: serde_json::Map<_, _> =
                values.into_iter().map(|(key, value)| (key, plain(value))).collect();
            json!({"action": "accept", "content": content})
        }
        (Reply::Elicitation, Verdict::Declined, _) => json!({"action": "decline"}),
        _ => json!({"action": "cancel"}),
    }
}
