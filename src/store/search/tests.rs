//! The index against a real log. Grants, paging and the command are tested in `tests/host/search.rs`.

use std::{fs, path::PathBuf, time::SystemTime};

use futures_util::FutureExt;
use tempfile::TempDir;
use uuid::Uuid;

use super::{extract::CHUNK, *};
use crate::{
    events::{Time, conversation::*},
    store::{Cause, Fold, Log, log::disk::FREE_SPACE},
};

/// A log whose conversations are written event by event.
struct Searched {
    search: Search,
    dir: TempDir,
}

fn id(number: u128) -> ConversationId {
    ConversationId(Uuid::from_u128(number))
}

fn text(order: Order, offset: u64, text: &str) -> Event {
    Event::TextWritten { order, part: Part::Text, offset, text: text.into() }
}

fn request(query: &str) -> Request {
    Request { query: Query::new(query), includes: Box::new(|_| true), before: None, limit: 1000 }
}

impl Searched {
    fn new() -> Self {
        let dir = TempDir::new().unwrap();
        Self { search: Search::new(Store::open(dir.path(), 0).unwrap()), dir }
    }

    fn log(&self) -> PathBuf {
        self.dir.path().join("log")
    }

    async fn fold(&self, conversation: u128) -> Fold<Conversation> {
        Fold::load(&self.search.store, id(conversation).into()).await.unwrap()
    }

    async fn append(&self, conversation: u128, events: &[Event]) {
        let fold = self.fold(conversation).await;
        let created = Event::ConversationCreated {
            workspace: Default::default(),
            agent: "agent".into(),
            choices: Choices::new(),
        };
        let events = [Vec::from_iter((fold.revision == 0).then_some(created)), events.to_vec()].concat();
        let (commit, _) = fold.commit(&events, Time::default(), Cause::default()).unwrap();
        self.search.store.append(commit).await.unwrap();
    }

    async fn say(&self, conversation: u128, reply: &str) {
        let order = self.fold(conversation).await.state.records + 1;
        self.append(conversation, &[Event::RecordOpened { order, head: Head::Agent }, text(order, 0, reply)])
            .await;
    }

    async fn orders(&self, query: &str) -> Vec<Order> {
        let Found { matches, total } = self.search.find(request(query)).await.unwrap();
        assert_eq!(matches.len() as u64, total);
        matches.iter().map(|found| found.order).collect()
    }

    async fn excerpt(&self, query: &str) -> String {
        let found = self.search.find(request(query)).await.unwrap().matches[0];
        let query = Query::new(query);
        self.search.store.read(move |view| found.hit(view, &query, 1)).await.unwrap().unwrap().excerpt
    }

    fn index_holds(&self, text: &str) -> bool {
        let mut files = fs::read_dir(self.log().join("search")).into_iter().flatten();
        files.any(|file| {
            memchr::memmem::find(&fs::read(file.unwrap().path()).unwrap(), text.as_bytes()).is_some()
        })
    }
}

#[tokio::test]
async fn words_match_in_any_order_and_form() {
    let log = Searched::new();
    let sentence = "Set the **retry budget** to five and call `flushQueue()` on the Café.";
    for reply in [
        sentence,
        "重试**次数**是五。",
        "Straße ΟΔΟΣ Łódź ｆｕｌｌ",
        "__init__ => a \"NEAR\" [it's](x), &lt;b&gt;",
    ] {
        log.say(1, reply).await;
    }
    assert!(!log.log().join("search").exists());
    for (order, queries) in [
        (
            1,
            &[
                "retry budget to five",
                "five retry",
                "call flushQueue()",
                "CAFÉ",
                "cafe\u{301}",
                "ushque",
                "`five`",
            ][..],
        ),
        (2, &["重试次数", "次数", "五", "是五。"][..]),
        (3, &["STRASSE", "οδοσ", "lodz", "full"][..]),
        (4, &["__init__", "=>", "_", "\"near\"", "it's,", "<b>", "&lt;"][..]),
    ] {
        for query in queries {
            assert_eq!(log.orders(query).await, [order], "{query}");
        }
    }
    for query in ["retrybudget", "five six", "budgets", "试数", "retry OR 五", "__five__", "\u{301}", "\0"]
    {
        assert_eq!(log.orders(query).await, [0; 0], "{query}");
    }
    assert_eq!(
        log.excerpt("five retry").await,
        "Set the retry budget to five and call flushQueue() on the Café."
    );
}

#[tokio::test]
async fn every_part_of_a_text_finds_it() {
    let log = Searched::new();
    let reply = "İı ẞſ ᾼ ´x ﬁ¼ 한글 が a*b_c ``` \u{1b}[0m 🧭 (\"^:-+\\";
    log.say(1, reply).await;
    let characters: Vec<char> = reply.chars().collect();
    for part in [1, 2, 3, 7].into_iter().flat_map(|length| characters.windows(length)).map(String::from_iter)
    {
        assert_eq!(log.orders(&part).await.is_empty(), part.trim().is_empty(), "{part}");
    }
}

