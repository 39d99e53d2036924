//! Works out an undo. For each path that a turn changed, it merges the turn's reversal into the file as it is now.

use std::collections::{BTreeMap, BTreeSet};

use super::{
    Difference, Folder,
    disk::{OnDisk, ancestors},
    manifest::{Entry, Manifest, Omissions},
    store::{Change, Changes, Files, is_object_id, unexpected_output},
};
use crate::{
    drivers::{git::names, workspace::Result},
    events::{Digest, conversation::SnapshotSpan},
    protocol::{
        Code,
        git::FileChange,
        turns::{Omission, UndoChoice, UndoConflict, UndoFile},
    },
};

pub struct Plan {
    pub(super) steps: BTreeMap<String, Step>,
    pub left_out: Omissions,
}

#[derive(Debug)]
pub(super) struct Step {
    /// From the file as it is now to the result. For a conflict, the result is the file from before the turn.
    change: Change,
    merged: bool,
    conflict: Option<UndoConflict>,
}

#[derive(Debug, PartialEq)]
enum Reversal {
    Becomes(Option<Entry>),
    /// The lines must be merged. These are the ids of the file now, after the turn and before it.
    Merge {
        ids: [String; 3],
        mode: u32,
    },
    Conflict,
}

/// Reverses `change` in a file that is `now`.
fn reverse(now: Option<&Entry>, Change { old, new }: &Change) -> Reversal {
    let same = |one: Option<&Entry>, other: Option<&Entry>| {
        one.map(|it| (&it.id, it.is_link())) == other.map(|it| (&it.id, it.is_link()))
    };
    match (now, new.as_ref(), old.as_ref()) {
        (Some(now), Some(new), Some(old)) if [now, new, old].iter().all(|it| !it.is_link()) => {
            let mode = if now.mode == new.mode { old.mode } else { now.mode };
            if now.id == new.id {
                Reversal::Becomes(Some(Entry { id: old.id.clone(), mode }))
            } else if now.id == old.id || new.id == old.id {
                Reversal::Becomes(Some(Entry { id: now.id.clone(), mode }))
            } else {
                Reversal::Merge { ids: [now, new, old].map(|it| it.id.clone()), mode }
            }
        }
        (now, new, old) if same(now, new) => Reversal::Becomes(old.cloned()),
        (now, _, old) if same(now, old) => Reversal::Becomes(now.cloned()),
        _ => Reversal::Conflict,
    }
}

impl Folder {
    /// Plans the reversal of some spans, which are given oldest first. It changes no file.
    pub async fn plan(&mut self, spans: &[SnapshotSpan]) -> Result<Plan> {
        let differences = self.saved.compare(spans).await?;
        let paths = BTreeSet::from_iter(differences.iter().flat_map(Difference::paths));
        let paths = Vec::from_iter(paths.into_iter().filter(|path| !self.saved.store.workspace.hides(path)));
        let manifest = self.snapshot_with(&paths).await?;
        let now = self.saved.store.list(&manifest).await?;
        let unchanged = |&path: &&str| (path.to_owned(), Step::new(now.get(path), now.get(path)));
        let mut plan = Plan { steps: paths.iter().map(unchanged).collect(), left_out: Omissions::new() };

        for difference in differences.iter().rev() {
            plan.left_out.extend(difference.left_out.clone());
            for (path, old, new) in &difference.modes {
                let result = plan.steps.get_mut(path).and_then(|step| step.change.new.as_mut());
                result.into_iter().filter(|file| file.mode == *new).for_each(|file| file.mode = *old);
            }
            self.reverse_changes(&mut plan, &difference.changes).await?;
        }
        self.find_obstacles(&mut plan, &now, &manifest).await?;
        self.name_gone_files(&mut plan, &differences, &manifest).await?;
        Ok(plan)
    }

    /// A turn may have moved an ignored file to a path that the plan deletes. No snapshot has it at its old path,
    /// so the user must be told.
    async fn name_gone_files(&self, plan: &mut Plan, differences: &[Difference], now: &Manifest) -> Result {
        let ignored = differences.iter().flat_map(|difference| &difference.ignored_before);
        let unseen = BTreeSet::from_iter(ignored.filter(|path| now.omission(path).is_none()));
        if unseen.is_empty() || plan.steps.values().all(|step| step.change.new.is_some()) {
            return Ok(());
        }
        let paths = Vec::from_iter(unseen.iter().map(|path| path.trim_end_matches('/')));
        for (path, on_disk) in unseen.iter().zip(self.saved.store.look(&paths).await?) {
            if matches!(on_disk, OnDisk::Nothing | OnDisk::Behind(_)) {
                plan.left_out.insert((*path).clone(), Omission::Gone);
            }
        }
        Ok(())
    }

