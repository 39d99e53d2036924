//! The MCP tools that the host offers to agents. A [`Toolbox`] serves the holder of one pass.

mod browser;
mod delegation;

mod replies;

use std::{pin::pin, sync::Arc, time::Duration};

use futures_util::{FutureExt, future::BoxFuture};
use rmcp::{
    ErrorData, RoleServer, ServerHandler,
    handler::server::common::schema_for_input,
    model::{
        self, CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, Implementation,
        JsonObject, ListToolsResult, PaginatedRequestParams, ProgressNotificationParam, ServerCapabilities,
        ServerConfig,
    },
    service::RequestContext,
};
use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use tokio::time::{Instant, sleep};

use crate::{
    actors::conversation::tokens::{Kit, MAX_CALLS, McpToken},
    host::Host,
    protocol::{Code, Failure},
};
pub use replies::Collected;

/// Between signs of life during a call. opencode gives up after a minute without one.
const PROGRESS: Duration = Duration::from_secs(15);

type Result<T = ContentBlock, E = Failure> = std::result::Result<T, E>;

#[derive(Clone)]
pub struct Toolbox {
    host: Arc<Host>,
    pass: Arc<McpToken>,
}

/// A tool's arguments. The comments on their fields are what the agent reads.
trait Tool: DeserializeOwned + JsonSchema + Send + 'static {
    const NAME: &str;
    const PURPOSE: &str;

    fn run(self, toolbox: &Toolbox) -> impl Future<Output = Result> + Send;
}

struct Entry {
    name: &'static str,
    describe: fn() -> Result<model::Tool, String>,
    call: fn(&Toolbox, JsonObject) -> BoxFuture<'_, Result>,
}

const fn entry<T: Tool>() -> Entry {
    Entry {
        name: T::NAME,
        describe: || Ok(model::Tool::new(T::NAME, T::PURPOSE, schema_for_input::<T>()?)),
        call: |toolbox, mut arguments| {
            // Models write null for what they mean to leave out.
            arguments.retain(|_, value| !value.is_null());
            let wrong = |error: serde_json::Error| {
                bad(format!("The arguments of {} are wrong: {:.300}.", T::NAME, error.to_string()))
            };
            async move { serde_json::from_value::<T>(arguments.into()).map_err(wrong)?.run(toolbox).await }
                .boxed()
        },
    }
}

impl Host {
    /// The tools that a secret is good for, if any.
    pub fn toolbox(self: &Arc<Self>, secret: &str) -> Option<Toolbox> {
        self.passes.find(secret).map(|pass| Toolbox { host: self.clone(), pass })
    }
}

impl Toolbox {
    fn entries(&self) -> &'static [Entry] {
        if let Kit::Browser = self.pass.kit { browser::TOOLS } else { delegation::TOOLS }
    }

    /// When a call that begins now stops waiting, and says so.
    fn deadline(&self) -> Instant {
        Instant::now() + self.host.config.tool_call_seconds
    }

    async fn call(&self, request: CallToolRequestParams, context: RequestContext<RoleServer>) -> Result {
        let unknown = || bad(format!("There is no tool `{:.100}` here.", request.name));
        let entry = self.entries().iter().find(|entry| entry.name == request.name).ok_or_else(unknown)?;
        let crowded =
            |_| Code::Overloaded.because(format!("{MAX_CALLS} calls are under way. Wait for them."));
        let _place = self.pass.calls.try_acquire().map_err(crowded)?;
        let mut call = (entry.call)(self, request.arguments.unwrap_or_default());
        let mut ended = pin!(self.pass.turn_ended.notified());
        for beat in 1u32.. {
            tokio::select! {
                biased;
                () = self.pass.revoked.cancelled() => return Err(Code::Revoked.because("These tools have been withdrawn.")),
                () = &mut ended => break,
                () = context.ct.cancelled() => break,
                result = &mut call => return result,
                () = sleep(PROGRESS.min(self.host.config.tool_call_seconds / 2)) => {}
            }
            // Not beside the call: rmcp would let the result overtake it, and no progress may follow a result.
            if let Some(token) = context.meta.get_progress_token() {
                let _ =
                    context.peer.notify_progress(ProgressNotificationParam::new(token, beat.into())).await;
            }
        }
        Err(Code::Cancelled.because("The call was cancelled."))
    }
}

impl ServerHandler for Toolbox {
    fn get_info(&self) -> ServerConfig {
        let advice = if let Kit::Browser = self.pass.kit { browser::ADVICE } else { delegation::ADVICE };
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
            .with_server_info(Implementation::new("daymark", env!("CARGO_PKG_VERSION")))
            .with_instructions(advice)
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        let tools = self.entries().iter().map(|entry| (entry.describe)()).collect::<Result<_, _>>();
        tools.map(ListToolsResult::with_all_items).map_err(|why| ErrorData::internal_error(why, None))
    }

    /// A failure is a result, which the model reads and can act on.
    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let result = match self.call(request, context).await {
            Ok(content) => CallToolResult::success(vec![content]),
            Err(failure) => CallToolResult::error(vec![ContentBlock::text(failure.message)]),
        };
        Ok(result.into())
    }
}

fn bad(why: impl ToString) -> Failure {
    Code::BadRequest.because(why)
}
