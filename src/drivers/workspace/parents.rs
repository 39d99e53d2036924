//! Creates the missing parent folders of a new or renamed file.

use super::{Result, Workspace, relative};
use crate::protocol::Code;

/// Runs `work`, which creates something at `path`. If parent folders are missing, this creates them and
/// retries. If the retry fails, the new folders are removed again.
pub async fn with_parents<F: Future<Output = Result>>(
    workspace: &dyn Workspace,
    path: &str,
    work: impl Fn() -> F,
) -> Result {
    match work().await {
        Err(failure) if failure.code == Code::NotFound => {}
        outcome => return outcome,
    }
    let path = relative(path)?;
    let mut made = Vec::new();
    let outcome = match make_parents(workspace, &path, &mut made).await {
        Ok(()) => work().await,
        failed => failed,
    };
    if outcome.is_err() {
        for folder in made.iter().rev() {
            let _ = workspace.delete(folder, false).await;
        }
    }
    outcome
}

async fn make_parents(workspace: &dyn Workspace, path: &str, made: &mut Vec<String>) -> Result {
    for (end, _) in path.match_indices('/') {
        match workspace.create(&path[..end], true).await {
            Ok(()) => made.push(path[..end].into()),
            Err(failure) if failure.code == Code::Exists => {}
            Err(failure) => return Err(failure),
        }
    }
    Ok(())
}