#[tokio::test]
async fn a_text_is_found_as_it_grows_and_not_once_it_is_replaced() {
    let log = Searched::new();
    log.say(1, "opening half").await;
    log.say(1, "another").await;
    assert_eq!(log.orders("half").await, [1]);
    let filler = format!("way {}", "x ".repeat(CHUNK as usize / 2 - 10));
    log.append(1, &[text(1, 12, &filler), text(1, CHUNK - 4, "straddling ")]).await;
    assert_eq!(log.orders("halfway straddling").await, [1]);

    let length = CHUNK + 7 + filler.len() as u64;
    log.append(1, &[text(1, CHUNK + 7, &filler), text(1, length, "and at last the ending")]).await;
    assert_eq!(log.orders("ending opening").await, [1]);
    assert_eq!(log.orders("ending another").await, [0; 0]);
    assert_eq!(log.orders("n").await, [2, 1]);
    assert!(log.excerpt("ending").await.ends_with("x and at last the ending"));

    log.append(1, &[text(1, 0, "rewritten")]).await;
    assert_eq!([log.orders("ending").await, log.orders("opening").await], [[0; 0]; 2]);
    assert_eq!(log.orders("rewritten").await, [1]);
}

#[tokio::test]
async fn deleted_text_is_not_found_and_leaves_the_files() {
    // FTS5 stores a token as its difference from the one before. Here that is always one whole character.
    let [record, conversation, long, kept] = ["あああ", "秘秘秘", "ᚠᚠᚠ", "ააა"];
    let log = Searched::new();
    for (number, reply) in
        [(1, record), (1, kept), (2, conversation), (2, format!("{long} ").repeat(20_000).as_str())]
    {
        log.say(number, reply).await;
        assert_eq!(log.orders(reply.split(' ').next().unwrap()).await.len(), 1);
    }
    let traces = || ["あ", "秘", "ᚠ", "ა"].map(|trace| log.index_holds(trace));
    assert_eq!(traces(), [true; 4]);

    log.append(1, &[Event::RecordDeleted { order: 1 }]).await;
    assert_eq!(log.orders(record).await, [0; 0]);
    log.say(3, "untouched").await;
    assert_eq!(log.orders("untouched").await, [1]);
    log.append(2, &[Event::ConversationDeleted { through: log.fold(2).await.revision }]).await;
    let before = log.search.file.lock().generation;
    erase(&log.log(), &[id(1), id(2)]).unwrap();
    assert_eq!(traces(), [false; 4]);
    // An update that read the log before the erasure cannot write afterwards.
    assert!(matches!(log.search.with_file(Some(before), |_| Ok(())).await, Err(Error::Replaced)));

    assert_eq!(log.search.find_so_far(request("untouched")).await.unwrap().total, 1);
    assert_eq!(log.orders(kept).await, [2]);
    for deleted in [record, conversation, long] {
        assert_eq!(log.orders(deleted).await, [0; 0]);
    }
}

#[tokio::test]
async fn a_damaged_or_foreign_index_is_built_again() {
    let log = Searched::new();
    log.say(1, "zebra").await;
    let database = log.log().join("search/index.sqlite");
    // Each change gets a time of its own, however coarse the file system's clock is.
    let replace = |bytes: &[u8]| {
        fs::write(&database, bytes).unwrap();
        fs::File::open(&database).unwrap().set_modified(SystemTime::UNIX_EPOCH).unwrap();
    };
    assert_eq!(log.orders("zebra").await, [1]);
    let sound = fs::read(&database).unwrap();
    let generation = log.search.file.lock().generation;
    replace(&sound);
    assert_eq!(log.orders("zebra").await, [1]);
    assert_eq!(log.search.file.lock().generation, generation);

    let other = Searched::new();
    other.say(1, "yak").await;
    assert_eq!(other.orders("yak").await, [1]);
    let foreign = fs::read(other.log().join("search/index.sqlite")).unwrap();
    let mut flipped = sound.clone();
    // SQLite would notice nothing wrong with this change to the token `bra`.
    flipped[memchr::memmem::find(&sound, b"\x02\x02ra").unwrap() + 3] ^= 2;
    for damaged in [&sound[..5000], &flipped, &[], &foreign] {
        replace(damaged);
        if damaged == foreign {
            fs::copy(other.log().join("search/seal"), log.log().join("search/seal")).unwrap();
        }
        assert_eq!([log.orders("zebra").await, log.orders("yak").await], [vec![1], vec![]]);
    }

    replace(&flipped);
    erase(&log.log(), &[id(1)]).unwrap();
    assert!(!database.exists());
}

#[test]
fn the_index_stops_growing_well_above_the_disks_reserve() {
    let dir = TempDir::new().unwrap();
    open(dir.path(), 100 << 20);
    let has_room = |free_mib: u64| {
        FREE_SPACE.set(Some(free_mib << 20));
        IndexFile::of(dir.path()).lock().has_room().unwrap()
    };
    assert_eq!([50, 101, 355, 356].map(has_room), [false, false, false, true]);
    FREE_SPACE.set(None);
}

