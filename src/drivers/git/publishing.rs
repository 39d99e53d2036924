//! Pushes a branch, finds the links that the remote prints, and drafts a pull request from the commits.

use url::Url;

use super::{Git, Result, git_failure};
use crate::{
    events::label,
    protocol::{Code, git::Pushed, pull_request::PullRequestDraft},
};

const MAX_LINKS: usize = 4;
const MAX_LINK: usize = 2048;
/// The most commits that a drafted body lists.
const MAX_COMMITS: usize = 100;
/// GitHub's limits, in characters.
pub const MAX_TITLE: usize = 256;
pub const MAX_BODY: usize = 65_536;
/// Where GitHub looks for a template. It ignores the case of the file's name.
const TEMPLATES: [&str; 3] =
    [".github/pull_request_template.md", "pull_request_template.md", "docs/pull_request_template.md"];

impl Git {
    pub async fn push(&self) -> Result<Pushed> {
        if self.repository().await?.upstream.is_some() {
            return self.run_push(&["push"]).await;
        }
        self.run_push(&["push", "--set-upstream", "--", &self.usual_remote().await?, "HEAD"]).await
    }

    /// Pushes the current branch, which must be `branch`, under its own name. Its upstream is not used, because
    /// that may be the branch that it is meant to be merged into.
    pub async fn publish(&self, branch: &str) -> Result<Pushed> {
        if self.current_branch().await?.as_deref() != Some(branch) {
            let why = format!("The workspace is no longer on the branch {:?}.", label(branch, 200));
            return Err(Code::Changed.because(why));
        }
        let remote = self.push_remote(branch).await?;
        let refspec = format!("refs/heads/{branch}:refs/heads/{branch}");
        self.run_push(&["push", "--set-upstream", "--", &remote, &refspec]).await
    }

    async fn run_push(&self, args: &[&str]) -> Result<Pushed> {
        let output = self.run_for_user(args).await?.output;
        Ok(Pushed { links: remote_links(&output), output })
    }

    pub async fn has_remote(&self) -> Result<bool> {
        Ok(!self.read(&["remote"]).await?.is_empty())
    }

    async fn usual_remote(&self) -> Result<String> {
        let remotes = self.read(&["remote"]).await?;
        let remote = remotes.lines().min_by_key(|remote| *remote != "origin").map(String::from);
        remote.ok_or_else(|| git_failure("This repository has no remote. Add one with `git remote add`."))
    }

    async fn push_remote(&self, branch: &str) -> Result<String> {
        let keys = [
            &format!("branch.{branch}.pushRemote"),
            "remote.pushDefault",
            &format!("branch.{branch}.remote"),
        ];
        for key in keys {
            // The remote `.` is the repository itself.
            if let Some(remote) = self.setting(key).await?.filter(|remote| remote != ".") {
                return Ok(remote);
            }
        }
        self.usual_remote().await
    }

    /// Returns `None` outside a repository, and while HEAD is detached.
    pub async fn current_branch(&self) -> Result<Option<String>> {
        match self.read(&["branch", "--show-current"]).await {
            Err(failure) if failure.message.contains("not a git repository") => Ok(None),
            branch => Ok(Some(branch?).filter(|branch| !branch.is_empty())),
        }
    }

    /// The references of the remote branches that have this name. A fork's `upstream` comes first, as in `gh`.
    pub async fn remote_branches(&self, name: &str) -> Result<Vec<String>> {
        self.check_name(name).await?;
        let pattern = format!("refs/remotes/*/{name}");
        let listed = self.read(&["for-each-ref", "--format=%(refname)", &pattern]).await?;
        let mut found: Vec<_> = listed.lines().map(String::from).collect();
        found.sort_by_key(|it| ["upstream", "origin"].map(|name| it.split('/').nth(2) != Some(name)));
        Ok(found)
    }

