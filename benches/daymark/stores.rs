//! The log's peer: SQLite, storing the events that a host has stored, with a sync for each group.

use std::{
    collections::BTreeMap,
    fmt::Write,
    fs::File,
    process::{Command, Stdio},
};

use serde_json::Value;

use crate::rig::{Rig, string};

/// About the bytes of an encoded event's position, stream, revision, time and cause.
const ENVELOPE: usize = 56;

type Row = (Vec<u8>, Vec<u8>);

pub struct Groups(Vec<Vec<Row>>);

impl Groups {
    /// The rows that would hold a stopped host's events: one for each event, and one each for finding it by
    /// its position, its record and its change's id. Each stream's are spread evenly over `count` groups.
    /// Lists and snapshots are left out, which favours the peer.
    pub fn of(rig: &Rig, count: usize) -> Self {
        let mut runs = BTreeMap::<Vec<u8>, BTreeMap<_, _>>::new();
        let mut add = |prefix: &[&[u8]], rest: &[&[u8]], value: Vec<u8>| {
            runs.entry(prefix.concat()).or_default().insert([prefix, rest].concat().concat(), value);
        };
        for line in rig.text(&["log", "export"]).lines() {
            let event: Value = serde_json::from_str(line).unwrap();
            let number = |value: &Value| value.as_u64().map(u64::to_be_bytes);
            let Some((position, revision)) = number(&event["position"]).zip(number(&event["revision"]))
            else {
                continue;
            };
            let stream =
                uuid::Uuid::new_v5(&uuid::Uuid::nil(), string(&event["stream"]).as_bytes()).into_bytes();
            let texts =
                event["data"].as_object().into_iter().flatten().filter_map(|(_, field)| field.as_str());
            let value = [0; ENVELOPE].into_iter().chain(texts.flat_map(str::bytes)).collect();
            add(&[b"e", &stream], &[&revision], value);
            add(&[b"p"], &[&position], [&stream[..], &revision].concat());
            if let Some(order) = number(&event["data"]["order"]) {
                add(&[b"t", &stream], &[&order, &revision], vec![0; 4]);
            }
            if let Some(command) = event["command"].as_str() {
                add(&[b"r", &stream], &[command.parse::<uuid::Uuid>().unwrap().as_bytes()], vec![0; 36]);
            }
        }
        let mut groups = vec![Vec::new(); count];
        for run in runs.into_values() {
            let length = run.len();
            run.into_iter().enumerate().for_each(|(index, row)| groups[index * count / length].push(row));
        }
        Self(groups)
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
