//! The MCP tools that the host offers to agents. A [`Toolbox`] serves the holder of one token.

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
    actors::conversation::tokens::{MAX_CALLS, McpToken, McpTokens, Toolset},
    api::{CallContext, WorkspaceBrowsers, WorkspaceService},
    protocol::{Code, Failure},
};

use replies::Collected;

/// The interval between progress notifications during a call. opencode gives up after a minute without one.
const PROGRESS_INTERVAL: Duration = Duration::from_secs(15);

type Result<T = ContentBlock, E = Failure> = std::result::Result<T, E>;

/// The services that the tools use, shared by all agents.
pub struct Tools {
    tokens: Arc<McpTokens>,
    context: Arc<CallContext>,
    browsers: WorkspaceBrowsers,
    workspaces: WorkspaceService,
    /// How long a tool waits before it tells the agent to call again.
    call_timeout: Duration,
    /// Kept here rather than with a token, because a parent keeps its context from one launch to the next.
    collected: Collected,
}

/// The tools as offered to the holder of one token.
#[derive(Clone)]
pub struct Toolbox {
    tools: Arc<Tools>,
    token: Arc<McpToken>,
    /// An earlier host was sent this request too, and went down before it had answered.
    repeated: bool,
}

/// A tool, implemented on the type of its arguments. The agent reads the doc comments on that type's fields.
trait Tool: DeserializeOwned + JsonSchema + Send + 'static {
    const NAME: &str;
    const DESCRIPTION: &str;
    /// Whether a call that was cut can simply be run again.
    const IS_REPEATABLE: bool = false;

    fn run(self, toolbox: &Toolbox) -> impl Future<Output = Result> + Send;
}

struct Entry {
    name: &'static str,
    is_repeatable: bool,
    describe: fn() -> Result<model::Tool, String>,
    call: fn(&Toolbox, JsonObject) -> BoxFuture<'_, Result>,
}

const fn entry<T: Tool>() -> Entry {
    Entry {
        name: T::NAME,
        is_repeatable: T::IS_REPEATABLE,
        describe: || Ok(model::Tool::new(T::NAME, T::DESCRIPTION, schema_for_input::<T>()?)),
        call: |toolbox, mut arguments| {
            // Models often send null for an argument that they mean to leave out.
            arguments.retain(|_, value| !value.is_null());
            let wrong = |error: serde_json::Error| {
                bad(format!("The arguments of {} are wrong: {:.300}.", T::NAME, error.to_string()))
            };
            async move { serde_json::from_value::<T>(arguments.into()).map_err(wrong)?.run(toolbox).await }
                .boxed()
        },
    }
}

impl Tools {
    pub fn new(
        tokens: Arc<McpTokens>,
        context: Arc<CallContext>,
        browsers: WorkspaceBrowsers,
        workspaces: WorkspaceService,
        call_timeout: Duration,
    ) -> Self {
        Self { tokens, context, browsers, workspaces, call_timeout, collected: Collected::default() }
    }

    /// Returns `None` unless `secret` belongs to a valid token.
    pub fn toolbox(self: &Arc<Self>, secret: &str, repeated: bool) -> Option<Toolbox> {
        self.tokens.find(secret).map(|token| Toolbox { tools: self.clone(), token, repeated })
    }
}

impl Toolbox {
    fn entries(&self) -> &'static [Entry] {
        if let Toolset::Browser = self.token.toolset { browser::TOOLS } else { delegation::TOOLS }
    }

    /// The time at which a call that begins now stops waiting and tells the agent to call again.
    fn deadline(&self) -> Instant {
        Instant::now() + self.tools.call_timeout
    }

    /// The result of a call whose outcome was lost. It tells the agent how to find out.
    async fn cut(&self) -> Failure {
        let advice = match self.token.toolset {
            Toolset::Browser => browser::AFTER_CUT.into(),
            Toolset::Delegation(_) => self.advice_after_cut().await,
        };
        Code::OutcomeUnknown.because(format!(
            "The host restarted during this call, which may or may not have taken effect. {advice}"
        ))
    }

    async fn call(&self, request: CallToolRequestParams, context: RequestContext<RoleServer>) -> Result {
        let unknown = || bad(format!("There is no tool `{:.100}` here.", request.name));
        let entry = self.entries().iter().find(|entry| entry.name == request.name).ok_or_else(unknown)?;
        if self.repeated && !entry.is_repeatable {
            return Err(self.cut().await);
        }
        let overloaded =
            |_| Code::Overloaded.because(format!("{MAX_CALLS} calls are under way. Wait for them."));
        let _permit = self.token.calls.try_acquire().map_err(overloaded)?;
        let mut call = (entry.call)(self, request.arguments.unwrap_or_default());
        let mut ended = pin!(self.token.turn_ended.notified());
        for progress in 1u32.. {
            tokio::select! {
                biased;
                () = self.token.cut.cancelled() => return Err(self.cut().await),
                () = self.token.revoked.cancelled() => return Err(Code::Revoked.because("These tools have been withdrawn.")),
                () = &mut ended => break,
                () = context.ct.cancelled() => break,
                result = &mut call => return result,
                () = sleep(PROGRESS_INTERVAL.min(self.tools.call_timeout / 2)) => {}
            }
            // The call is not polled while progress is sent. Otherwise rmcp could let the result overtake the
            // notification, and MCP allows no progress after a result.
            if let Some(token) = context.meta.get_progress_token() {
                let _ = context
                    .peer
                    .notify_progress(ProgressNotificationParam::new(token, progress.into()))
                    .await;
            }
        }
        Err(Code::Cancelled.because("The call was cancelled."))
    }
}

impl ServerHandler for Toolbox {
    fn get_info(&self) -> ServerConfig {
        let instructions = if let Toolset::Browser = self.token.toolset {
            browser::INSTRUCTIONS
        } else {
            delegation::INSTRUCTIONS
        };
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
            .with_server_info(Implementation::new("daymark", env!("CARGO_PKG_VERSION")))
            .with_instructions(instructions)
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        let tools = self.entries().iter().map(|entry| (entry.describe)()).collect::<Result<_, _>>();
        tools.map(ListToolsResult::with_all_items).map_err(|why| ErrorData::internal_error(why, None))
    }

    /// A failure is returned as a tool result, not a protocol error, so that the model can read it and react.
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
