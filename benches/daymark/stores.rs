//! The log's peers: bare sled and SQLite, each storing the rows that a host has stored, with a sync for each group.

use std::{
    collections::BTreeMap,
    fmt::Write,
    fs::File,
    process::{Command, Stdio},
    time::Instant,
};

use sled::IVec;

use crate::{millis, rig::Rig};

/// A key begins with its table, and for all but positions then with its stream.
const POSITIONS: u8 = b'p';
const STREAM_END: usize = 18;
/// As in the host's `store::disk`, which is not public.
const ROWS_A_COLLECTION: usize = 128;

pub struct Groups(Vec<Vec<(IVec, IVec)>>);

impl Groups {
    /// A stopped host's rows, with each stream's spread evenly over so many groups. A row that the host
    /// wrote many times is here once, which favours the peers.
    pub fn of(rig: &Rig, count: usize) -> Self {
        let mut runs = BTreeMap::<_, Vec<_>>::new();
        for row in sled::open(rig.path("data/log/sled")).unwrap().iter() {
            let (key, value) = row.unwrap();
            let run = key[..if key[0] == POSITIONS { 1 } else { key.len().min(STREAM_END) }].to_vec();
            runs.entry(run).or_default().push((key, value));
        }
        let mut groups = vec![Vec::new(); count];
        for run in runs.into_values() {
            let length = run.len();
            run.into_iter().enumerate().for_each(|(index, row)| groups[index * count / length].push(row));
        }
        Self(groups)
    }

    /// In milliseconds. The settings, and the freeing of old pages, are the host's.
    pub fn through_sled(&self, rig: &Rig) -> f64 {
        let dir = tempfile::tempdir_in(rig.path("")).unwrap();
        let db = sled::Config::new().path(&dir).cache_capacity(32 << 20).flush_every_ms(None).open().unwrap();
        let file = File::open(dir.path().join("db")).unwrap();
        let began = Instant::now();
        for group in &self.0 {
            let mut batch = sled::Batch::default();
            group.iter().for_each(|(key, value)| batch.insert(key, value));
            db.apply_batch(batch).unwrap();
            db.flush().unwrap();
            file.sync_data().unwrap();
            (0..group.len() / ROWS_A_COLLECTION).for_each(|_| crossbeam_epoch::pin().flush());
        }
        millis(began)
    }

    /// In milliseconds. The rows are first put in memory, so that parsing them is not counted.
    pub fn through_sqlite(&self, rig: &Rig) -> f64 {
        let mut script = String::from(
            "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA cache_size = -32768;
            CREATE TABLE log (key PRIMARY KEY, value) WITHOUT ROWID;
            ATTACH ':memory:' AS memory; CREATE TABLE memory.staged (part, key, value);
            CREATE INDEX memory.parts ON staged (part); BEGIN;\n",
        );
        for (part, group) in self.0.iter().enumerate() {
            for [key, value] in group.iter().map(|(key, value)| [key, value].map(hex::encode)) {
                writeln!(script, "INSERT INTO staged VALUES ({part}, x'{key}', x'{value}');").unwrap();
            }
        }
        script += "COMMIT; CREATE TABLE memory.began AS SELECT julianday('now') AS day;\n";
        for part in 0..self.0.len() {
            writeln!(script, "INSERT INTO log SELECT key, value FROM staged WHERE part = {part};").unwrap();
        }
        rig.write("script.sql", &(script + "SELECT (julianday('now') - day) * 86400000 FROM began;"));

        let dir = tempfile::tempdir_in(rig.path("")).unwrap();
        let mut sqlite = Command::new("sqlite3");
        sqlite.args(["-bail", "log.db"]).current_dir(&dir).stderr(Stdio::inherit());
        let output = sqlite.stdin(File::open(rig.path("script.sql")).unwrap()).output();
        let output = output.expect("this benchmark needs sqlite3");
        String::from_utf8(output.stdout).unwrap().lines().last().unwrap().parse().unwrap()
    }
}
