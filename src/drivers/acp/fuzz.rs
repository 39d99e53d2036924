//! Fuzz tests: any output of an agent is either skipped or becomes valid records and asks.

use serde::de::DeserializeOwned;
use serde_json::value::RawValue;

use super::{
    asks,
    history::History,
    lines::{Incoming, parse_line},
    schema::PermissionRequest,
    updates::Updates,
};
use crate::{
    events::{
        conversation::{Command, Conversation, Event, Head, Report},
        testing::{Scenario, given},
    },
    fuzz::{Fuzz, lines},
    protocol::transcript::{PAGE_BYTES, json_size},
};

const TALK: &str = r#"{"sessionUpdate":"user_message_chunk","messageId":"u","content":{"type":"text","text":"Go","annotations":{"audience":["user"]}}}
{"sessionUpdate":"agent_thought_chunk","content":{"type":"text","text":"Hm"}}
{"sessionUpdate":"agent_message_chunk","messageId":"m","content":{"type":"resource_link","uri":"file:///a"}}
{"sessionUpdate":"plan","entries":[{"content":"Look","status":"in_progress"}]}
{"sessionUpdate":"session_info_update","_meta":{"codex":{"threadStatus":{"type":"systemError"}}}}
{"sessionUpdate":"agent_message_chunk","content":{"type":"text","text":"Over quota"}}
{"sessionUpdate":"usage_update","used":1,"size":2,"cost":{"amount":0.5,"currency":"USD"}}"#;

const TOOLS: &str = r#"{"sessionUpdate":"tool_call","toolCallId":"a","title":"ls","kind":"execute","rawInput":{"command":"ls"}}
{"sessionUpdate":"tool_call_update","toolCallId":"a","status":"in_progress","rawOutput":"one"}
{"sessionUpdate":"tool_call","toolCallId":"b","kind":"edit","content":[{"type":"diff","path":"/a","oldText":"a\n","newText":"b\n"}]}
{"sessionUpdate":"tool_call_update","toolCallId":"a","content":[{"type":"content","content":{"type":"text","text":"one two"}}]}
{"sessionUpdate":"tool_call_update","toolCallId":"b","_meta":{"terminal_output_delta":{"data":"é"}}}
{"sessionUpdate":"tool_call_update","toolCallId":"a","status":"completed","rawOutput":"one two three"}
{"sessionUpdate":"tool_call","toolCallId":"c","rawInput":{"todos":[{"content":"Look","status":"completed"}]}}"#;

const EXTRAS: &str = r#"{"sessionUpdate":"notice","severity":"info","title":"Mind","description":"this"}
{"sessionUpdate":"agent_message_chunk","content":{"type":"image","mimeType":"image/png","data":"aGk=","uri":"file:///a.png"}}
{"sessionUpdate":"compaction_update","compactionId":"c","status":"completed","summary":[{"type":"text","text":"So far"}]}
{"sessionUpdate":"subagent_update","sessionId":"c","title":"Look","state":{"state":"running"}}
{"sessionUpdate":"session_info_update","title":"A title"}
{"sessionUpdate":"usage_update","used":1,"size":2,"_meta":{"_claude/rateLimit":{"status":"rejected","resetsAt":1800000000}}}"#;

const OFFERS: &str = r#"{"sessionUpdate":"available_commands_update","availableCommands":[{"name":"a","description":"b","input":{"hint":"c"}}]}
{"sessionUpdate":"config_option_update","configOptions":[{"id":"mode","name":"Mode","category":"mode","currentValue":"a","options":[{"name":"All","options":[{"value":"a"}]}]}]}
{"sessionUpdate":"current_mode_update","currentModeId":"b"}"#;

const CALLS: &str = r#"{"id":1,"result":{"sessionId":"s","modes":{"currentModeId":"a","availableModes":[{"id":"a","name":"A"}]}}}
{"id":"p","method":"session/request_permission","params":{"toolCall":{"toolCallId":"a","title":"rm"},"options":[{"optionId":"y","name":"Yes","kind":"allow_once"}]}}
{"id":2,"method":"elicitation/create","params":{"mode":"form","message":"Which?","requestedSchema":{"required":["a"],"properties":{"a":{"type":"array","items":{"enum":["x"]}},"b":{"oneOf":[{"const":"y","title":"Y"}]},"c":{"type":"number"}}}}}
{"id":3,"error":{"code":-32000,"message":"Sign in","data":{"details":"now"}}}"#;

