//! The store against a real folder.

pub mod contract;
mod crashes;
mod damage;
mod erasure;
mod expiry;
mod folder;
mod fuzz;
mod golden;
mod index;
mod limit_tests;
mod migration;
mod rebuilding;
mod transcripts;

use tempfile::TempDir;
use uuid::Uuid;

use super::{
    projections::{
        keys::{self, Row, Table},
        layer::Change,
    },
    *,
};
use crate::events::{ConversationId, MessageId, Stamp, conversation::*, decide};

pub use folder::Folder;

const ID: ConversationId = ConversationId(Uuid::from_u128(7));

/// A conversation whose commands are decided and stored, with no actor.
struct Bench {
    store: Store,
    fold: Fold<Conversation>,
    dir: TempDir,
}

impl Bench {
    async fn new() -> Self {
        let dir = TempDir::new().unwrap();
        let mut bench = Self { store: Store::open(dir.path(), 0).unwrap(), fold: Fold::new(ID.into()), dir };
        bench
            .run(Command::Create {
                parent: None,
                workspace: Default::default(),
                agent: "agent".into(),
                choices: Choices::new(),
            })
            .await;
        bench
    }

    fn commit(&self, command: Command) -> (Commit, Fold<Conversation>) {
        let stamp = Stamp { revision: self.fold.revision, ..Stamp::default() };
        let cause = Cause {
            relayed: false,
            origin: None,
            device: Some(Default::default()),
            command: Some((CommandId(Uuid::new_v4()), Default::default())),
        };
        self.fold
            .commit(&decide(&self.fold.state, command, stamp).unwrap_or_default(), stamp.time, cause)
            .unwrap()
    }

    async fn run(&mut self, command: Command) {
        let (commit, next) = self.commit(command);
        if !commit.events.is_empty() {
            self.store.append(commit).await.unwrap();
            self.fold = next;
        }
    }

    /// How many events it has, given that it verifies.
    async fn sound(&self) -> u64 {
        let report = self.store.verify(drop).await.unwrap();
        assert_eq!(report.faults, []);
        report.events
    }

    /// Changes a row of the index, as a bug in a projection might.
    fn tamper(&self, row: Row) {
        let index = &mut self.store.shared.state.lock().index;
        index.apply([Change::Row(row)], index.position());
    }

    /// Stops the store, and opens its log again.
    fn reopen(self) -> (Offline, TempDir) {
        drop(self.store);
        (Offline::open(self.dir.path()).unwrap(), self.dir)
    }
}

/// Every row of the index.
fn all_rows(view: &View) -> Vec<(sled::IVec, sled::IVec)> {
    view.rows(keys::Key::from(&[][..]).all()).map(Result::unwrap).collect()
}

fn send(text: String) -> Command {
    Command::Send {
        id: MessageId(Uuid::new_v4()),
        by: Default::default(),
        text,
        extras: Extras::default(),
        now: false,
    }
}

fn rename() -> Command {
    Command::Rename { title: Uuid::new_v4().to_string() }
}

#[tokio::test]
async fn of_two_appends_at_one_revision_one_wins() {
    let bench = Bench::new().await;
    let (first, second) = tokio::join!(
        bench.store.append(bench.commit(rename()).0),
        bench.store.append(bench.commit(rename()).0)
    );
    assert!(matches!((first, second), (Ok(()), Err(Error::Conflict { expected: 1, .. }))));
    assert_eq!(bench.sound().await, 2);
}

#[tokio::test]
async fn a_snapshot_gives_the_same_state_and_is_disposable() {
    let mut bench = Bench::new().await;
    for _ in 0..200 {
        bench.run(send("Go".into())).await;
    }
    let load = async || Fold::<Conversation>::load(&bench.store, ID.into()).await.unwrap().state;
    let (key, bytes) = bench.store.snapshot(ID.into()).await.unwrap().unwrap().to_row(ID.into()).unwrap();
    assert_eq!(load().await, bench.fold.state);

    let mut bytes = bytes.unwrap();
    bytes[100] ^= 1;
    bench.tamper((key, Some(bytes)));
    assert!(bench.store.snapshot(ID.into()).await.unwrap().is_none());
    assert_eq!(load().await, bench.fold.state);
}

