//! Random turns, edits by the user and undos. No undo may lose a byte that undoing it does not bring back.

use std::{collections::BTreeSet, ffi::OsStr, os::unix::ffi::OsStrExt};

use fastrand::Rng;

use super::*;

const ROUNDS: usize = 5;
/// Each name can be a file or a folder, at the top or inside another. `skip.o` is ignored, and so is `-rf` at times.
const NAMES: &[&[u8]] = &[
    b"a",
    b"b",
    b"-rf",
    b"skip.o",
    b"*: \"odd\"\\\n\t",
    "ñandú \u{fffd}".as_bytes(),
    // A name that is not UTF-8 cannot be created on macOS.
    #[cfg(target_os = "linux")]
    b"caf\xe9",
];

struct World {
    rig: Rig,
    chat: Chat,
    random: Rng,
    /// The files at both ends of each turn and of each undo, with the target that reverses it.
    past: Vec<(Value, Files, Files)>,
    turns: u64,
}

#[tokio::test]
async fn no_undo_loses_a_byte_that_cannot_be_got_back() {
    let seeds = std::env::var("DAYMARK_UNDO_SEEDS").unwrap_or("0..1".into());
    let (first, end) = seeds.split_once("..").expect("DAYMARK_UNDO_SEEDS is a range, such as 0..100");
    for seed in first.parse::<u64>().unwrap()..end.parse().unwrap() {
        println!("To run it again: DAYMARK_UNDO_SEEDS={seed}..{}", seed + 1);
        let rig = Rig::start("");
        let chat = rig.chat().await;
        let mut world = World { rig, chat, random: Rng::with_seed(seed), past: Vec::new(), turns: 0 };
        world.rig.write("work/.gitignore", "*.o\n");
        world.edit(12);
        for _ in 0..ROUNDS {
            world.run_turn().await;
            world.edit(3);
            world.undo().await;
        }
    }
}

/// A path as the protocol writes it.
fn encode(path: &Path) -> String {
    let escape = |bytes: &[u8]| bytes.iter().map(|byte| format!("\u{fffd}{byte:02X}")).collect::<String>();
    let chunks = path.as_os_str().as_bytes().utf8_chunks();
    chunks
        .map(|it| {
            it.valid().replace('\u{fffd}', &escape("\u{fffd}".as_bytes())) + escape(it.invalid()).as_str()
        })
        .collect()
}

fn changed(before: &Files, after: &Files) -> BTreeSet<PathBuf> {
    before.keys().chain(after.keys()).filter(|path| before.get(*path) != after.get(*path)).cloned().collect()
}

fn may_be_ignored(path: &Path) -> bool {
    path.iter().any(|name| name == "skip.o" || name == "-rf")
}

impl World {
    async fn run_turn(&mut self) {
        let before = self.rig.work_files();
        let chat = self.chat.clone();
        let turn = self.rig.open_turn(&chat, "").await;
        self.edit(6);
        turn.end().await;
        self.turns += 1;
        self.past.push((one_turn(self.turns), before, self.rig.work_files()));
    }

    async fn undo(&mut self) {
        let (target, old, new) = self.past[self.random.usize(..self.past.len())].clone();
        let before = self.rig.work_files();
        let preview = self.chat.preview_undo(&target).await;
        assert_eq!(self.rig.work_files(), before, "a preview changes nothing");
        let mut choices = BTreeMap::new();
        let mut shown = BTreeSet::new();
        for file in list(&preview["files"]) {
            let restores = file["conflict"] == "edited" && self.random.bool();
            if !file["conflict"].is_null() {
                choices.insert(string(&file["path"]), if restores { "restore" } else { "keep" });
            }
            shown.extend((file["conflict"].is_null() || restores).then(|| string(&file["path"])));
        }
        let undo = self.apply(&target, &preview, &choices).await;
        let after = self.rig.work_files();

        let touched = changed(&before, &after);
        assert_eq!(
            BTreeSet::from_iter(touched.iter().map(|path| encode(path))),
            shown,
            "it does what it showed"
        );
        assert!(touched.is_subset(&changed(&old, &new)), "it touches only what {target} changed");
        for path in changed(&old, &new).iter().filter(|path| !may_be_ignored(path)) {
            if before.get(path) == new.get(path) && choices.get(&encode(path)) != Some(&"keep") {
                assert_eq!(after.get(path), old.get(path), "{path:?} is as it was before {target}");
            }
        }
        if undo.is_null() {
            return;
        }
        let redo = json!({"type": "undo", "undo": undo});
        let again = self.apply(&redo, &self.chat.preview_undo(&redo).await, &BTreeMap::new()).await;
        assert_eq!(self.rig.work_files(), before, "undoing the undo of {target} brings back every byte");
        self.past.push((redo, before, after));
        if self.random.bool() {
            let target = json!({"type": "undo", "undo": again});
            self.apply(&target, &self.chat.preview_undo(&target).await, &BTreeMap::new()).await;
            assert_eq!(self.rig.work_files(), self.past.last().unwrap().2);
        }
    }

