//! What every [`Log`] must do. A cluster's log is held to the same.

use chrono::{SubsecRound, Utc};
use futures_util::future::join_all;
use uuid::Uuid;

use super::{rename, send};
use crate::{
    events::{CommandId, ConversationId, Digest, PublicKey, Stamp, conversation::*, decide},
    store::{Cause, Commit, Error, Fold, Log, Receipt, Recorded, Store},
};

pub async fn check(log: &dyn Log) {
    events_come_back_as_they_were_written(log).await;
    of_many_appends_at_one_revision_one_wins(log).await;
    an_append_at_another_revision_stores_nothing(log).await;
    a_long_stream_is_read_whole_with_or_without_its_snapshot(log).await;
    a_tombstone_erases_the_events_before_it(log).await;
}

#[tokio::test]
async fn the_embedded_log_keeps_the_contract() {
    let dir = tempfile::TempDir::new().unwrap();
    check(&Store::open(dir.path(), 0).unwrap()).await;
}

type Chat = Fold<Conversation>;

fn fresh() -> Chat {
    Fold::new(ConversationId(Uuid::new_v4()).into())
}

fn create() -> Command {
    Command::Create {
        parent: None,
        workspace: Default::default(),
        agent: "agent".into(),
        choices: Choices::new(),
    }
}

/// With an id of its own.
fn commit(chat: &Chat, command: Command) -> (Commit, Chat) {
    let stamp = Stamp { revision: chat.revision, time: Utc::now().trunc_subsecs(3), relayed: true };
    let [id, origin] = [(); 2].map(|()| CommandId(Uuid::new_v4()));
    let cause = Cause {
        device: Some(PublicKey([1; 32])),
        command: Some((id, Digest([2; 32]))),
        origin: Some(origin),
        relayed: true,
    };
    chat.commit(&decide(&chat.state, command, stamp).unwrap(), stamp.time, cause).unwrap()
}

async fn run(log: &dyn Log, mut chat: Chat, commands: impl IntoIterator<Item = Command>) -> Chat {
    for command in commands {
        let (commit, next) = commit(&chat, command);
        log.append(commit).await.unwrap();
        chat = next;
    }
    chat
}

async fn all(log: &dyn Log, chat: &Chat) -> Vec<Recorded> {
    let mut all: Vec<Recorded> = Vec::new();
    loop {
        let batch = log.events(chat.stream, all.last().map_or(0, |last| last.revision)).await.unwrap();
        if batch.is_empty() {
            return all;
        }
        all.extend(batch);
    }
}

async fn events_come_back_as_they_were_written(log: &dyn Log) {
    let chat = run(log, fresh(), [create()]).await;
    let other = fresh();
    let (commit, next) = commit(&chat, send("é\0".repeat(50_000)));
    let events = commit.events.clone();
    let time = commit.time;
    let cause = commit.cause;
    let id = commit.cause.id().unwrap();
    assert!(events.len() > 1);
    log.append(commit).await.unwrap();

    let read = all(log, &chat).await;
    assert!(read.iter().map(|it| it.revision).eq(1..=next.revision));
    assert!(read.is_sorted_by(|a, b| a.position < b.position));
    assert!(read[1..].iter().map(|it| &it.payload).eq(&events));
    assert!(read[1..].iter().all(|it| (it.stream, it.time, it.cause) == (chat.stream, time, cause)));
    let receipt = Receipt { digest: Digest([2; 32]), after: 1, through: next.revision };
    assert_eq!(log.receipt(chat.stream, id).await.unwrap(), Some(receipt));

    assert_eq!(log.receipt(other.stream, id).await.unwrap(), None);
    assert_eq!(all(log, &other).await, []);
    assert!(log.snapshot(other.stream).await.unwrap().is_none());
    assert!(!log.is_held(chat.stream).await.unwrap(), "work in flight is its own writer's to settle");
}

async fn of_many_appends_at_one_revision_one_wins(log: &dyn Log) {
    let mut chat = fresh();
    for command in [create, rename] {
        let (commits, mut nexts): (Vec<_>, Vec<_>) = (0..16).map(|_| commit(&chat, command())).unzip();
        let ids: Vec<_> = commits.iter().map(|it| it.cause.id().unwrap()).collect();
        let outcomes = join_all(commits.into_iter().map(|commit| log.append(commit))).await;
        let winner = outcomes.iter().position(Result::is_ok).unwrap();
        assert_eq!(outcomes.iter().filter(|it| matches!(it, Err(Error::Conflict { .. }))).count(), 15);
        for (index, &id) in ids.iter().enumerate() {
            assert_eq!(log.receipt(chat.stream, id).await.unwrap().is_some(), index == winner);
        }
        chat = nexts.swap_remove(winner);
        assert_eq!(Chat::load(log, chat.stream).await.unwrap().state, chat.state);
    }
}

async fn an_append_at_another_revision_stores_nothing(log: &dyn Log) {
    let behind = run(log, fresh(), [create()]).await;
    let now = run(log, behind.clone(), [rename()]).await;
    let ahead = commit(&now, rename()).1;
    let unborn = commit(&fresh(), create()).1;
    for chat in [behind, ahead, unborn] {
        let before = all(log, &chat).await;
        let outcome = log.append(commit(&chat, Command::Delete).0).await;
        assert!(matches!(outcome, Err(Error::Conflict { expected, .. }) if expected == chat.revision));
        assert_eq!(all(log, &chat).await, before);
    }
}

async fn a_long_stream_is_read_whole_with_or_without_its_snapshot(log: &dyn Log) {
    let chat = run(log, fresh(), [create(), send("Go".into())]).await;
    let outputs = (0..600).flat_map(|_| [Output::Break, Output::Said("text".into())]).collect();
    let reports = [Report::Ready { session: "session".into(), resumed: false }, Report::Output(outputs)];
    let chat = run(log, chat, reports.map(|report| Command::Report { launch: 3, report })).await;
    let snapshot = chat.revision;
    let chat = run(log, chat, [rename()]).await;
    assert!(snapshot > 600);
    assert_eq!(log.snapshot(chat.stream).await.unwrap().unwrap().revision, snapshot);

    let mut folded = Chat::new(chat.stream);
    folded.catch_up(log).await.unwrap();
    assert_eq!(folded.state, chat.state);
    assert_eq!(Chat::load(log, chat.stream).await.unwrap().state, chat.state);
}

async fn a_tombstone_erases_the_events_before_it(log: &dyn Log) {
    let chat = run(log, fresh(), [create(), rename(), Command::Delete]).await;
    assert!(all(log, &chat).await.iter().map(|it| it.revision).eq([chat.revision]));
    assert_eq!(Chat::load(log, chat.stream).await.unwrap().state.life, Life::Deleted);
}
