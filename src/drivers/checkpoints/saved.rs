//! Reads a conversation's snapshots: what changed between them, as lists, figures and patches.

use std::collections::{BTreeSet, HashMap, btree_map, hash_map};

use tokio::sync::OwnedRwLockReadGuard;

use super::{
    manifest::{Entry, FILE, Manifest, Omissions},
    shelf::Shelf,
    store::{Change, Changes, Store, sides, unexpected_output},
};
use crate::{
    drivers::workspace::{Finished, Result},
    events::{
        ConversationId, Digest,
        conversation::{Figures, SnapshotId, SnapshotSpan},
    },
    protocol::{
        Code,
        git::{FileChange, Patch},
        turns::{Omission, TurnFile},
    },
};

/// The size limit of a patch for reading, as for `git.diff`.
const MAX_SHOWN_PATCH: usize = 2 << 20;
/// The size limit of a patch for applying, and of one file's content.
const MAX_BYTES: usize = 256 << 20;

pub struct Saved {
    pub(super) store: Store,
    pub(super) shelf: Shelf,
    pub(super) conversation: ConversationId,
    /// Delays erasure, which removes the temporary files of a diff too. A locked folder needs none.
    pub(super) _reading: Option<OwnedRwLockReadGuard<()>>,
}

/// How two snapshots differ.
#[derive(Default)]
pub struct Difference {
    pub changes: Changes,
    /// The old and new mode of each file whose only change is one that git does not see.
    pub(super) modes: Vec<(String, u32, u32)>,
    /// What either snapshot lacks. Ignored files are named only if they would otherwise seem to have changed.
    pub left_out: Omissions,
    /// What the first snapshot ignored, if the second has new files to which it could have been moved.
    pub(super) ignored_before: Vec<String>,
}

impl Saved {
    /// What changed in each span.
    pub async fn changes(&self, spans: &[SnapshotSpan]) -> Result<Vec<Changes>> {
        Ok(self.compare(spans).await?.into_iter().map(|difference| difference.changes).collect())
    }

    pub async fn compare(&self, spans: &[SnapshotSpan]) -> Result<Vec<Difference>> {
        let mut manifests = HashMap::new();
        for id in spans.iter().flat_map(|span| [span.before, span.after]) {
            if let hash_map::Entry::Vacant(slot) = manifests.entry(id) {
                slot.insert(self.manifest(id).await?);
            }
        }
        let pairs =
            Vec::from_iter(spans.iter().map(|span| (&manifests[&span.before], &manifests[&span.after])));
        let heading = |(old, new): &(&Manifest, &Manifest)| format!("{} {}\n", old.tree, new.tree);
        let differs = |(old, new): &(&Manifest, &Manifest)| old.tree != new.tree;
        let input: String = pairs.iter().filter(|pair| differs(pair)).map(heading).collect();
        let printed = match input.is_empty() {
            true => String::new(),
            false => self.store.run(&["changes"], Some(input.as_bytes())).await?,
        };

        let mut rest = printed.as_str();
        let mut differences = Vec::new();
        for pair @ &(old, new) in &pairs {
            let mut changes = Changes::new();
            if differs(pair) {
                // git skips a pair with a tree that it cannot read, and still succeeds.
                let damaged = || Code::GitFailed.because("A snapshot is damaged, or its store was removed.");
                rest = rest.strip_prefix(&heading(pair)).ok_or_else(damaged)?;
                while rest.starts_with(':') {
                    let (path, change) = read_change(&mut rest, old, new).ok_or_else(unexpected_output)?;
                    changes.insert(path, change);
                }
            }
            differences.push(Difference::between(old, new, changes));
        }
        Ok(differences)
    }

    pub(super) async fn manifest(&self, id: SnapshotId) -> Result<Manifest> {
        let conversation = self.conversation;
        let manifest = self.shelf.with(move |shelf| shelf.manifest(conversation, id)).await?;
        manifest.ok_or_else(|| Code::Expired.because("The snapshot has expired."))
    }

    pub async fn content(&self, entry: &Entry) -> Result<Vec<u8>> {
        Ok(self.store.run_to_limit(&["content", &entry.id], None, MAX_BYTES).await?.stdout)
    }

    /// The changed files with their counts of lines. A deletion and an addition may be paired as a rename.
    pub async fn files(&self, changes: &Changes) -> Result<Vec<TurnFile>> {
        if changes.is_empty() {
            return Ok(Vec::new());
        }
        let (sides, input) = sides(changes);
        let words = ["with_entries", "compare", &sides, "-z", "--raw", "--numstat"];
        read_files(&self.store.run(&words, Some(&input)).await?).ok_or_else(unexpected_output)
    }

    /// A patch for people to read.
    pub async fn diff(&self, changes: &Changes) -> Result<Patch> {
        let printed = self.print(changes, "--patch", MAX_SHOWN_PATCH).await?;
        let text = String::from_utf8_lossy(&printed.stdout).into();
        Ok(Patch { text, cut: printed.cut, version: None })
    }

    /// A patch for `git apply`, with binary files.
    pub async fn patch(&self, changes: &Changes) -> Result<Vec<u8>> {
        match self.print(changes, "--binary", MAX_BYTES).await? {
            Finished { cut: true, .. } => {
                Err(Code::TooLarge.because("The patch is over the limit of 256 MiB. Ask for fewer turns."))
            }
            printed => Ok(printed.stdout),
        }
    }

