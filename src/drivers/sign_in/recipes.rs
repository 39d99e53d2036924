//! How each built-in agent signs in, and which of an agent's ways a person is offered.

use std::collections::BTreeMap;

use crate::{drivers::acp::auth::AuthMethod, events::label, protocol::sign_in::SignInOption};

/// The id of the method that runs a recipe's command.
const COMMAND: &str = "command";
const MAX_METHODS: usize = 16;

pub struct Recipe {
    /// The arguments that make its program sign in, in place of those that make it speak ACP.
    pub args: &'static [&'static str],
    /// Keeps it from opening a browser on the host, where the person may not be.
    env: &'static [(&'static str, &'static str)],
    /// The ACP method that shows a link and a device code.
    link_method: Option<&'static str>,
    /// The ACP method that takes an API key from the agent's own environment.
    pub key_method: Option<&'static str>,
    /// Only a notification tells that it is signed out, until a prompt fails.
    pub reports_status: bool,
}

/// Started with no arguments, it asks how to sign in.
pub const QWEN: Recipe =
    Recipe { args: &[], env: &[], link_method: None, key_method: None, reports_status: false };
pub const GEMINI: Recipe = Recipe { env: &[("NO_BROWSER", "true")], ..QWEN };
pub const OPENCODE: Recipe = Recipe { args: &["auth", "login"], ..QWEN };
pub const CLAUDE: Recipe = Recipe { args: &["--cli", "auth", "login"], reports_status: true, ..QWEN };
pub const CODEX: Recipe = Recipe {
    args: &["login"],
    link_method: Some("chat-gpt-device-code"),
    key_method: Some("api-key"),
    ..QWEN
};

/// A built-in agent's recipe, fitted to how the agent is configured.
#[derive(Clone)]
pub struct SignInCommand {
    pub recipe: &'static Recipe,
    /// All the arguments after the program.
    pub args: Vec<String>,
    /// The command line, for a person to type.
    pub line: String,
}

pub enum Way {
    /// Run the agent's program in a terminal. With `appended`, `args` follow its configured arguments.
    Terminal { args: Vec<String>, appended: bool, env: BTreeMap<String, String> },
    /// Send ACP's `authenticate`.
    Authenticate,
}

/// The ways that need no credential from Daymark, best first.
pub fn ways(advertised: Vec<AuthMethod>, command: Option<&SignInCommand>) -> Vec<(SignInOption, Way)> {
    let mut ways = Vec::new();
    for AuthMethod { id, name, description, kind, args, env, meta } in advertised {
        let way = match (kind.as_deref(), command) {
            (Some("terminal"), _) => Way::Terminal { args, appended: true, env },
            // A built-in agent's other methods open a browser on the host, or want a key.
            (_, Some(command)) if command.recipe.link_method == Some(&id) => Way::Authenticate,
            (None | Some("agent"), None) if meta.is_none() => Way::Authenticate,
            _ => continue,
        };
        let description = label(&description.unwrap_or_default(), 300);
        ways.push((SignInOption { id, name: Some(label(&name, 100)), description }, way));
    }
    ways.truncate(MAX_METHODS);

    let has_terminal = ways.iter().any(|(_, way)| matches!(way, Way::Terminal { .. }));
    if let Some(SignInCommand { recipe, args, line }) = command.filter(|_| !has_terminal) {
        let env = recipe.env.iter().map(|&(name, value)| (name.into(), value.into())).collect();
        let method = SignInOption { id: COMMAND.into(), name: None, description: line.clone() };
        ways.push((method, Way::Terminal { args: args.clone(), appended: false, env }));
    }
    ways
}
