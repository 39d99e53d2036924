//! Handlers for the pull request of a workspace's current branch.

use super::{Answer, Call, Result, bad, files::in_workspace};
use crate::{
    drivers::github::GitHub,
    protocol::{chat::Sent, methods::*, pull_request::*},
    store::Store,
};

in_workspace! {
    PrStatus {} => |it| GitHub::new(it).status().await;
    PrComments {} => |it| GitHub::new(it).comments().await;
}

impl Answer for PrDraft {
    async fn answer(self, call: &Call, (): &()) -> Result<PullRequestDraft> {
        let worktree_base = call.worktree(self.workspace).ok().map(|worktree| worktree.base);
        GitHub::new(call.open(self.workspace).await?).draft(self.base, worktree_base).await
    }
}

impl Answer for PrCreate {
    async fn answer(self, call: &Call, (): &()) -> Result<NewPullRequest> {
        let Self { workspace, branch, base, title, body, draft } = self;
        let wanted = PullRequestDraft { branch, base, title, body, uncommitted: false };
        GitHub::new(call.open(workspace).await?).create(&wanted, draft.unwrap_or(false)).await
    }
}

impl Answer<Store> for PrSend {
    async fn answer(self, call: &Call, store: &Store) -> Result<Sent> {
        let Self { conversation, check, comments } = self;
        let github = GitHub::new(call.open(call.listing(conversation).await?.workspace).await?);
        let text = match (check, comments.unwrap_or_default().as_slice()) {
            (Some(check), []) => github.message_about_check(&check).await?,
            (None, comments @ [_, ..]) => github.message_about_comments(comments).await?,
            _ => return Err(bad("Give either a check or some comments.")),
        };
        let send = ChatSend { conversation, text, attachments: None, mentions: None, now: None, at: None };
        send.answer(call, store).await
    }
}
