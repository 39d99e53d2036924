//! An agent's requests for a person, as asks, and their answers back in ACP.

use anyhow::{Result, bail, ensure};
use serde_json::json;

use super::{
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

/// The ask, and the whole command or diff that it is about.
pub fn permission(request: &PermissionRequest, call: &Call) -> Result<(Ask, String)> {
    let options = request.options.iter().map(|option| AskOption {
        id: option.option_id.clone(),
        name: label(&option.name, MAX_TITLE),
        // What is not known to allow is never shown as allowing.
        effect: option.kind.parse().unwrap_or(Effect::RejectOnce),
    });
    let Tool { title, diff, .. } = call.tool.clone();
    // The title may have been cut, and with nothing else to go on it is the command.
    let detail = if call.input.is_empty() {
        request.tool_call.title.as_deref().unwrap_or_default()
    } else {
        &call.input
    };
    asked(
        Ask {
            id: new_id(),
            kind: AskKind::Permission,
            title,
            diff,
            options: options.collect(),
            fields: Vec::new(),
        },
        detail,
    )
}

pub fn question(request: Elicitation) -> Result<(Ask, String)> {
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
    )
}

fn field(required: bool, key: String, schema: Schema) -> Result<Field> {
    ensure!(
        !schema.meta.as_ref().is_some_and(|meta| meta.codex.is_secret),
        "answers are logged, so none may be a secret"
    );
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

fn asked(ask: Ask, detail: &str) -> Result<(Ask, String)> {
    ensure!(serde_json::to_vec(&ask)?.len() <= MAX_ASK, "its options and fields are over 64 KiB");
    Ok((ask, detail.into()))
}

/// The result for the request that an ask came from.
pub fn result(kind: AskKind, verdict: Verdict, option: Option<String>, values: Values) -> serde_json::Value {
    let plain = |value| match value {
        Value::Text(text) => json!(text),
        Value::Number(number) => json!(number),
        Value::Integer(number) => json!(number),
        Value::Boolean(yes) => json!(yes),
        Value::List(items) => json!(items),
    };
    match (kind, verdict, option) {
        (AskKind::Permission, _, Some(option)) => {
            json!({"outcome": {"outcome": "selected", "optionId": option}})
        }
        (AskKind::Permission, _, None) => json!({"outcome": {"outcome": "cancelled"}}),
        (AskKind::Question, Verdict::Answered, _) => {
            let content: serde_json::Map<_, _> =
                values.into_iter().map(|(key, value)| (key, plain(value))).collect();
            json!({"action": "accept", "content": content})
        }
        (AskKind::Question, Verdict::Declined, _) => json!({"action": "decline"}),
        _ => json!({"action": "cancel"}),
    }
}