    /// Returns the undo's number.
    async fn apply(&self, target: &Value, preview: &Value, choices: &BTreeMap<String, &str>) -> Value {
        let params = json!({"target": target, "version": preview["version"], "choices": choices});
        self.chat.call("turn.undo", params).await.unwrap_or_else(|error| panic!("{error} {preview}"))["undo"]
            .take()
    }

    fn edit(&mut self, count: usize) {
        for _ in 0..count {
            let files = self.rig.work_files();
            let existing = self
                .random
                .choice(Vec::from_iter(files.iter().filter(|(path, _)| !path.ends_with(".gitignore"))));
            let existing = existing.map(|(path, file)| (self.rig.path("work").join(path), file));
            match (self.random.u8(..12), existing) {
                (0..4, Some((path, (1.., content)))) => {
                    let mut lines = Vec::from_iter(content.split(|byte| *byte == b'\n').map(Vec::from));
                    let line = self.random.usize(..lines.len());
                    lines[line] = self.random.u32(..).to_string().into();
                    fs::write(path, lines.join(&b'\n')).unwrap();
                }
                (4, Some((path, _))) => fs::remove_file(path).unwrap(),
                (5, Some((path, _))) => {
                    fs::rename(path, self.rig.path("moving")).unwrap();
                    fs::rename(self.rig.path("moving"), self.clear_a_path()).unwrap();
                }
                (6, Some((path, (1.., _)))) => {
                    let mode = self.random.choice([0o600, 0o644, 0o664, 0o700, 0o755]).unwrap();
                    fs::set_permissions(path, PermissionsExt::from_mode(mode)).unwrap();
                }
                (7, _) => std::os::unix::fs::symlink(self.name(), self.clear_a_path()).unwrap(),
                (8, _) => {
                    let bytes =
                        [0].into_iter().chain(std::iter::repeat_with(|| self.random.u8(..)).take(200));
                    let bytes = Vec::from_iter(bytes);
                    fs::write(self.clear_a_path(), bytes).unwrap();
                }
                (9, _) => {
                    self.rig.write("work/.gitignore", if self.random.bool() { "*.o\n" } else { "*.o\n-rf\n" })
                }
                _ => {
                    let end = if self.random.bool() { "\n" } else { "\r\n" };
                    let text: String = (0..20).map(|_| format!("{}{end}", self.random.u32(..))).collect();
                    fs::write(self.clear_a_path(), text).unwrap();
                }
            }
        }
    }

    fn name(&mut self) -> &'static OsStr {
        OsStr::from_bytes(self.random.choice(NAMES).unwrap())
    }

    /// Chooses a path, and removes what is there. A file that is above it becomes a folder.
    fn clear_a_path(&mut self) -> PathBuf {
        let mut path = self.rig.path("work").join(self.name());
        for _ in 0..self.random.choice([0, 1, 1, 2]).unwrap() {
            let _ = fs::remove_file(&path);
            fs::create_dir_all(&path).unwrap();
            path.push(self.name());
        }
        let _ = fs::remove_file(&path).or_else(|_| fs::remove_dir_all(&path));
        path
    }
}
