//! Chooses which of an agent's sign-in methods to offer the user, and how to run each.

use std::collections::BTreeMap;

use super::recipes::SignInCommand;
use crate::{drivers::acp::auth::AuthMethod, events::label, protocol::sign_in::SignInOption};

/// The id of the method that runs a recipe's command.
const COMMAND: &str = "command";
const MAX_METHODS: usize = 16;

pub enum SignInFlow {
    /// Run the agent's program in a terminal. With `appended`, `args` follow its configured arguments.
    Terminal { args: Vec<String>, appended: bool, env: BTreeMap<String, String> },
    /// Send ACP's `authenticate`.
    Authenticate,
}

/// Returns the methods that need no credential from Daymark, best first.
pub fn flows(
    advertised: Vec<AuthMethod>,
    command: Option<&SignInCommand>,
) -> Vec<(SignInOption, SignInFlow)> {
    let mut flows = Vec::new();
    for AuthMethod { id, name, description, kind, args, env, meta } in advertised {
        let flow = match (kind.as_deref(), command) {
            (Some("terminal"), _) => SignInFlow::Terminal { args, appended: true, env },
            // A built-in agent's other methods open a browser on the host, or want a key.
            (_, Some(command)) if command.recipe.link_method == Some(&id) => SignInFlow::Authenticate,
            (None | Some("agent"), None) if meta.is_none() => SignInFlow::Authenticate,
            _ => continue,
        };
        let description = label(&description.unwrap_or_default(), 300);
        flows.push((SignInOption { id, name: Some(label(&name, 100)), description }, flow));
    }
    flows.truncate(MAX_METHODS);

    let has_terminal = flows.iter().any(|(_, flow)| matches!(flow, SignInFlow::Terminal { .. }));
    if let Some(SignInCommand { recipe, args, line }) = command.filter(|_| !has_terminal) {
        let env = recipe.env.iter().map(|&(name, value)| (name.into(), value.into())).collect();
        let method = SignInOption { id: COMMAND.into(), name: None, description: line.clone() };
        flows.push((method, SignInFlow::Terminal { args: args.clone(), appended: false, env }));
    }
    flows
}
