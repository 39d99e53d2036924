//! How each built-in agent signs in.

pub struct Recipe {
    /// The arguments that start the sign-in, used instead of the ACP arguments.
    pub args: &'static [&'static str],
    /// Variables that stop the agent from opening a browser on the host, where the user may not be.
    pub env: &'static [(&'static str, &'static str)],
    /// The ACP method that shows a link and a device code.
    pub link_method: Option<&'static str>,
    /// The ACP method that takes an API key from the agent's own environment.
    pub key_method: Option<&'static str>,
    /// The agent reports being signed out in a notification, and otherwise only when a prompt fails.
    pub reports_status: bool,
}

/// Qwen asks how to sign in when it is started with no arguments.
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
