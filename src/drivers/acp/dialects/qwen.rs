//! Qwen's quirks: it sends questions as permission requests, and background task results as replies.

use serde_json::{Value as Json, json};

use super::Signal;
use crate::{
    drivers::acp::schema::{Text, Update, lenient, parse_as},
    events::{conversation::*, label},
};

lenient! {
    struct Meta {
        tool_name: Option<String>,
        qwen_questions: Vec<Question>,
        source: Option<String>,
        background_task: Option<Task>,
        parent_tool_call_id: Option<String>,
    }

    struct Task {
        tool_use_id: String,
    }

    struct Input {
        questions: Vec<Question>,
    }

    struct Question {
        header: Text,
        question: Text,
        options: Vec<Answer>,
        multi_select: bool,
    }

    struct Answer {
        label: Text,
        description: Text,
    }
}

fn meta(update: &Update) -> Meta {
    parse_as(&update.meta).unwrap_or_default()
}

pub fn in_request(method: &str) -> Option<Vec<Signal>> {
    match method {
        "_qwencode/start_turn" => Some(vec![Signal::Busy(true)]),
        "_qwencode/end_turn" => Some(vec![Signal::Busy(false)]),
        _ => None,
    }
}

/// Tracks background subagents, each identified by the tool call that launched it.
pub fn in_update(update: &Update) -> Option<Signal> {
    let Meta { tool_name, background_task, .. } = meta(update);
    let launched =
        || update.content.as_ref().is_some_and(|it| it.get().contains("\"Background agent launched"));
    match background_task {
        Some(task) => Some(Signal::Task { id: task.tool_use_id, running: false }),
        None if tool_name.is_some_and(|name| name == "agent") && launched() => {
            Some(Signal::Task { id: update.tool_call_id.clone(), running: true })
        }
        None => None,
    }
}

pub fn in_reply(update: &Update, text: &str) -> Option<Signal> {
    is_injected(update).then(|| Signal::Notice(text.into()))
}

/// Whether this is Qwen's own message about a background task, rather than the model's or the user's.
pub fn is_injected(update: &Update) -> bool {
    matches!(meta(update).source.as_deref(), Some("background_task_completed" | "background_notification"))
}

/// The tool call that started the subagent which this update comes from.
pub fn parent_call(update: &Update) -> Option<String> {
    meta(update).parent_tool_call_id
}

/// Builds a form from the questions in a permission request, if any. Each also gets a free-text field.
pub fn form(call: &Update, limit: usize) -> Option<Vec<Field>> {
    let Meta { tool_name, mut qwen_questions, .. } = meta(call);
    if qwen_questions.is_empty() && tool_name? == "ask_user_question" {
        qwen_questions = parse_as::<Input>(&call.raw_input)?.questions;
    }
    let fields = qwen_questions.into_iter().enumerate().flat_map(|(index, question)| {
        let choice = |answer: Answer| Choice {
            name: label(&answer.label, MAX_TITLE),
            description: label(&answer.description, 2 * MAX_TITLE),
            value: answer.label.0,
        };
        let choices = Field {
            key: format!("question_{index}"),
            title: label(&question.question, limit),
            description: String::new(),
            kind: if question.multi_select { FieldKind::AnyOf } else { FieldKind::OneOf },
            required: false,
            choices: question.options.into_iter().map(choice).collect(),
        };
        let free_text = Field {
            key: format!("question_{index}_other"),
            title: "Other".into(),
            description: label(&question.header, MAX_TITLE),
            kind: FieldKind::Text,
            required: false,
            choices: Vec::new(),
        };
        [choices, free_text]
    });
    Some(fields.collect::<Vec<_>>()).filter(|fields| !fields.is_empty())
}

/// The `answers` of the reply: one text for each question, by its index.
pub fn answers(values: Values) -> Json {
    let mut answers = std::collections::BTreeMap::<String, Vec<String>>::new();
    for (key, value) in values {
        let index = key.trim_start_matches("question_").trim_end_matches("_other");
        answers.entry(index.into()).or_default().extend(match value {
            Value::Text(text) => vec![text],
            Value::List(texts) => texts,
            Value::Number(_) | Value::Integer(_) | Value::Boolean(_) => Vec::new(),
        });
    }
    Json::Object(answers.into_iter().map(|(index, texts)| (index, json!(texts.join(", ")))).collect())
}
