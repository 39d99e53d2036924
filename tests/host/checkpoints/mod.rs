//! Snapshots at both ends of a turn, their diffs, undo and erasure, with the real git.

mod diffs;
mod erasure;
mod failures;
mod property;
mod undo;

use std::{
    collections::BTreeMap,
    fs,
    os::unix::{ffi::OsStringExt, fs::PermissionsExt},
    path::{Path, PathBuf},
    process::Command,
};

use serde_json::{Value, json};
use uuid::Uuid;

use crate::rig::*;

/// Each file's mode and content. A symlink has mode 0, and its target as content.
type Files = BTreeMap<PathBuf, (u32, Vec<u8>)>;

/// Every file and symlink under a folder, apart from its repository.
fn read_files(root: &Path) -> Files {
    let mut walk = ignore::WalkBuilder::new(root);
    walk.standard_filters(false).filter_entry(|entry| entry.file_name() != ".git");
    let read = |path: PathBuf| {
        let metadata = path.symlink_metadata().unwrap();
        let file = match fs::read_link(&path) {
            _ if metadata.is_dir() => return None,
            Ok(target) => (0, target.into_os_string().into_vec()),
            Err(_) => (metadata.permissions().mode() & 0o7777, fs::read(&path).unwrap()),
        };
        Some((path.strip_prefix(root).unwrap().into(), file))
    };
    walk.build().filter_map(|entry| read(entry.unwrap().into_path())).collect()
}

/// A turn whose agent waits, so that the test can edit files in its place.
struct OpenTurn<'a> {
    chat: &'a Chat,
    release: PathBuf,
}

impl OpenTurn<'_> {
    async fn end(self) {
        fs::write(&self.release, "").unwrap();
        assert_eq!(self.chat.rest().await["state"], "idle");
        // The actor answers only after it has marked the folder as free.
        self.chat.call("chat.see", json!({})).await.unwrap();
    }
}

impl Rig {
    /// Runs a script in the workspace, and returns its output.
    #[track_caller]
    fn in_work(&self, script: &str) -> String {
        let mut shell = Command::new("sh");
        shell.env_clear().env("PATH", std::env::var_os("PATH").unwrap()).env("HOME", self.path("home"));
        // Maintenance would go on in the background, while a test compares the repository's files.
        let settings = "-c user.name=Test -c user.email=test@example.invalid -c maintenance.auto=false";
        let git = format!("git() {{ command git {settings} \"$@\"; }}");
        shell.args(["-ec", &format!("umask 022; {git}\n{script}")]).current_dir(self.path("work"));
        let output = shell.output().unwrap();
        assert!(output.status.success(), "{script}: {}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8_lossy(&output.stdout).into()
    }

    fn work_files(&self) -> Files {
        read_files(&self.path("work"))
    }

    /// Starts a turn that runs `steps` of the scripted agent, and then waits.
    async fn open_turn<'a>(&self, chat: &'a Chat, steps: &str) -> OpenTurn<'a> {
        let reached = self.path(&format!("agent/{}", Uuid::new_v4()));
        let release = reached.with_extension("release");
        chat.send(&format!("{steps}touch {}\nwait {}", reached.display(), release.display())).await;
        eventually("the agent has its prompt", || reached.exists()).await;
        OpenTurn { chat, release }
    }

    /// A whole turn, in which a script edits the workspace.
    async fn edit_in_turn(&self, chat: &Chat, script: &str) {
        let turn = self.open_turn(chat, "").await;
        self.in_work(script);
        turn.end().await;
    }

    /// Puts a script in front of a real program, for the next host. The real one runs if the script does not exit.
    fn wrap_program(&mut self, name: &str, script: &str) {
        let real = which::which(name).unwrap();
        let wrapper = self.path(&format!("bin/{name}"));
        fs::create_dir_all(self.path("bin")).unwrap();
        let rig = self.path("");
        write_script(
            &wrapper,
            &format!("rig='{}'\n{script}\nexec '{}' \"$@\"", rig.display(), real.display()),
        );
        self.env.push(("PATH", format!("{}:{}", self.path("bin").display(), std::env::var("PATH").unwrap())));
    }
}

impl Chat {
    async fn listed_turns(&self) -> Vec<Value> {
        list(&self.call("turn.list", json!({})).await.unwrap()["turns"])
    }

    async fn files_of_turn(&self, turn: u64) -> Value {
        self.call("turn.files", json!({"turns": {"first": turn, "last": turn}})).await.unwrap()
    }

    async fn preview_undo(&self, target: &Value) -> Value {
        self.call("turn.undo_preview", json!({"target": target})).await.unwrap()
    }
}

/// Each item of a list as the values of two of its fields.
fn pairs(items: &Value, [first, second]: [&str; 2]) -> Vec<String> {
    list(items).iter().map(|item| format!("{} {}", item[first], item[second]).replace('"', "")).collect()
}

fn one_turn(turn: u64) -> Value {
    json!({"type": "turn", "turn": turn})
}
