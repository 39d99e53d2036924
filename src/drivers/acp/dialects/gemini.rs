//! Gemini's quirks: it reports mode changes as replies, and disables its tools in untrusted folders.

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
};

use serde::de::DeserializeOwned;
use serde_json::Value;

use super::Signal;
use crate::drivers::{agents::Launch, workspace::Program};

const TRUST_VARIABLE: &str = "GEMINI_CLI_TRUST_WORKSPACE";
/// Prints Gemini's trust rules and settings, separated by a NUL, unless the environment overrides both.
const READ_TRUST: &str = r#"[ -z "$GEMINI_CLI_TRUST_WORKSPACE" ] || exit
folder=${GEMINI_CLI_HOME:-$HOME}/.gemini
cat "${GEMINI_CLI_TRUSTED_FOLDERS_PATH:-$folder/trustedFolders.json}"; printf '\0'; cat "$folder/settings.json""#;
const MAX_FILES: usize = 4 << 20;

pub fn in_reply(text: &str) -> Option<Signal> {
    let mode = text.strip_prefix("[MODE_UPDATE] ")?;
    (!mode.contains(char::is_whitespace)).then(|| Signal::Mode(mode.into()))
}

pub fn means_session_missing(reason: &str) -> bool {
    reason.starts_with("Invalid session identifier \"") || reason.starts_with("No previous sessions found")
}

/// Detects text that Gemini inserts into a history: its preamble, and placeholders for tool calls.
pub fn is_injected(text: &str) -> bool {
    let placeholder = text.starts_with("[Function Call: ") || text.starts_with("[Function Response: ");
    text.starts_with("<session_context>") || (placeholder && text.ends_with(']'))
}

/// Gives Gemini in a worktree the trust that it has in `origin`, the workspace that the worktree came from.
pub async fn inherit_trust(agent: &str, launch: &mut Launch, origin: &str) {
    let Program { argv, env, dir, link } = &launch.program;
    let is_gemini =
        agent == "gemini" || argv.first().is_some_and(|program| Path::new(program).ends_with("gemini"));
    if !is_gemini || launch.folder == Path::new(origin) {
        return;
    }
    let is_local = link.is_none();
    let argv = ["sh", "-c", READ_TRUST].map(Into::into).into();
    let read = Program { argv, env: env.clone(), dir: dir.clone(), link: link.clone() }.finish(MAX_FILES);
    let Ok(Ok(read)) = tokio::time::timeout(launch.start_timeout, read).await else { return };
    let read = String::from_utf8_lossy(&read.stdout);
    let Some((rules, settings)) = read.split_once('\0') else { return };
    if parse::<Value>(settings)["security"]["folderTrust"]["enabled"] == false {
        return;
    }

    let mut resolved = Vec::new();
    for (path, level) in parse::<BTreeMap<String, String>>(rules) {
        let named = Path::new(&path);
        let folder = if level == "TRUST_PARENT" { named.parent().unwrap_or(named) } else { named };
        let real = if is_local { tokio::fs::canonicalize(folder).await.ok() } else { None };
        let trusts = level == "TRUST_FOLDER" || level == "TRUST_PARENT";
        resolved.push(Rule { folder: real.unwrap_or(folder.into()), rank: path.len(), trusts });
    }
    // A rule for this very worktree is the user's own choice.
    if resolved.iter().all(|rule| rule.folder != launch.folder) {
        let covering = resolved.iter().filter(|rule| Path::new(origin).starts_with(&rule.folder));
        let trusted = covering.max_by_key(|rule| (rule.rank, !rule.trusts)).is_some_and(|rule| rule.trusts);
        launch.program.env.insert(TRUST_VARIABLE.into(), trusted.to_string().into());
    }
}

struct Rule {
    folder: PathBuf,
    /// Gemini follows the rule with the longest path.
    rank: usize,
    trusts: bool,
}

/// Parses Gemini's JSON with comments. An invalid file gives the default value, which trusts nothing.
fn parse<T: DeserializeOwned + Default>(text: &str) -> T {
    let Ok(tokens) = regex::Regex::new(r#"(?s)("(?:[^"\\]|\\.)*")|//[^\n]*|/\*.*?\*/"#) else {
        return T::default();
    };
    serde_json::from_str(&tokens.replace_all(text, "$1")).unwrap_or_default()
}
