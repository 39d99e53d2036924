//! Reads and creates pull requests with the user's own `gh`, on the workspace's machine. `gh` keeps the token.
//!
//! A value always follows `--option=` or goes on standard input, so `gh` never reads it as an option.

mod checks;
mod comments;

use std::{ffi::OsString, sync::Arc, time::Duration};

use serde::{Deserialize, de::DeserializeOwned};
use url::Url;

use super::{
    git::{
        Git,
        publishing::{MAX_BODY, MAX_TITLE, check_distinct, web_link},
    },
    workspace::{Finished, Result, Workspace},
};
use crate::{
    events::{Digest, label},
    protocol::{Code, Failure, pull_request::*},
};

const TIMEOUT: Duration = Duration::from_secs(60);
const MAX_OUTPUT: usize = 64 << 20;
/// Runs `gh`, with an exit code of its own if that is not installed.
const RUN_GH: &str = r#"command -v gh >/dev/null || exit 127; exec gh "$@""#;
const NOT_INSTALLED: i32 = 127;
const NOT_SIGNED_IN: i32 = 4;

/// Overrides for the user's settings that would make `gh` prompt, or change its output.
const ENVIRONMENT: [(&str, &str); 6] = [
    ("GH_PROMPT_DISABLED", "1"),
    ("GH_NO_UPDATE_NOTIFIER", "1"),
    ("GH_FORCE_TTY", ""),
    ("GH_DEBUG", ""),
    ("CLICOLOR_FORCE", "0"),
    ("GIT_TERMINAL_PROMPT", "0"),
];

pub struct GitHub {
    workspace: Arc<dyn Workspace>,
    git: Git,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Viewed {
    number: u64,
    title: String,
    url: String,
    state: String,
    is_draft: bool,
    base_ref_name: String,
    review_decision: Option<String>,
    status_check_rollup: Option<Vec<checks::Reported>>,
}

impl GitHub {
    pub fn new(workspace: Arc<dyn Workspace>) -> Self {
        Self { git: Git::new(workspace.clone()), workspace }
    }

    pub async fn status(&self) -> Result<PullRequestStatus> {
        if self.git.current_branch().await?.is_none() || !self.git.has_remote().await? {
            return Ok(PullRequestStatus::Unavailable);
        }
        let fields = "--json=number,title,url,state,isDraft,baseRefName,reviewDecision,statusCheckRollup";
        let finished = self.run_unchecked(&["pr", "view", fields], None).await?;
        let says = |words: &str| finished.stderr.contains(words);
        Ok(match finished.code {
            Some(0) => {
                PullRequestStatus::Found { pull_request: parse::<Viewed>(&finished.stdout)?.convert()? }
            }
            Some(NOT_INSTALLED) => PullRequestStatus::NoGh,
            _ if is_signed_out(&finished) => PullRequestStatus::SignedOut,
            _ if says("no pull requests found") => PullRequestStatus::None,
            _ if says("none of the git remotes") => PullRequestStatus::Unavailable,
            _ => return Err(self.failure(&finished)),
        })
    }

    /// The current branch's pull request. If there is none, the failure says what to do.
    pub async fn pull_request(&self) -> Result<PullRequest> {
        match self.status().await? {
            PullRequestStatus::Found { pull_request } => Ok(pull_request),
            other => Err(Code::NotFound.because(other.advice(self.machine()))),
        }
    }

    /// The base is `base`, or else `preferred` if a remote has that branch, or else the default branch.
    pub async fn draft(&self, base: Option<String>, preferred: Option<String>) -> Result<PullRequestDraft> {
        let base = match (base, preferred) {
            (Some(base), _) => base,
            (None, Some(preferred)) if !self.git.remote_branches(&preferred).await?.is_empty() => preferred,
            (None, _) => self.default_branch().await?,
        };
        self.git.draft_pull_request(base).await
    }

    async fn default_branch(&self) -> Result<String> {
        let repository: serde_json::Value =
            parse(&self.run(&["repo", "view", "--json=defaultBranchRef"]).await?)?;
        let name = repository["defaultBranchRef"]["name"].as_str().filter(|name| !name.is_empty());
        name.map(String::from)
            .ok_or_else(|| Code::NotFound.because("The repository on GitHub has no branch yet."))
    }

    /// Pushes the branch, and creates its pull request. Repeating this creates no second one.
    pub async fn create(&self, wanted: &PullRequestDraft, is_draft: bool) -> Result<NewPullRequest> {
        let PullRequestDraft { branch, base, title, body, .. } = wanted;
        check_text(title, body)?;
        self.git.check_name(base).await?;
        check_distinct(branch, base)?;
        // Nothing is pushed unless `gh` works here.
        match self.status().await? {
            PullRequestStatus::None | PullRequestStatus::Found { .. } => self.git.publish(branch).await?,
            other => return Err(Code::NotFound.because(other.advice(self.machine()))),
        };

        let title = format!("--title={}", title.trim());
        let base = format!("--base={base}");
        let mut args = vec!["pr", "create", &title, &base, "--body-file=-"];
        args.extend(is_draft.then_some("--draft"));
        let finished = self.run_unchecked(&args, Some(body)).await?;
        let existed = finished.code != Some(0);
        let printed = match existed {
            false => String::from_utf8_lossy(&finished.stdout),
            true if finished.stderr.contains("already exists") => finished.stderr.as_str().into(),
            true => return Err(self.failure(&finished)),
        };
        let url = printed.lines().rev().find_map(web_link).ok_or_else(|| self.failure(&finished))?;
        Ok(NewPullRequest { url: url.into(), existed })
    }

