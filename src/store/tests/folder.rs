//! A data folder that tests copy, damage and open, and a log in it that runs no threads.

use std::{cell::RefCell, fs, rc::Rc};

use super::*;
use crate::{
    events::{DeviceId, Machine, PublicKey, access, testing::scratch},
    protocol::{log::LogReport, transcript::*},
    store::log::damage::{self, Incident},
};

pub const KEPT: DeviceId = PublicKey([1; 32]);
pub const REVOKED: DeviceId = PublicKey([2; 32]);

pub struct Folder(TempDir);

pub struct OpenLog {
    pub log: Offline,
    pub folder: Folder,
}

impl Folder {
    pub fn new() -> Self {
        Self(scratch())
    }

    pub fn path(&self) -> &Path {
        self.0.path()
    }

    pub fn open(self) -> OpenLog {
        OpenLog { log: Offline::open(self.path()).unwrap(), folder: self }
    }

    /// The folder as a crash would leave it now.
    pub fn copy(&self) -> Self {
        Self::copy_of(self.path())
    }

    pub fn copy_of(source: &Path) -> Self {
        let copy = Self::new();
        for entry in walk(source) {
            let target = copy.path().join(entry.strip_prefix(source).unwrap());
            if entry.is_dir() {
                fs::create_dir_all(target).unwrap();
            } else {
                // sled's own threads may remove a file meanwhile.
                let _ = fs::copy(entry, target);
            }
        }
        copy
    }

    /// The paths of the files in a folder within this one, relative to this one.
    pub fn files(&self, under: &str) -> Vec<PathBuf> {
        let files = walk(&self.path().join(under)).into_iter().filter(|path| path.is_file());
        files.map(|path| path.strip_prefix(self.path()).unwrap().into()).collect()
    }

    pub fn read(&self, file: &Path) -> Vec<u8> {
        fs::read(self.path().join(file)).unwrap()
    }

    pub fn edit(&self, file: &Path, change: impl FnOnce(&mut Vec<u8>)) {
        let mut bytes = self.read(file);
        change(&mut bytes);
        fs::write(self.path().join(file), bytes).unwrap();
    }

    pub fn remove(&self, path: impl AsRef<Path>) {
        disk::remove(&self.path().join(path)).unwrap();
    }

    /// Whether any file has a text, be it plain or compressed.
    pub fn holds(&self, text: &str) -> bool {
        use std::io::Read;
        self.files("").iter().map(|file| self.read(file)).any(|bytes| {
            let mut plain = bytes.clone();
            for start in memchr::memmem::find_iter(&bytes, b"\x28\xb5\x2f\xfd") {
                let _ = zstd::Decoder::new(&bytes[start..]).unwrap().single_frame().read_to_end(&mut plain);
            }
            memchr::memmem::find(&plain, text.as_bytes()).is_some()
        })
    }

    pub fn incidents(&self) -> Vec<Incident> {
        damage::incidents(&log::folder(self.path())).unwrap()
    }
}

/// Runs `work`, and returns a copy of a data folder from after each step that it took on disk.
pub fn crashes_during(data_dir: PathBuf, work: impl FnOnce()) -> Vec<Folder> {
    let copies = Rc::new(RefCell::new(Vec::new()));
    let taken = copies.clone();
    disk::AT_CRASH_POINT.set(Some(Box::new(move || taken.borrow_mut().push(Folder::copy_of(&data_dir)))));
    work();
    disk::AT_CRASH_POINT.set(None);
    copies.take()
}

impl OpenLog {
    /// Two packs, a closed journal file and an open one. Each has a turn of three conversations, and the
    /// first two have text that does not compress. One device is paired, and another was revoked.
    pub fn sample() -> Self {
        let mut log = Folder::new().open();
        let mut random = fastrand::Rng::with_seed(1);
        for device in [KEPT, REVOKED] {
            let grant = access::Grant::everything();
            log.execute::<access::Access>(
                StreamId::ACCESS,
                access::Command::Approve { device, name: "Phone".into(), grant },
            );
        }
        for round in 0..4 {
            for number in 1..=3 {
                let noise: String =
                    (0..if round < 2 { 30_000 } else { 300 }).map(|_| random.alphanumeric()).collect();
                log.converse(number, &format!("Turn {round} of {number} {noise}"));
            }
            match round {
                0 | 1 => seal(log.shared()),
                2 => rotate(log.shared()),
                _ => log
                    .execute::<access::Access>(StreamId::ACCESS, access::Command::Revoke { device: REVOKED }),
            }
        }
        log.shared().checkpoint().unwrap();
        log
    }

