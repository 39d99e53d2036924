//! What reviewers wrote on a pull request, and the message that gives it to an agent.

use serde::Deserialize;

use super::{GitHub, Repository, Result, parse, short_id};
use crate::{
    events::{Time, conversation::fenced, label},
    protocol::{Code, pull_request::*},
};

const MAX_COMMENTS: usize = 100;
const MAX_TEXT: usize = 8 << 10;
const MAX_PLACE: usize = 1024;

/// `gh pr view` does not give the comments on lines, or say which are resolved.
const QUERY: &str = "query($url: URI!) { resource(url: $url) { ... on PullRequest { \
    comments(last: 100) { totalCount nodes { ...said isMinimized } } \
    reviews(last: 100) { totalCount nodes { ...said state } } \
    reviewThreads(last: 100) { totalCount nodes { isResolved path line originalLine \
    comments(last: 50) { totalCount nodes { ...said isMinimized state } } } } } } } \
    fragment said on Comment { id author { login } body createdAt }";

#[derive(Deserialize)]
struct Answer {
    data: Data,
}

#[derive(Deserialize)]
struct Data {
    resource: Discussion,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Discussion {
    comments: List<Said>,
    reviews: List<Said>,
    review_threads: List<Thread>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct List<T> {
    total_count: usize,
    nodes: Vec<T>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Thread {
    is_resolved: bool,
    path: String,
    /// Null once the line has changed.
    line: Option<u64>,
    original_line: Option<u64>,
    comments: List<Said>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Said {
    id: String,
    /// Null for an account that was deleted.
    author: Option<Author>,
    body: String,
    created_at: Time,
    is_minimized: bool,
    state: String,
}

#[derive(Deserialize)]
struct Author {
    login: String,
}

impl GitHub {
    pub async fn comments(&self) -> Result<PullRequestComments> {
        self.comments_on(&self.pull_request().await?.url).await
    }

    async fn comments_on(&self, url: &str) -> Result<PullRequestComments> {
        let host = format!("--hostname={}", Repository::of(url)?.host);
        let args = [
            "api",
            "graphql",
            &host,
            &format!("--raw-field=query={QUERY}"),
            &format!("--raw-field=url={url}"),
        ];
        Ok(parse::<Answer>(&self.run(&args).await?)?.data.resource.convert())
    }

    /// Fails if a comment has changed, so that an agent gets only the words that its user saw.
    pub async fn message_about_comments(&self, ids: &[String]) -> Result<String> {
        if ids.len() > MAX_COMMENTS {
            return Err(Code::TooLarge.because(format!("Send at most {MAX_COMMENTS} comments at once.")));
        }
        let url = self.pull_request().await?.url;
        let mut comments = self.comments_on(&url).await?.comments;
        if !ids.iter().all(|id| comments.iter().any(|comment| comment.id == *id)) {
            return Err(
                Code::Changed.because("A comment has been edited, resolved or removed. Nothing was sent.")
            );
        }
        comments.retain(|comment| ids.contains(&comment.id));
        let mut message = format!("Address these review comments on {url}.");
        for PullRequestComment { author, place, text, .. } in comments {
            let place = place.map(|place| format!(", on {place}")).unwrap_or_default();
            message += &format!("\n\n{author}{place}:\n{}", fenced(&text, "text"));
        }
        Ok(message)
    }
}

impl<T> List<T> {
    fn is_cut(&self) -> bool {
        self.total_count > self.nodes.len()
    }
}

impl Discussion {
    fn convert(self) -> PullRequestComments {
        let mut more = self.comments.is_cut() || self.reviews.is_cut() || self.review_threads.is_cut();
        let general = self.comments.nodes.into_iter().chain(self.reviews.nodes);
        let mut all: Vec<_> = general.map(|said| (said.created_at, None, said)).collect();
        for thread in self.review_threads.nodes.into_iter().filter(|thread| !thread.is_resolved) {
            more |= thread.comments.is_cut();
            let line = thread.line.or(thread.original_line).map(|line| format!(":{line}"));
            let place = label(&thread.path, MAX_PLACE) + line.as_deref().unwrap_or_default();
            // A thread stays together, at the time of its latest comment.
            let time = thread.comments.nodes.last().map(|said| said.created_at).unwrap_or_default();
            all.extend(thread.comments.nodes.into_iter().map(|said| (time, Some(place.clone()), said)));
        }
        // A pending review is the user's own, and has not been submitted.
        all.retain(|(.., said)| {
            !said.body.trim().is_empty() && !said.is_minimized && said.state != "PENDING"
        });
        all.sort_by_key(|(time, ..)| *time);
        let excess = all.len().saturating_sub(MAX_COMMENTS);
        let comments = all.into_iter().skip(excess).map(|(_, place, said)| said.convert(place)).collect();
        PullRequestComments { comments, more: more || excess > 0 }
    }
}

impl Said {
    fn convert(self, place: Option<String>) -> PullRequestComment {
        let body = self.body.trim().replace("\r\n", "\n");
        let text = match body.len() > MAX_TEXT {
            true => format!("{}[…]", &body[..body.floor_char_boundary(MAX_TEXT)]),
            false => body,
        };
        PullRequestComment {
            id: short_id(&[&self.id, &text]),
            author: self.author.map_or("ghost".into(), |author| label(&author.login, 100)),
            place,
            text,
        }
    }
}

#[test]
fn the_latest_100_comments_are_kept_each_up_to_8_kib() {
    let converted = |count: usize, size: usize| {
        let said = |n: usize| Said { id: n.to_string(), body: "x".repeat(size), ..Said::default() };
        let list = |count| List { total_count: count, nodes: (0..count).map(said).collect() };
        let review_threads = List { total_count: 0, nodes: Vec::new() };
        let found = Discussion { comments: list(count), reviews: list(0), review_threads }.convert();
        (found.comments.len(), found.more, found.comments[0].text.ends_with("[…]"))
    };
    assert_eq!(converted(MAX_COMMENTS, MAX_TEXT), (MAX_COMMENTS, false, false));
    assert_eq!(converted(MAX_COMMENTS + 1, MAX_TEXT + 1), (MAX_COMMENTS, true, true));
}