    pub async fn draft_pull_request(&self, base: String) -> Result<PullRequestDraft> {
        let repository = self.repository().await?;
        let branch = repository.branch.ok_or_else(|| git_failure("Switch to a branch first."))?;
        check_distinct(&branch, &base)?;
        let start = self.remote_branches(&base).await?.into_iter().next();
        let range = format!("{}..HEAD", start.unwrap_or_else(|| format!("refs/heads/{base}")));
        let options = ["-z", "--reverse", "--no-merges", "--no-show-signature", "--encoding=UTF-8"];
        let log = self.read(&[&["log", "--format=%s%n%b"][..], &options, &[&range, "--"]].concat()).await?;
        let commits: Vec<_> = log.split('\0').filter_map(|commit| commit.split_once('\n')).collect();
        let Some((subject, _)) = commits.first() else {
            let why = format!("{branch} has no commit that {base} lacks. Commit your changes first.");
            return Err(Code::BadRequest.because(why));
        };
        let body = format!("{}\n\n{}", describe(&commits), self.template().await?);
        Ok(PullRequestDraft {
            title: label(subject, MAX_TITLE),
            body: body.trim().chars().take(MAX_BODY).collect(),
            uncommitted: !repository.staged.is_empty() || !repository.unstaged.is_empty(),
            branch,
            base,
        })
    }

    /// The repository's committed template for pull requests, or nothing.
    async fn template(&self) -> Result<String> {
        let list = ["ls-tree", "-z", "--full-tree", "--name-only", "HEAD", "--", ".", ".github/", "docs/"];
        let names = self.read(&list).await?;
        let find = |wanted: &&str| names.split('\0').find(|name| name.eq_ignore_ascii_case(wanted));
        match TEMPLATES.iter().find_map(find) {
            Some(name) => self.read(&["cat-file", "blob", &format!("HEAD:{name}")]).await,
            None => Ok(String::new()),
        }
    }
}

pub fn check_distinct(branch: &str, base: &str) -> Result {
    if branch != base {
        return Ok(());
    }
    let why = format!("A pull request into {base:.200} needs a branch of its own. Create one first.");
    Err(Code::BadRequest.because(why))
}

/// The message of a single commit, or else the list of subjects.
fn describe(commits: &[(&str, &str)]) -> String {
    if let [(_, body)] = commits {
        return body.trim().into();
    }
    let mut lines: Vec<_> =
        commits.iter().take(MAX_COMMITS).map(|(subject, _)| format!("- {subject}")).collect();
    if commits.len() > MAX_COMMITS {
        lines.push(format!("- and {} more commits", commits.len() - MAX_COMMITS));
    }
    lines.join("\n")
}

/// Parses a link that is safe to show: HTTP or HTTPS, and with no user name, which could disguise its host.
pub fn web_link(text: &str) -> Option<Url> {
    let is_web = |url: &Url| matches!(url.scheme(), "http" | "https") && url.as_str().len() <= MAX_LINK;
    Url::parse(text).ok().filter(|url| is_web(url) && url.username().is_empty() && url.password().is_none())
}

/// The distinct links in the lines that a remote printed.
fn remote_links(output: &str) -> Vec<String> {
    let words =
        output.lines().filter_map(|line| line.strip_prefix("remote:")).flat_map(str::split_whitespace);
    let bare = words.map(|word| word.trim_start_matches(['<', '(']).trim_end_matches(['>', ')', '.', ',']));
    let links: indexmap::IndexSet<String> = bare.filter_map(web_link).map(String::from).collect();
    links.into_iter().take(MAX_LINKS).collect()
}

#[test]
fn only_web_links_that_the_remote_printed_are_found() {
    let output = "remote: Create a pull request:\nremote:   https://a.example/pull/new/x?y=%5B1%5D\n\
        remote: javascript:alert(1) file:///etc/passwd https://bank.example@evil.example/ (http://b.example/1).\n\
        remote: https://a.example/pull/new/x?y=%5B1%5D\nTo https://a.example/repository.git";
    assert_eq!(remote_links(output), ["https://a.example/pull/new/x?y=%5B1%5D", "http://b.example/1"]);

    let many: String = (0..=MAX_LINKS).map(|n| format!("remote: http://a.example/{n}\n")).collect();
    assert_eq!(remote_links(&many).len(), MAX_LINKS);
    let long = |length: usize| web_link(&format!("{:x<length$}", "http://a.example/")).is_some();
    assert_eq!([MAX_LINK, MAX_LINK + 1].map(long), [true, false]);
}

#[test]
fn a_body_lists_up_to_100_commits() {
    assert_eq!(describe(&[("One", "Why\n")]), "Why");
    assert!(describe(&[("One", ""); MAX_COMMITS]).ends_with("- One"));
    assert!(describe(&[("One", ""); MAX_COMMITS + 1]).ends_with("- One\n- and 1 more commits"));
}