    async fn run(&self, args: &[&str]) -> Result<Vec<u8>> {
        let finished = self.run_unchecked(args, None).await?;
        if finished.code == Some(0) { Ok(finished.stdout) } else { Err(self.failure(&finished)) }
    }

    async fn run_unchecked(&self, args: &[&str], input: Option<&str>) -> Result<Finished> {
        let argv = ["sh", "-c", RUN_GH, "sh"].iter().chain(args).map(OsString::from).collect();
        let program = self.workspace.program(argv).await?.with(ENVIRONMENT);
        let running = async {
            match input {
                Some(input) => program.finish_with_input(input.as_bytes(), MAX_OUTPUT).await,
                None => program.finish_leaving_children(MAX_OUTPUT).await,
            }
        };
        let late = |_| Code::GitFailed.because("gh did not answer within a minute, and was ended.");
        let finished = tokio::time::timeout(TIMEOUT, running).await.map_err(late)??;
        if finished.cut {
            return Err(
                Code::TooLarge.because("gh printed over 64 MiB, and was ended. Run it in a terminal.")
            );
        }
        Ok(finished)
    }

    fn failure(&self, finished: &Finished) -> Failure {
        match finished.code {
            Some(NOT_INSTALLED) => Code::NotFound.because(PullRequestStatus::NoGh.advice(self.machine())),
            _ if is_signed_out(finished) => {
                Code::NotFound.because(PullRequestStatus::SignedOut.advice(self.machine()))
            }
            _ => Code::GitFailed.because(format!("gh failed: {}", finished.output_tail())),
        }
    }

    fn machine(&self) -> &str {
        self.workspace.link().map_or("the host", |link| link.name())
    }
}

impl Viewed {
    fn convert(self) -> Result<PullRequest> {
        let state = match self.state.as_str() {
            "MERGED" => PullRequestState::Merged,
            "CLOSED" => PullRequestState::Closed,
            _ if self.is_draft => PullRequestState::Draft,
            _ => PullRequestState::Open,
        };
        let review = match self.review_decision.as_deref() {
            Some("APPROVED") => Some(ReviewDecision::Approved),
            Some("CHANGES_REQUESTED") => Some(ReviewDecision::ChangesRequested),
            Some("REVIEW_REQUIRED") => Some(ReviewDecision::Required),
            _ => None,
        };
        let (checks, more_checks) = checks::latest(self.status_check_rollup.unwrap_or_default());
        Ok(PullRequest {
            number: self.number,
            title: label(&self.title, 4 * MAX_TITLE),
            url: Repository::of(&self.url)?.page.into(),
            state,
            base: label(&self.base_ref_name, 4 * MAX_TITLE),
            review,
            checks,
            more_checks,
        })
    }
}

/// The repository that a pull request is in, which for a fork is not the one that the branch is pushed to.
struct Repository {
    page: Url,
    host: String,
    /// `OWNER/NAME`.
    name: String,
}

impl Repository {
    fn of(pull_request: &str) -> Result<Self> {
        let parse = || {
            let page = web_link(pull_request)?;
            let name = page.path_segments()?.take(2).collect::<Vec<_>>().join("/");
            Some(Self { host: page.host_str()?.into(), name, page })
        };
        parse().ok_or_else(|| Code::GitFailed.because("gh gave the pull request no HTTP or HTTPS address."))
    }
}

fn check_text(title: &str, body: &str) -> Result {
    if title.trim().is_empty() || title.contains(char::is_control) {
        Err(Code::BadRequest.because("A pull request needs a title of one line."))
    } else if title.chars().count() > MAX_TITLE || body.chars().count() > MAX_BODY {
        Err(Code::TooLarge.because("GitHub takes a title of 256 characters and a body of 65,536."))
    } else {
        Ok(())
    }
}

/// A token that has expired is an ordinary failure, with this status.
fn is_signed_out(finished: &Finished) -> bool {
    finished.code == Some(NOT_SIGNED_IN) || finished.stderr.contains("HTTP 401")
}

fn parse<T: DeserializeOwned>(json: &[u8]) -> Result<T> {
    serde_json::from_slice(json).map_err(|error| {
        Code::GitFailed.because(format!("gh's answer cannot be read ({error}). Upgrade gh."))
    })
}

/// An id that changes with any of its parts.
fn short_id(parts: &[&str]) -> String {
    hex::encode(&Digest::of(&[parts.join("\0").as_bytes()]).0[..8])
}

#[test]
fn a_title_and_a_body_are_within_githubs_limits() {
    let code =
        |title: usize, body: usize| check_text(&"é".repeat(title), &"é".repeat(body)).err().map(|it| it.code);
    assert_eq!(code(MAX_TITLE, MAX_BODY), None);
    assert_eq!([code(MAX_TITLE + 1, 0), code(1, MAX_BODY + 1)], [Some(Code::TooLarge); 2]);
    assert_eq!(code(0, 1), Some(Code::BadRequest));
}