    async fn print(&self, changes: &Changes, format: &str, limit: usize) -> Result<Finished> {
        if changes.is_empty() {
            return Ok(Finished { code: Some(0), stdout: Vec::new(), cut: false, stderr: String::new() });
        }
        let (sides, input) = sides(changes);
        self.store
            .run_to_limit(&["with_entries", "compare", &sides, "--patch", format], Some(&input), limit)
            .await
    }
}

impl Difference {
    /// Every path whose content or mode has changed.
    pub fn paths(&self) -> impl Iterator<Item = &str> {
        self.changes.keys().chain(self.modes.iter().map(|(path, ..)| path)).map(String::as_str)
    }

    /// A file that one snapshot left out only seems to have been added or deleted, so it is no change.
    fn between(old: &Manifest, new: &Manifest, mut changes: Changes) -> Self {
        let mut left_out = Omissions::new();
        let omitted =
            old.left_out.iter().chain(&new.left_out).filter(|(_, reason)| **reason != Omission::Ignored);
        left_out.extend(omitted.map(|(path, reason)| (path.clone(), *reason)));

        let unusual: BTreeSet<_> = old.permissions.iter().chain(&new.permissions).collect();
        let mut modes = Vec::new();
        for (path, bits) in unusual.into_iter().filter(|(path, _)| !changes.contains_key(*path)) {
            let [before, after] = [old, new].map(|it| FILE | it.permissions_of(path, bits & 0o100 != 0));
            modes.extend((before != after).then(|| (path.clone(), before, after)));
        }
        modes.dedup();

        changes.retain(|path, change| {
            let reason = match change {
                Change { old: None, .. } => old.omission(path),
                // A file that was stored although it was ignored is really gone. One that became ignored may only
                // have left the index, when another conversation's turn began.
                Change { new: None, .. } if old.omission(path) == Some(Omission::Ignored) => {
                    new.omission(path).filter(|reason| *reason != Omission::Ignored)
                }
                Change { new: None, .. } => new.omission(path),
                _ => None,
            };
            left_out.extend(reason.filter(|it| *it == Omission::Ignored).map(|it| (path.clone(), it)));
            reason.is_none()
        });
        let has_new_files = changes.values().any(|change| change.old.is_none());
        let ignored =
            old.left_out.iter().filter(|(_, reason)| has_new_files && **reason == Omission::Ignored);
        let ignored_before = ignored.map(|(path, _)| path.clone()).collect();
        Self { changes, modes, left_out, ignored_before }
    }
}

/// The sum of consecutive differences: each file, from before the first that changed it to after the last.
pub fn combine(differences: Vec<Difference>) -> Difference {
    let mut sum = Difference::default();
    for difference in differences {
        sum.left_out.extend(difference.left_out);
        for (path, change) in difference.changes {
            match sum.changes.entry(path) {
                btree_map::Entry::Vacant(slot) => drop(slot.insert(change)),
                btree_map::Entry::Occupied(mut earlier) => earlier.get_mut().new = change.new,
            }
        }
    }
    sum.changes.retain(|_, change| change.old != change.new);
    sum
}

pub fn figures(files: &[TurnFile]) -> Figures {
    Figures {
        files: files.len() as u64,
        added: files.iter().map(|file| file.added).sum(),
        removed: files.iter().map(|file| file.removed).sum(),
    }
}

/// Takes one record of `git diff-tree -z --raw` from the start of `printed`.
fn read_change(printed: &mut &str, old: &Manifest, new: &Manifest) -> Option<(String, Change)> {
    let (facts, rest) = printed.strip_prefix(':')?.split_once('\0')?;
    let (path, rest) = rest.split_once('\0')?;
    *printed = rest;
    let [old_mode, new_mode, old_id, new_id, _] = Vec::from_iter(facts.split(' '))[..] else { return None };
    let change = Change { old: old.entry(path, old_mode, old_id), new: new.entry(path, new_mode, new_id) };
    Some((path.into(), change))
}

/// Parses `git diff-tree -z --raw --numstat`, which lists the files twice in the same order.
fn read_files(printed: &str) -> Option<Vec<TurnFile>> {
    let mut fields = printed.split_terminator('\0').peekable();
    let mut files = Vec::new();
    while let Some(facts) = fields.next_if(|field| field.starts_with(':')) {
        let change = match facts.rsplit(' ').next()?.chars().next()? {
            'A' => FileChange::Added,
            'D' => FileChange::Deleted,
            'R' => FileChange::Renamed,
            _ => FileChange::Modified,
        };
        let from = if change == FileChange::Renamed { Some(fields.next()?.into()) } else { None };
        let path = fields.next()?.into();
        let version = format!("{:.16}", Digest::of(&[facts.as_bytes()]));
        files.push(TurnFile {
            path,
            from,
            change,
            added: 0,
            removed: 0,
            binary: false,
            version,
            named: None,
        });
    }
    for file in &mut files {
        let mut counts = fields.next()?.splitn(3, '\t');
        let (added, removed) = counts.next().zip(counts.next())?;
        file.binary = added == "-";
        file.added = added.parse().unwrap_or(0);
        file.removed = removed.parse().unwrap_or(0);
        if file.from.is_some() {
            fields.nth(1)?;
        }
    }
    Some(files)
}