    pub fn shared(&self) -> &Shared {
        &self.log.shared
    }

    pub fn view(&self) -> View<'_> {
        self.log.view()
    }

    pub fn state<M: Machine>(&self, stream: StreamId) -> M {
        self.log.fold(stream).unwrap().state
    }

    pub fn execute<M: Projected>(&mut self, stream: StreamId, command: M::Command) {
        let fold = self.log.fold::<M>(stream).unwrap();
        let stamp = Stamp { revision: fold.revision, ..Stamp::default() };
        let events = decide(&fold.state, command, stamp).unwrap();
        let cause =
            Cause { command: Some((CommandId(Uuid::new_v4()), Default::default())), ..Cause::default() };
        self.log.commit(fold.commit(&events, stamp.time, cause).unwrap().0).unwrap();
    }

    pub fn run(&mut self, chat: StreamId, command: Command) {
        self.execute::<Conversation>(chat, command);
    }

    pub fn report(&mut self, chat: StreamId, report: Report) {
        let (Process::Starting { launch } | Process::Ready { launch, .. }) =
            self.state::<Conversation>(chat).process
        else {
            panic!("the agent is off")
        };
        self.run(chat, Command::Report { launch, report });
    }

    /// Runs a whole turn in a conversation, which it creates if need be. The agent repeats the prompt, in
    /// pieces.
    pub fn converse(&mut self, number: u128, prompt: &str) -> StreamId {
        let chat = chat(number);
        if self.view().head(chat).unwrap() == 0 {
            self.run(chat, create());
        }
        self.run(chat, send(prompt.into()));
        if let Process::Starting { .. } = self.state::<Conversation>(chat).process {
            self.report(chat, Report::Ready { session: "session".into(), resumed: true });
        }
        for piece in ["You said: ", prompt, "."] {
            self.report(chat, Report::Output(vec![Output::Said(piece.into())]));
        }
        self.report(
            chat,
            Report::Finished { outcome: Outcome::Completed, detail: String::new(), exited: false },
        );
        chat
    }

    pub fn events(&self) -> Vec<Recorded> {
        events(&self.view())
    }

    /// The whole text of each record, read as a controller would.
    pub fn texts(&self, chat: StreamId) -> Vec<String> {
        let view = self.view();
        let id = ConversationId(chat.id);
        let transcript = view.transcript(id);
        let mut texts = Vec::new();
        loop {
            let page = transcript.page(None, Some(texts.len() as u64), PAGE_RECORDS, None).unwrap();
            if page.records.is_empty() {
                return texts;
            }
            for mut record in page.records {
                while let Some(rest) = record.missing(id) {
                    let slice = transcript.slice(rest.order, rest.revision, rest.part, rest.offset).unwrap();
                    record.fill(rest.part, slice.unwrap()).unwrap();
                }
                texts.push(record.text);
            }
        }
    }

    /// Runs `work` on the log as a store with its threads, and closes it.
    pub fn with_store<T>(self, work: impl AsyncFnOnce(&Store) -> T) -> (T, Folder) {
        let runtime = tokio::runtime::Builder::new_current_thread().build().unwrap();
        (runtime.block_on(work(&Store::start(self.log, 0).unwrap())), self.folder)
    }

    pub fn verify(self) -> (LogReport, Folder) {
        self.with_store(async |store| store.verify(drop).await.unwrap())
    }
}

pub fn chat(number: u128) -> StreamId {
    ConversationId(Uuid::from_u128(number)).into()
}

pub fn create() -> Command {
    Command::Create {
        parent: None,
        workspace: Default::default(),
        agent: "agent".into(),
        choices: Choices::new(),
    }
}

pub fn rotate(shared: &Shared) {
    shared.tail.lock().as_mut().unwrap().rotate(&shared.files, &shared.state).unwrap();
}

pub fn seal(shared: &Shared) {
    rotate(shared);
    shared.seal().unwrap();
}

/// All of a log's events, by position.
pub fn events(view: &View) -> Vec<Recorded> {
    let mut all = Vec::new();
    let mut after = 0;
    while after < view.position().unwrap() {
        let (events, reached) = view.events_after(after, u64::MAX).unwrap();
        all.extend(events);
        after = reached;
    }
    all
}

fn walk(root: &Path) -> Vec<PathBuf> {
    let walk = ignore::WalkBuilder::new(root).standard_filters(false).sort_by_file_path(Ord::cmp).build();
    walk.flatten().map(|entry| entry.into_path()).collect()
}