    async fn reverse_changes(&self, plan: &mut Plan, changes: &Changes) -> Result {
        let mut merges = Vec::new();
        let mut input = String::new();
        for (path, step) in &mut plan.steps {
            let Some(change) = changes.get(path) else { continue };
            match reverse(step.change.new.as_ref(), change) {
                _ if step.conflict.is_some() => step.set_conflict(change),
                Reversal::Conflict => step.set_conflict(change),
                Reversal::Becomes(result) => step.change.new = result,
                Reversal::Merge { ids, mode } => {
                    input += &format!("{}\n", ids.join(" "));
                    merges.push((step, change, mode));
                }
            }
        }
        if merges.is_empty() {
            return Ok(());
        }
        let printed = self.saved.store.run(&["merge"], Some(input.as_bytes())).await?;
        let mut results = printed.lines();
        for (step, change, mode) in merges {
            match results.next() {
                Some("-") => step.set_conflict(change),
                Some(id) if is_object_id(id) => {
                    step.change.new = Some(Entry { id: id.into(), mode });
                    step.merged = true;
                }
                _ => return Err(unexpected_output()),
            }
        }
        Ok(())
    }

    /// Blocks each step that would destroy something which the plan does not remove, or which the snapshot `now`
    /// lacks. Then drops the steps that change nothing.
    pub(super) async fn find_obstacles(&self, plan: &mut Plan, now: &Files, manifest: &Manifest) -> Result {
        let steps = &plan.steps;
        let absent = Vec::from_iter(steps.keys().filter(|path| !now.contains_key(*path)).map(String::as_str));
        let is_written = |path: &str| steps.get(path).is_some_and(|step| step.change.new.is_some());
        let is_removed = |path: &str| {
            now.contains_key(path)
                && steps.get(path).is_some_and(|step| step.change.new.is_none() && step.conflict.is_none())
        };
        let has_remains = |folder: &str| {
            // "0" is the character after "/".
            let inside = format!("{folder}/")..format!("{folder}0");
            manifest.left_out.range(inside.clone()).next().is_some()
                || now.range(inside).any(|(path, _)| !is_removed(path))
        };
        let mut blocked = Vec::new();
        for (&path, on_disk) in absent.iter().zip(self.saved.store.look(&absent).await?) {
            let is_blocked = match on_disk {
                OnDisk::File { .. } | OnDisk::Special => true,
                _ if !is_written(path) => false,
                _ if ancestors(path).any(is_written) => true,
                OnDisk::Nothing => manifest.omission(path) == Some(Omission::Repository),
                OnDisk::Folder => has_remains(path),
                OnDisk::Behind(file) => !is_removed(&file),
            };
            blocked.extend(is_blocked.then(|| path.to_owned()));
        }
        for path in blocked {
            plan.steps.entry(path).and_modify(|step| step.conflict = Some(UndoConflict::Blocked));
        }
        plan.steps.retain(|_, step| {
            step.change.old != step.change.new || step.conflict == Some(UndoConflict::Blocked)
        });
        Ok(())
    }
}

impl Step {
    pub(super) fn new(now: Option<&Entry>, result: Option<&Entry>) -> Self {
        Self { change: Change { old: now.cloned(), new: result.cloned() }, merged: false, conflict: None }
    }

    fn set_conflict(&mut self, turn: &Change) {
        self.change.new = turn.old.clone();
        self.merged = false;
        self.conflict = Some(UndoConflict::Edited);
    }
}

impl Plan {
    /// Changes if any file of the plan, or its result, does.
    pub fn version(&self) -> String {
        format!("{:.16}", Digest::of(&[format!("{:?}", self.steps).as_bytes()]))
    }

