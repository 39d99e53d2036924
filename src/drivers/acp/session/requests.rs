//! Handles the agent's requests: permissions, questions and extension methods.

use anyhow::Result;
use serde_json::{Value as Json, json, value::RawValue};

use super::{OpenRequest, Session};
use crate::{
    drivers::acp::{
        asks::{self, Asked},
        dialects,
        schema::{CancelRequest, PermissionRequest},
    },
    events::conversation::{AskMark, Report},
};

impl Session<'_> {
    pub(super) fn handle_request(&mut self, id: Option<Json>, method: &str, params: &RawValue) -> Result<()> {
        let asked = match method {
            "session/request_permission" => {
                self.agent.parse(method, params).and_then(|request: PermissionRequest| {
                    asks::permission(&request, self.updates.tool(&request.tool_call))
                })
            }
            "elicitation/create" => self.agent.parse(method, params).and_then(asks::question),
            "$/cancel_request" => {
                let CancelRequest { request_id } = self.agent.parse(method, params).unwrap_or_default();
                let ask = self.asks.iter().find(|(_, request)| request.id == request_id).map(|(ask, _)| *ask);
                if let Some(id) = ask {
                    self.report(Report::AskWithdrawn { id });
                }
                return Ok(());
            }
            _ => {
                let Some(signals) = dialects::in_request(method, params) else {
                    return self.agent.decline(id, -32601, "Method not found");
                };
                signals.into_iter().for_each(|signal| self.updates.signal(signal));
                return id.map_or(Ok(()), |id| self.agent.send(json!({"id": id, "result": {}})));
            }
        };
        match (asked, id) {
            (Ok(Asked { ask, detail, mark, reply }), Some(request)) => {
                let blocks = mark != Some(AskMark::Lasting);
                self.asks.insert(ask.id, OpenRequest { id: request, reply, blocks });
                self.report(Report::Asked { ask, detail, mark });
                Ok(())
            }
            (Ok(_), None) => Ok(()),
            (Err(error), id) => {
                self.warn(format!("{} asked something that cannot be shown: {error:#}.", self.agent.title));
                self.agent.decline(id, -32602, &format!("Daymark cannot ask this: {error:#}"))
            }
        }
    }
}
