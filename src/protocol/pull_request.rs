//! Wire types for pull requests on GitHub. Every `url` is an HTTP or HTTPS address, and all other text is
//! plain text that anyone who can comment may have written.

use super::wire;

wire! {
    /// The pull request of a workspace's current branch, or the reason that there is none.
    #[serde(tag = "type")]
    pub enum PullRequestStatus {
        /// The workspace is not on a branch of a repository that has a remote on GitHub.
        Unavailable,
        /// `gh` is not installed on the workspace's machine.
        NoGh,
        /// `gh` is not signed in.
        SignedOut,
        None,
        Found { pull_request: PullRequest },
    }

    pub struct PullRequest {
        pub number: u64,
        pub title: String,
        pub url: String,
        pub state: PullRequestState,
        pub base: String,
        pub review: Option<ReviewDecision>,
        /// The latest run of each check, the failed ones first.
        pub checks: Vec<Check>,
        /// Whether checks past the first 200 were left out.
        pub more_checks: bool,
    }

    #[derive(Copy, strum::Display)]
    #[strum(serialize_all = "snake_case")]
    pub enum PullRequestState { Open, Draft, Merged, Closed }

    #[derive(Copy, strum::Display)]
    #[strum(serialize_all = "snake_case")]
    pub enum ReviewDecision { Approved, ChangesRequested, Required }

    pub struct Check {
        /// Changes when the check runs again.
        pub id: String,
        pub name: String,
        pub state: CheckState,
        pub url: Option<String>,
    }

    #[derive(Copy, Eq, PartialOrd, Ord, strum::Display)]
    #[strum(serialize_all = "snake_case")]
    pub enum CheckState { Failed, Pending, Cancelled, Passed, Skipped }

    /// Reviews, comments, and the threads on lines that are not resolved, oldest first.
    pub struct PullRequestComments {
        pub comments: Vec<PullRequestComment>,
        /// Whether older comments were left out.
        pub more: bool,
    }

    pub struct PullRequestComment {
        /// Changes when the comment is edited.
        pub id: String,
        pub author: String,
        /// The file and line that it is about, such as `src/main.rs:12`.
        pub place: Option<String>,
        /// The first 8 KiB, which is also all that an agent is sent.
        pub text: String,
    }

    /// A proposal for a new pull request, made from the branch's commits.
    pub struct PullRequestDraft {
        pub branch: String,
        pub base: String,
        pub title: String,
        pub body: String,
        /// Whether there are uncommitted changes, which the pull request will not have.
        pub uncommitted: bool,
    }

    pub struct NewPullRequest {
        pub url: String,
        /// The branch already had an open pull request, whose title and body are unchanged.
        pub existed: bool,
    }
}

impl PullRequestStatus {
    /// Says why there is no pull request, and what to do about it. `machine` has the workspace.
    pub fn advice(&self, machine: &str) -> String {
        match self {
            Self::Unavailable => {
                "This workspace is not on a branch of a repository with a remote on GitHub.".into()
            }
            Self::NoGh => format!(
                "Pull requests need GitHub's `gh` on {machine}. Install it from https://cli.github.com, and \
                 run `gh auth login`."
            ),
            Self::SignedOut => format!("gh is not signed in on {machine}. Run `gh auth login` there."),
            Self::None => "This branch has no pull request. Create one with `daymark pr create`.".into(),
            Self::Found { pull_request } => format!("This branch has the pull request {}.", pull_request.url),
        }
    }
}