#[tokio::test]
async fn without_room_a_search_finds_the_same_and_keeps_only_a_finished_index() {
    let log = Searched::new();
    let set_reserve = |bytes| log.search.file.lock().reserve = bytes;
    log.say(1, "**Zebra**, café").await;
    log.say(1, &format!("zebra {}yak", "x ".repeat(CHUNK as usize))).await;
    log.say(1, "zebra, deleted").await;
    log.append(1, &[Event::RecordDeleted { order: 3 }]).await;
    let results = async || {
        let mut results = Vec::new();
        for query in ["zebra", "CAFE zebra,", "yak zebra", "yak café", "deleted"] {
            let Found { matches, total } = log.search.find(request(query)).await.unwrap();
            results
                .push((total, Vec::from_iter(matches.iter().map(|it| (it.order, it.cursor, it.remaining)))));
        }
        (results, log.excerpt("yak").await)
    };

    // The disk fills up once the first build has begun.
    log.search.file.lock().ensure_intact().unwrap();
    set_reserve(u64::MAX);
    let scanned = results().await;
    assert_eq!(Vec::from_iter(scanned.0.iter().map(|(total, _)| *total)), [2, 1, 1, 0, 0]);
    assert!(!log.log().join("search").exists());

    set_reserve(0);
    log.search.update().await.unwrap();
    assert!(log.log().join("search/seal").exists());
    assert_eq!(results().await, scanned);
    set_reserve(u64::MAX);
    log.say(1, "newest zebra").await;
    log.search.update().await.unwrap();
    assert_eq!(log.orders("zebra").await, [4, 2, 1]);
    assert_eq!(log.search.find_so_far(request("zebra")).await.unwrap().total, 2);

    // Rewriting the index would use the reserve.
    erase(&log.log(), &[id(1)]).unwrap();
    assert!(!log.log().join("search").exists());
}

#[tokio::test]
async fn closing_the_store_seals_the_index_and_ends_its_updates() {
    let log = Searched::new();
    log.say(1, "zebra").await;
    log.search.catch_up().await.unwrap();
    assert!(!log.log().join("search/seal").exists());
    log.search.store.close().await;
    assert!(matches!(log.search.with_file(None, |_| Ok(())).await, Err(Error::Closed)));

    // In another folder the index is unknown to this process, as it is to the next host.
    fs::rename(log.log().join("search"), log.dir.path().join("search")).unwrap();
    assert!(IndexFile::of(log.dir.path()).lock().is_intact().unwrap());
}

#[test]
fn searches_that_wait_for_the_index_leave_threads_for_other_reads() {
    let runtime =
        tokio::runtime::Builder::new_current_thread().max_blocking_threads(2).enable_all().build().unwrap();
    let log = Searched::new();
    let _busy = log.search.file.lock();
    runtime.block_on(async {
        let mut searches = Vec::from_iter((0..4).map(|_| Box::pin(log.search.find_so_far(request("zebra")))));
        assert!(searches.iter_mut().all(|search| search.now_or_never().is_none()));
        let read = log.search.store.read(|view| view.position());
        tokio::time::timeout(Duration::from_secs(30), read).await.unwrap().unwrap();
    });
}

#[tokio::test]
async fn a_failed_read_discards_the_index_only_if_it_is_damaged() {
    use rusqlite::ffi;
    let log = Searched::new();
    log.say(1, "zebra").await;
    log.search.update().await.unwrap();
    let mut file = log.search.file.lock();
    for (code, is_kept) in
        [(ffi::SQLITE_NOMEM, true), (ffi::SQLITE_CANTOPEN, true), (ffi::SQLITE_CORRUPT, false)]
    {
        assert!(
            file.read::<()>(|_| Err(rusqlite::Error::SqliteFailure(ffi::Error::new(code), None))).is_err()
        );
        assert_eq!(file.is_intact().unwrap(), is_kept);
    }
}

#[tokio::test]
async fn erasing_rewrites_only_an_index_that_had_the_conversation() {
    let log = Searched::new();
    log.say(1, "あああ").await;
    log.search.update().await.unwrap();
    let delete = async |number| {
        log.append(number, &[Event::ConversationDeleted { through: log.fold(number).await.revision }]).await
    };
    log.say(2, "never indexed").await;
    delete(2).await;
    let writes = log.search.file.lock().writes;
    erase(&log.log(), &[id(2)]).unwrap();
    assert_eq!((log.search.file.lock().writes, log.index_holds("あ")), (writes, true));

    // This search removes the conversation's rows, but only hides its tokens.
    delete(1).await;
    assert_eq!(log.orders("あああ").await, [0; 0]);
    erase(&log.log(), &[id(1)]).unwrap();
    assert!(!log.index_holds("あ"));
}
