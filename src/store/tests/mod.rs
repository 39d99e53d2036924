//! The store against a real folder.

pub mod contract;
mod expiry;
mod fuzz;
mod golden;
mod limits;
mod rebuilding;
mod transcripts;

use tempfile::TempDir;
use uuid::Uuid;

use super::{projections::keys::Table, *};
use crate::events::{ConversationId, MessageId, Stamp, conversation::*, decide};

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

    fn files(&self, folder: &str) -> Vec<PathBuf> {
        let walk = ignore::WalkBuilder::new(self.dir.path().join(folder)).standard_filters(false).build();
        walk.flatten().map(|entry| entry.into_path()).filter(|path| path.is_file()).collect()
    }

    fn tamper(&self, key: keys::Key, change: impl FnOnce(Vec<u8>) -> Option<Vec<u8>>) {
        let mut disk = self.store.shared.disk.write();
        let value = disk.db().unwrap().get(&key).unwrap().unwrap().to_vec();
        disk.write(vec![(key, change(value))]).unwrap();
    }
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
async fn no_value_is_large_enough_to_escape_the_sync() {
    let mut bench = Bench::new().await;
    for size in (3800..4200).step_by(2).chain([16 << 10, MAX_PROMPT]) {
        bench.run(send("é".repeat(size / 2))).await;
    }
    let largest =
        bench.store.read(|view| Ok(view.db.iter().values().map(|value| value.unwrap().len()).max())).await;
    assert!(largest.unwrap().unwrap() <= disk::MAX_VALUE);
    assert_eq!(bench.files("log/sled/blobs"), Vec::<PathBuf>::new());
    assert!(!bench.files("log/blobs").is_empty());
    bench.sound().await;
}

#[tokio::test]
async fn a_snapshot_gives_the_same_state_and_is_disposable() {
    let mut bench = Bench::new().await;
    for _ in 0..200 {
        bench.run(send("Go".into())).await;
    }
    let load = async || Fold::<Conversation>::load(&bench.store, ID.into()).await.unwrap().state;
    assert!(
        bench
            .store
            .snapshot(ID.into())
            .await
            .unwrap()
            .is_some_and(|snapshot| snapshot.state.len() > disk::MAX_VALUE)
    );
    assert_eq!(load().await, bench.fold.state);

    bench.tamper(Table::Snapshots.at(ID.into()).number(0).number(0), |mut bytes| {
        (bytes[100] ^= 1, Some(bytes)).1
    });
    assert!(bench.store.snapshot(ID.into()).await.unwrap().is_none());
    assert_eq!(load().await, bench.fold.state);
}

#[tokio::test]
async fn verify_names_the_damage() {
    let damaged = async |harm: fn(&Bench)| {
        let mut bench = Bench::new().await;
        for command in [rename(), send("x".repeat(10_000))] {
            bench.run(command).await;
        }
        harm(&bench);
        bench.store.verify(drop).await.unwrap().check().unwrap_err().to_string()
    };
    let flipped = damaged(|it| {
        it.tamper(Table::Events.at(ID.into()).number(2), |mut bytes| (bytes[20] ^= 1, Some(bytes)).1)
    })
    .await;
    assert_eq!(
        flipped,
        format!(
            "The log is damaged: the first bad position is 2: at revision 2 of conversation/{ID}, its checksum is wrong."
        )
    );
    let missing = damaged(|it| it.tamper(Table::Events.at(ID.into()).number(2), |_| None)).await;
    assert!(missing.contains("revision 2") && missing.contains("missing"), "{missing}");
    let altered = damaged(|it| std::fs::write(&it.files("log/blobs")[0], "other").unwrap()).await;
    assert!(altered.contains("revision 3") && altered.contains("altered"), "{altered}");
    let unindexed = damaged(|it| it.tamper(Table::Positions.key().number(2), |_| None)).await;
    assert!(unindexed.contains("revision 2"), "{unindexed}");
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

    while !bench.store.read(|view| view.streams_in(Table::Sweeping)).await.unwrap().is_empty() {}
    let tables = bench
        .store
        .read(|view| Ok(view.db.iter().keys().map(|key| char::from(key.unwrap()[0])).collect::<String>()));
    assert_eq!(tables.await.unwrap(), "EHeprsx");
    assert_eq!(bench.files("log/blobs"), Vec::<PathBuf>::new());
    assert_eq!(Fold::<Conversation>::load(&bench.store, ID.into()).await.unwrap().state.life, Life::Deleted);
}

#[tokio::test]
async fn after_a_failed_write_the_store_reopens() {
    let mut bench = Bench::new().await;
    bench.store.shared.disk.write().fail();
    assert!(matches!(bench.store.append(bench.commit(rename()).0).await, Err(Error::Io(_))));
    while bench.store.read(|view| view.position()).await.is_err() {}
    bench.run(rename()).await;
    assert_eq!(bench.sound().await, 2);
}

#[test]
fn a_newer_format_is_refused_untouched() {
    let dir = TempDir::new().unwrap();
    std::fs::create_dir(dir.path().join("log")).unwrap();
    std::fs::write(dir.path().join("log/format"), "2\n").unwrap();
    assert!(matches!(Store::open(dir.path(), 0), Err(Error::UnknownFormat(format)) if format == "2"));
    assert_eq!(std::fs::read_dir(dir.path().join("log")).unwrap().count(), 1);
}

#[test]
fn a_huge_length_is_an_error_and_not_an_abort() {
    assert!(codec::decode::<String>(&[253, 255, 255, 255, 255, 255, 255, 255, 127]).is_err());
}