fn notifications(updates: &str) -> String {
    let line = |update| format!(r#"{{"method":"session/update","params":{{"update":{update}}}}}"#);
    updates.lines().map(line).collect::<Vec<_>>().join("\n")
}

fn parse<T: DeserializeOwned>(raw: &RawValue) -> Option<T> {
    serde_json::from_str(raw.get()).ok()
}

/// A conversation with a running turn, and the driver's state for it.
struct Harness {
    chat: Option<Scenario<Conversation>>,
    updates: Updates,
    history: History,
    events: Vec<Event>,
}

impl Harness {
    fn new() -> Self {
        let (workspace, agent, choices, id, by, extras) = Default::default();
        let chat = given([
            Command::Create { workspace, agent, choices, parent: None },
            Command::Send { id, by, text: "Go".into(), extras, now: false },
            Command::Report { launch: 3, report: Report::Ready { session: "s".into(), resumed: false } },
        ]);
        Self {
            chat: Some(chat),
            updates: Updates::default(),
            history: History::default(),
            events: Vec::new(),
        }
    }

    fn feed_line(&mut self, line: &[u8]) -> Option<()> {
        match parse_line(&String::from_utf8_lossy(line))? {
            Incoming::Update(update) => {
                self.history.apply_update(&update);
                self.updates.apply_update(&update);
            }
            Incoming::Response { result: Ok(result), .. } => {
                self.updates.settings.apply_state(parse(&result)?);
                self.updates.report_settings();
            }
            Incoming::Response { result: Err(rpc_error), .. } => _ = rpc_error.needs_sign_in(),
            Incoming::Request { method, params, .. } => {
                let asks::Asked { ask, detail, mark, .. } = if method == "elicitation/create" {
                    asks::question(parse(&params)?).ok()?
                } else {
                    let request: PermissionRequest = parse(&params)?;
                    asks::permission(&request, self.updates.tool(&request.tool_call)).ok()?
                };
                self.report(Report::Asked { ask, detail, mark });
            }
            Incoming::Garbage(_) => return None,
        }
        Some(())
    }

    fn flush(&mut self) {
        let outputs = self.updates.take();
        self.report(Report::Output(outputs));
    }

    /// Applies a report, which also round-trips each event and state through the codec.
    fn report(&mut self, report: Report) {
        self.chat = self.chat.take().map(|chat| chat.and(Command::Report { launch: 3, report }));
        self.events.extend(self.chat.iter().flat_map(Scenario::events).cloned());
    }
}

#[test]
fn lines_from_an_agent() {
    let samples = [
        notifications(TALK),
        notifications(TOOLS),
        notifications(EXTRAS),
        notifications(OFFERS),
        CALLS.into(),
    ];
    Fuzz { cases: 500, memory: 32 << 20, samples: samples.map(|it| lines(&it)).into() }.run(|input| {
        let mut harness = Harness::new();
        let mut understood = true;
        for batch in input.chunks(3) {
            batch.iter().for_each(|line| understood &= harness.feed_line(line).is_some());
            harness.flush();
        }
        harness.history.end_turn();
        harness.updates.end_turn();
        harness.flush();
        let fits = |head: Head| json_size(&head) < PAGE_BYTES - 1024;
        assert!(
            harness.events.into_iter().filter_map(Event::head).all(fits),
            "a record is larger than a page"
        );
        understood
    });
}

#[test]
fn an_empty_output_between_two_others_doubles_nothing() {
    let mut harness = Harness::new();
    for output in ["one", "", "one two"] {
        let update =
            format!(r#"{{"sessionUpdate":"tool_call_update","toolCallId":"a","rawOutput":"{output}"}}"#);
        harness.feed_line(notifications(&update).as_bytes()).unwrap();
        harness.flush();
    }
    assert_eq!(harness.events.into_iter().filter_map(Event::into_text).collect::<String>(), "one two");
}
