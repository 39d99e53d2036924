//! Writes files from the store into a workspace: for an undo, and for a new worktree.

use std::collections::BTreeSet;

use uuid::Uuid;

use super::{
    Folder, Plan, Saved,
    manifest::{Manifest, Omissions},
    plan::Step,
    store::{Changes, Store, is_object_id, nul_terminated, sides, unexpected_output},
};
use crate::{
    drivers::workspace::{Result, staging},
    events::conversation::{SnapshotId, SnapshotSpan},
    protocol::turns::Omission,
};

/// Up to this many new files are synced one by one. For more, syncing their whole volume is faster.
const MAX_SYNCED: usize = 200;

impl Folder {
    /// Durably stores the files that an undo will change, as they are now and as they will be.
    pub async fn preserve(&self, changes: &Changes) -> Result<SnapshotSpan> {
        let (sides, input) = sides(changes);
        let printed = self.saved.store.run(&["with_entries", "preserve", &sides], Some(&input)).await?;
        let trees = Vec::from_iter(printed.lines().filter(|line| is_object_id(line)));
        let [old, new] = trees[..] else { return Err(unexpected_output()) };
        let mut before = Manifest { tree: old.into(), ..Manifest::default() };
        let mut after = Manifest { tree: new.into(), ..Manifest::default() };
        for (path, change) in changes {
            change.old.iter().for_each(|entry| before.set_mode(path, entry.mode));
            change.new.iter().for_each(|entry| after.set_mode(path, entry.mode));
        }
        let conversation = self.saved.conversation;
        let kept = self.saved.shelf.with(move |shelf| {
            let keep = |manifest| {
                shelf.keep(conversation, manifest).and_then(|id| shelf.sync(conversation, id).map(|()| id))
            };
            Ok(SnapshotSpan { before: keep(&before)?, after: keep(&after)? })
        });
        kept.await
    }

    /// Takes the files from one end of a preserved span to the other. Running it again finishes a run that was cut
    /// short. Returns the paths that it left alone, because something else has changed them.
    pub async fn apply(&mut self, span: SnapshotSpan) -> Result<Vec<String>> {
        let plan = self.plan(&[span.reversed()]).await?;
        let changes = plan.clean_changes();
        // The plan's snapshot is a moment old, and an edit since then would be in no snapshot.
        let replaced = changes.iter().filter(|(_, change)| change.old.is_some()).map(|(path, _)| path);
        self.saved.store.write(&changes, nul_terminated(replaced)).await?;
        Ok(plan.conflicts())
    }

    /// Makes this folder's files those of another workspace's snapshot, on the same machine. What that snapshot
    /// left out stays as it is here, and is returned.
    pub async fn copy_from(&mut self, source: &Saved, id: SnapshotId) -> Result<Omissions> {
        let mut theirs = source.manifest(id).await?;
        let wanted = source.store.list(&theirs).await?;
        let paths = Vec::from_iter(wanted.keys().map(String::as_str));
        let ours = self.snapshot_with(&paths).await?;
        let now = self.saved.store.list(&ours).await?;

        let surplus = now.keys().filter(|path| theirs.omission(path).is_none());
        let steps = wanted.keys().chain(surplus).filter(|path| !self.saved.store.workspace.hides(path));
        let steps = steps.map(|path| (path.clone(), Step::new(now.get(path), wanted.get(path))));
        let mut plan = Plan { steps: steps.collect(), left_out: Omissions::new() };
        self.find_obstacles(&mut plan, &now, &ours).await?;
        Store::new(self.saved.store.workspace.clone(), &source.store.path)
            .write(&plan.clean_changes(), Vec::new())
            .await?;

        theirs.left_out.retain(|_, reason| *reason != Omission::Ignored);
        for path in plan.conflicts() {
            let reason = ours.omission(&path).unwrap_or(Omission::Ignored);
            theirs.left_out.insert(path, reason);
        }
        Ok(theirs.left_out)
    }
}

impl Store {
    /// Every new file is staged before any is placed, so a full disk changes nothing. Neither does it change anything
    /// if one of the paths in `unchanged` differs from the index.
    async fn write(&self, changes: &Changes, unchanged: Vec<u8>) -> Result {
        let mut staged = Vec::new();
        let mut removals = Vec::new();
        let mut placements = Vec::new();
        let mut emptied = BTreeSet::new();
        for (number, (path, change)) in changes.iter().enumerate() {
            if let Some(entry) = &change.new {
                let mode = if entry.is_link() { String::new() } else { format!("{:o}", entry.mode & 0o7777) };
                let name = format!("{}{number}", if change.old.is_none() { "new" } else { "" });
                staged.push(entry.index_info(&name));
                placements.push(format!("{name}:{mode}:{path}"));
            } else {
                removals.push(format!("remove::{path}"));
                emptied.extend(path.rsplit_once('/').map(|(folder, _)| format!("prune::{folder}")));
            }
        }
        // The name is fixed, so that the next run removes what a crash has left.
        let folder = staging::folder_name(Uuid::nil());
        if !staged.is_empty() {
            let count = if staged.len() <= MAX_SYNCED { "few" } else { "many" };
            self.run(&["with_entries", "stage", &folder, count], Some(&nul_terminated(staged))).await?;
        }
        let steps = removals.into_iter().chain(placements).chain(emptied);
        let size = unchanged.len().to_string();
        self.run(&["place", &folder, &size], Some(&[unchanged, nul_terminated(steps)].concat()))
            .await
            .map(drop)
    }
}