#[tokio::test]
async fn a_stream_that_does_not_decode_is_named_and_the_others_go_on() {
    let mut bench = Bench::new().await;
    let (mut commit, _) = bench.commit(rename());
    commit.events[0] = vec![250];
    bench.store.append(commit).await.unwrap();
    let other = Fold::new(ConversationId(Uuid::from_u128(8)).into());
    bench.fold = other;
    bench.run(folder::create()).await;

    let (mut log, _dir) = bench.reopen();
    assert_eq!(log.rebuild(drop).unwrap().faults.len(), 1);
    let store = Store::start(log, 0).unwrap();
    let said = store.verify(drop).await.unwrap().check().unwrap_err().to_string();
    assert!(said.contains(&format!("first bad position is 2: at revision 2 of conversation/{ID}")), "{said}");
    assert_eq!(store.listings(|_| true).await.unwrap().len(), 2);
}

#[tokio::test]
async fn a_tombstone_erases_all_before_it_and_frees_no_position() {
    let mut bench = Bench::new().await;
    bench.run(send(format!("secret {}", "x".repeat(10_000)))).await;
    bench
        .run(Command::Report {
            launch: 3,
            report: Report::Ready { session: "secret".into(), resumed: false },
        })
        .await;
    let outputs = (0..3000).flat_map(|_| [Output::Break, Output::Said("secret".into())]).collect();
    bench.run(Command::Report { launch: 3, report: Report::Output(outputs) }).await;
    let through = bench.fold.revision;
    bench.run(Command::Delete).await;

    let left = bench.store.events(ID.into(), 0).await.unwrap();
    assert_eq!((left.len(), left[0].position), (1, through + 1));
    assert_eq!(left[0].event::<Event>().unwrap(), Event::ConversationDeleted { through });
    bench.sound().await;

    let tables =
        bench.store.read(|view| Ok(String::from_iter(all_rows(view).iter().map(|row| char::from(row.0[0])))));
    assert_eq!(tables.await.unwrap(), "ehrsxz");
    assert_eq!(Fold::<Conversation>::load(&bench.store, ID.into()).await.unwrap().state.life, Life::Deleted);
}

#[tokio::test]
async fn a_failed_write_is_taken_back_and_the_next_commit_succeeds() {
    let mut bench = Bench::new().await;
    let swap = |file| bench.store.shared.tail.lock().as_mut().unwrap().journal.file.replace_file(file);
    let journal = swap(std::fs::File::open("/dev/null").unwrap());
    for _ in 0..2 {
        assert!(matches!(bench.store.append(bench.commit(rename()).0).await, Err(Error::Io(_))));
    }
    assert_eq!(bench.store.events(ID.into(), 0).await.unwrap().len(), 1, "reading goes on");
    // The write that failed may have reached the file.
    std::os::unix::fs::FileExt::write_all_at(&journal, &[7; 9000], 2000).unwrap();
    swap(journal);
    bench.run(rename()).await;
    let (log, dir) = bench.reopen();
    assert_eq!(log.view().position().unwrap(), 2);
    assert_eq!(disk::list(&dir.path().join("log/packs")).unwrap().len(), 0, "the journal was clean");
}

#[test]
fn a_newer_format_is_refused_untouched() {
    let dir = TempDir::new().unwrap();
    std::fs::create_dir(dir.path().join("log")).unwrap();
    std::fs::write(dir.path().join("log/format"), "3\n").unwrap();
    assert!(matches!(Store::open(dir.path(), 0), Err(Error::UnknownFormat(format)) if format == "3"));
    assert_eq!(std::fs::read_dir(dir.path().join("log")).unwrap().count(), 1);
}

#[test]
fn a_huge_length_is_an_error_and_not_an_abort() {
    assert!(codec::decode::<String>(&[253, 255, 255, 255, 255, 255, 255, 255, 127]).is_err());
}
