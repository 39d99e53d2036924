//! `daymark pr`: shows and creates the pull request of a workspace's branch, and gives its feedback to an agent.

use anyhow::{Result, bail};

use super::{
    Context,
    chat::{describe_sent, find_conversation, read_text},
    output::table,
};
use crate::{
    client::Controller,
    events::WorkspaceId,
    protocol::{methods::*, pull_request::*},
};

#[derive(clap::Subcommand)]
pub enum Pr {
    /// Show the pull request of the current branch, and its checks
    Status(Folder),
    /// Push the current branch, and create its pull request
    Create(Create),
    /// Print the reviews, the comments, and the threads that are not resolved
    Comments(Folder),
    /// Send a conversation's agent the log of a failed check, or reviewers' comments
    Send(Send),
}

#[derive(clap::Args)]
pub struct Folder {
    #[arg(long, value_name = "FOLDER", default_value = ".")]
    workspace: String,
}

#[derive(clap::Args)]
pub struct Create {
    #[command(flatten)]
    folder: Folder,
    /// The title [default: the subject of the branch's first commit]
    #[arg(long, allow_hyphen_values = true)]
    title: Option<String>,
    /// The description, or - for standard input [default: from the commits and the repository's template]
    #[arg(long, allow_hyphen_values = true)]
    body: Option<String>,
    /// The branch to merge into [default: a worktree's base, or the repository's default branch]
    #[arg(long, value_name = "BRANCH")]
    base: Option<String>,
    /// Mark it as a draft
    #[arg(long)]
    draft: bool,
}

#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("feedback").required(true))]
pub struct Send {
    /// The conversation
    id: String,
    /// A failed check, by its id in `pr status`
    #[arg(long, value_name = "ID", group = "feedback")]
    check: Option<String>,
    /// A comment, by its id in `pr comments` (may be repeated)
    #[arg(long, value_name = "ID", group = "feedback")]
    comment: Vec<String>,
}

impl Pr {
    pub async fn run(self, context: &Context) -> Result<()> {
        let host = context.connect().await?;
        match self {
            Self::Status(folder) => status(context, &host, folder).await,
            Self::Create(create) => create.run(context, &host).await,
            Self::Comments(folder) => comments(context, &host, folder).await,
            Self::Send(Send { id, check, comment }) => {
                let conversation = find_conversation(context, &host, &id).await?;
                let sent = host.ask(PrSend { conversation, check, comments: Some(comment) }).await?;
                context.out.item(&sent, describe_sent(&sent))
            }
        }
    }
}

impl Folder {
    async fn find(&self, context: &Context, host: &Controller) -> Result<WorkspaceId> {
        Ok(context.workspace(host, &self.workspace).await?.id)
    }
}

async fn status(context: &Context, host: &Controller, folder: Folder) -> Result<()> {
    let workspace = context.workspace(host, &folder.workspace).await?;
    let found = match host.ask(PrStatus { workspace: workspace.id }).await? {
        PullRequestStatus::Found { pull_request } => pull_request,
        other => bail!(other.advice(workspace.connection.as_deref().unwrap_or("the host"))),
    };
    let PullRequest { number, title, url, state, base, review, checks, more_checks } = &found;
    let review = review.map(|review| format!(", review: {review}")).unwrap_or_default();
    let mut text = format!("#{number} {title}\n{url}\n{state}, into {base}{review}");
    if !checks.is_empty() {
        let rows = checks.iter().map(|it| [it.id.clone(), it.state.to_string(), it.name.clone()]);
        text += &format!("\n\n{}", table(["ID", "STATE", "CHECK"], rows).trim_end());
    }
    if *more_checks {
        text += "\nGitHub has more checks.";
    }
    context.out.item(&found, text)
}

async fn comments(context: &Context, host: &Controller, folder: Folder) -> Result<()> {
    let found = host.ask(PrComments { workspace: folder.find(context, host).await? }).await?;
    if found.more {
        eprintln!("GitHub has older comments too.");
    } else if found.comments.is_empty() {
        context.out.text("There is no comment.\n")?;
    }
    for comment in &found.comments {
        let PullRequestComment { id, author, place, text } = comment;
        let heading = format!("{id}  {author}  {}", place.as_deref().unwrap_or_default());
        context.out.item(comment, format!("{}\n{text}\n", heading.trim_end()))?;
    }
    Ok(())
}

impl Create {
    async fn run(self, context: &Context, host: &Controller) -> Result<()> {
        let workspace = self.folder.find(context, host).await?;
        let drafted = host.ask(PrDraft { workspace, base: self.base }).await?;
        if drafted.uncommitted {
            eprintln!("The uncommitted changes are not part of the pull request.");
        }
        let create = PrCreate {
            workspace,
            branch: drafted.branch,
            base: drafted.base,
            title: self.title.unwrap_or(drafted.title),
            body: self.body.map_or(Ok(drafted.body), read_text)?,
            draft: Some(self.draft),
        };
        let created = host.ask(create).await?;
        if created.existed {
            eprintln!("The branch was pushed to the pull request that it already had.");
        }
        context.out.item(&created, &created.url)
    }
}