    /// The conflicts come first.
    pub fn files(&self) -> Vec<UndoFile> {
        let file = |(path, step): (&String, &Step)| UndoFile {
            path: path.clone(),
            change: match step.change {
                Change { new: None, .. } => FileChange::Deleted,
                Change { old: None, .. } => FileChange::Added,
                _ => FileChange::Modified,
            },
            merged: step.merged,
            conflict: step.conflict,
        };
        let mut files = Vec::from_iter(self.steps.iter().map(file));
        files.sort_by_key(|file| file.conflict.is_none());
        files
    }

    /// The change to one path. For a conflict, it is what restoring would do.
    pub fn change_to(&self, path: &str) -> Changes {
        self.steps.get(path).map(|step| (path.into(), step.change.clone())).into_iter().collect()
    }

    pub fn conflicts(&self) -> Vec<String> {
        self.steps.iter().filter(|(_, step)| step.conflict.is_some()).map(|(path, _)| path.clone()).collect()
    }

    /// The changes that have no conflict.
    pub(super) fn clean_changes(&self) -> Changes {
        let clean = self.steps.iter().filter(|(_, step)| step.conflict.is_none());
        clean.map(|(path, step)| (path.clone(), step.change.clone())).collect()
    }

    /// The changes to make. Fails unless there is a possible choice for each conflict, and for nothing else. The
    /// choice for "" applies to every other conflict that allows it.
    pub fn resolve(&self, choices: &BTreeMap<String, UndoChoice>) -> Result<Changes> {
        let mut changes = self.clean_changes();
        for (path, choice) in choices.iter().filter(|(path, _)| !path.is_empty()) {
            let step = self.steps.get(path);
            match (step.and_then(|step| step.conflict), choice) {
                (None, _) => {
                    return Err(
                        Code::BadRequest.because(format!("{path:.200?} has no conflict to choose for."))
                    );
                }
                (Some(_), UndoChoice::Keep) => {}
                (Some(UndoConflict::Edited), UndoChoice::Restore) => changes.extend(self.change_to(path)),
                (Some(UndoConflict::Blocked), UndoChoice::Restore) => {
                    return Err(Code::BadRequest.because(format!(
                        "{path:?} cannot be restored, because something else is in its place. Move that away \
                         first, or keep it."
                    )));
                }
            }
        }
        let mut open = self.conflicts();
        open.retain(|path| !choices.contains_key(path));
        if choices.get("") == Some(&UndoChoice::Restore) {
            let edited = open.iter().filter(|path| self.steps[*path].conflict == Some(UndoConflict::Edited));
            changes.extend(edited.flat_map(|path| self.change_to(path)));
        }
        if open.is_empty() || choices.contains_key("") {
            return Ok(changes);
        }
        Err(Code::NeedsConfirmation.because(format!(
            "Nothing was changed, because later changes conflict with this undo in {}. Choose to keep or to \
             restore each.",
            names::format_list(&open, open.len())
        )))
    }
}

#[test]
fn a_change_is_reversed_only_in_what_is_still_as_the_turn_left_it() {
    use super::manifest::{FILE, LINK};

    let file = |id: &str, bits| Some(Entry { id: id.into(), mode: FILE | bits });
    let link = |id: &str| Some(Entry { id: id.into(), mode: LINK });
    let merge = Reversal::Merge { ids: ["c", "b", "a"].map(String::from), mode: FILE | 0o600 };
    for (old, new, now, expected) in [
        (file("a", 0o600), None, None, Reversal::Becomes(file("a", 0o600))),
        (None, file("b", 0o644), file("b", 0o755), Reversal::Becomes(None)),
        (None, file("b", 0o644), file("c", 0o644), Reversal::Conflict),
        (None, file("b", 0o644), link("b"), Reversal::Conflict),
        (file("a", 0o644), file("b", 0o644), None, Reversal::Conflict),
        (file("a", 0o644), file("b", 0o644), file("b", 0o755), Reversal::Becomes(file("a", 0o755))),
        (file("a", 0o644), file("a", 0o755), file("c", 0o755), Reversal::Becomes(file("c", 0o644))),
        (file("a", 0o600), file("b", 0o644), file("c", 0o644), merge),
        (link("a"), link("b"), link("c"), Reversal::Conflict),
        (link("a"), file("b", 0o644), link("a"), Reversal::Becomes(link("a"))),
    ] {
        assert_eq!(reverse(now.as_ref(), &Change { old, new }), expected);
    }
}
