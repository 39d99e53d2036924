//! Takes a snapshot: lists what has changed since the last one, applies the limits, and stores the rest.

use std::{
    collections::{BTreeMap, BTreeSet, HashMap},
    sync::Arc,
    time::{Duration, Instant},
};

use tokio::time::timeout;

use super::{
    Folder,
    disk::OnDisk,
    manifest::{FILE, Manifest},
    shelf::Shelf,
    store::{is_object_id, nul_terminated, unexpected_output},
};
use crate::{
    drivers::workspace::Result,
    protocol::{Code, Failure, turns::Omission},
};

/// A larger file is left out.
const MAX_FILE: u64 = 16 << 20;
/// The most files, and the most bytes, that are new or changed in one snapshot.
const MAX_NEW_FILES: usize = 100_000;
const MAX_NEW_BYTES: u64 = 512 << 20;
/// The time limit for listing a folder for a turn. A home folder usually takes longer.
const TURN_SCAN_TIMEOUT: Duration = Duration::from_secs(5);
const UNDO_SCAN_TIMEOUT: Duration = Duration::from_secs(60);
/// From this many new files on, they are stored in one pack.
const MANY_FILES: usize = 500;
/// git may compare change times by the second, and so miss a `chmod` soon after another change. The permissions
/// of up to `MAX_RECENT` changed files are therefore read again until this much later.
const RECENT: Duration = Duration::from_secs(2);
const MAX_RECENT: usize = 1000;
const ADVICE: &str = "Ignore its large folders in a .gitignore file, or use a smaller workspace.";

#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub enum Depth {
    /// For the end of a turn. Files in the index stay there, even if the turn has made them ignored.
    Quick,
    /// Applies the ignore rules to every file, and lists what they leave out.
    Thorough,
}

/// What the host remembers of a workspace between snapshots.
#[derive(Default)]
pub struct State {
    /// The manifest that matches the index.
    pub latest: Option<Arc<Manifest>>,
    /// When and how the folder was listed for it.
    pub listed: Option<(Instant, Depth)>,
    recent: HashMap<String, Instant>,
    /// The bytes that have been stored since the store's size was checked.
    pub grown: u64,
}

/// The output of `scan` in `store.sh`.
#[derive(Default)]
struct Listing<'a> {
    fresh: bool,
    deleted: Vec<&'a str>,
    changed: Vec<&'a str>,
    new: Vec<&'a str>,
    repositories: Vec<&'a str>,
    ignored: Vec<&'a str>,
    ignored_but_indexed: BTreeSet<&'a str>,
    ignored_but_tracked: BTreeSet<&'a str>,
}

/// The changes to make to the index.
#[derive(Default)]
struct Update<'a> {
    remove: Vec<&'a str>,
    /// Each file with its mode and size.
    add: BTreeMap<&'a str, (u32, u64)>,
}

impl Folder {
    /// Turns that start or end together share a snapshot: any that was begun since it was `asked` for will do.
    pub(super) async fn snapshot_for_turn(&mut self, depth: Depth, asked: Instant) -> Result<Arc<Manifest>> {
        match (&self.state.latest, self.state.listed) {
            (Some(latest), Some((began, how))) if began > asked && how >= depth => Ok(latest.clone()),
            _ => self.snapshot(depth, &[], TURN_SCAN_TIMEOUT).await,
        }
    }

    /// A snapshot that has the `wanted` files even if they are ignored by now.
    pub(super) async fn snapshot_with(&mut self, wanted: &[&str]) -> Result<Arc<Manifest>> {
        let manifest = self.snapshot(Depth::Thorough, wanted, UNDO_SCAN_TIMEOUT).await;
        self.state.listed = None;
        manifest
    }

    async fn snapshot(&mut self, depth: Depth, wanted: &[&str], limit: Duration) -> Result<Arc<Manifest>> {
        let began = Instant::now();
        self.state.listed = None;
        if self.state.latest.is_none() {
            self.state.latest = self.saved.shelf.with(Shelf::latest).await?.map(Arc::new);
        }
        // A new index would otherwise lack the ignored files that the repository tracks.
        let depth = if self.state.latest.is_none() { Depth::Thorough } else { depth };
        let printed = self.scan(depth, limit).await?;
        let mut listing = Listing::parse(&printed).ok_or_else(unexpected_output)?;
        listing.remove_hidden(|path| self.saved.store.workspace.hides(path));
        if listing.fresh {
            self.set_latest(None).await?;
        }
        let previous = self.state.latest.clone();
        let mut manifest = previous.as_deref().cloned().unwrap_or_default();
        let had_unreadable = manifest.left_out.values().any(|reason| *reason == Omission::Unreadable);
        manifest.left_out.retain(|_, reason| depth == Depth::Quick && *reason == Omission::Ignored);
        let mut update = self.select(&listing, wanted, &mut manifest).await?;
        if previous.is_none() {
            manifest.usual = update.usual_permissions().unwrap_or(manifest.usual);
        }

        if !update.add.is_empty() || !update.remove.is_empty() {
            self.check_size(&update).await?;
            self.set_latest(None).await?;
            manifest.tree = self.update_index(&mut update, &mut manifest, had_unreadable).await?;
        }
        self.record_permissions(&update, &mut manifest, began).await?;
        let manifest = Arc::new(manifest);
        if self.state.latest.as_ref() != Some(&manifest) {
            self.set_latest(Some(manifest.clone())).await?;
        }
        self.state.listed = Some((began, depth));
        Ok(manifest)
    }

    async fn scan(&mut self, depth: Depth, limit: Duration) -> Result<String> {
        let depth = if depth == Depth::Quick { "quick" } else { "thorough" };
        loop {
            let is_known = self.state.latest.is_some();
            let words = ["scan", depth, if is_known { "known" } else { "fresh" }];
            let slow = |_| {
                let seconds = limit.as_secs();
                Code::TimedOut.because(format!("The folder took over {seconds} seconds to list. {ADVICE}"))
            };
            match timeout(limit, self.saved.store.run(&words, None)).await.map_err(slow)? {
                // The index may be damaged.
                Err(failure) if is_known && failure.code == Code::GitFailed => self.set_latest(None).await?,
                printed => return printed,
            }
        }
    }

    /// Decides what enters and leaves the index, and notes in `manifest` what is left out.
    async fn select<'a>(
        &self,
        listing: &Listing<'a>,
        wanted: &[&'a str],
        manifest: &mut Manifest,
    ) -> Result<Update<'a>> {
        let found = [&listing.changed[..], &listing.new].concat();
        if found.len() > MAX_NEW_FILES {
            return Err(too_large("over 100,000 new files", found.iter().map(|&path| (path, 1))));
        }
        let mut forced = listing.ignored_but_tracked.clone();
        let is_ignored = |path: &&str| listing.ignored_but_indexed.contains(path) || listing.ignores(path);
        forced.extend(wanted.iter().copied().filter(is_ignored));
        let dropped = BTreeSet::from_iter(listing.ignored_but_indexed.difference(&forced).copied());
        let forced = Vec::from_iter(forced.difference(&listing.ignored_but_indexed).copied());

        let mut leave_out = |path: &str, reason| manifest.left_out.insert(path.into(), reason);
        for &path in listing.ignored.iter().chain(&dropped) {
            leave_out(path, Omission::Ignored);
        }
        for &path in &listing.repositories {
            leave_out(path, Omission::Repository);
        }
        let mut update = Update::default();
        update.remove.extend(listing.deleted.iter().chain(&dropped));
        let store = &self.saved.store;
        let on_disk = [store.stat(&found).await?, store.look(&forced).await?].concat();
        for (index, (&path, on_disk)) in found.iter().chain(&forced).zip(on_disk).enumerate() {
            match on_disk {
                _ if dropped.contains(path) => continue,
                // git refuses to store such a name.
                OnDisk::File { .. } if path.split('/').any(|name| name.eq_ignore_ascii_case(".git")) => {
                    leave_out(path, Omission::Repository);
                }
                OnDisk::File { size, .. } if size > MAX_FILE => drop(leave_out(path, Omission::TooLarge)),
                OnDisk::File { mode, size } => {
                    update.add.insert(path, (mode, size));
                    continue;
                }
                _ => {}
            }
            update.remove.extend((index < listing.changed.len()).then_some(path));
        }
        Ok(update)
    }

    async fn check_size(&mut self, update: &Update<'_>) -> Result {
        let sizes = update.add.iter().map(|(&path, &(_, size))| (path, size));
        let total: u64 = sizes.clone().map(|(_, size)| size).sum();
        if total > MAX_NEW_BYTES {
            return Err(too_large("over 512 MiB of new or changed files", sizes));
        }
        self.state.grown += total;
        let is_local = self.saved.store.workspace.link().is_none();
        let needed = self.reserve.saturating_add(if is_local { total } else { 0 });
        self.saved.shelf.with(move |shelf| shelf.check_room(needed)).await
    }

    /// Returns the new tree. One file that cannot be read fails the whole of git's command, so after a failure it
    /// looks for such files and tries again. That also covers a file that shrank while git read it.
    async fn update_index(
        &self,
        update: &mut Update<'_>,
        manifest: &mut Manifest,
        mut expect_unreadable: bool,
    ) -> Result<String> {
        let store = &self.saved.store;
        let mut may_retry = true;
        loop {
            if expect_unreadable && !update.add.is_empty() {
                let printed = store.run(&["unreadable"], Some(&nul_terminated(update.add.keys()))).await?;
                for path in printed.split_terminator('\0') {
                    update.remove.extend(update.add.remove_entry(path).map(|(path, _)| path));
                    manifest.left_out.insert(path.into(), Omission::Unreadable);
                }
            }
            if !update.remove.is_empty() {
                store.run(&["remove"], Some(&nul_terminated(&update.remove))).await?;
            }
            let words = ["add", if update.add.len() < MANY_FILES { "few" } else { "many" }];
            match store.run(&words, Some(&nul_terminated(update.add.keys()))).await {
                Ok(tree) if is_object_id(tree.trim_end()) => return Ok(tree.trim_end().into()),
                Ok(_) => return Err(unexpected_output()),
                Err(failure) if may_retry && failure.code == Code::GitFailed => {
                    may_retry = false;
                    expect_unreadable = true;
                }
                Err(failure) => return Err(failure),
            }
        }
    }

    async fn record_permissions(
        &mut self,
        update: &Update<'_>,
        manifest: &mut Manifest,
        began: Instant,
    ) -> Result {
        for &path in &update.remove {
            manifest.permissions.remove(path);
            self.state.recent.remove(path);
        }
        let recent = self.state.recent.keys().map(String::as_str);
        let recent = Vec::from_iter(recent.filter(|path| !update.add.contains_key(path)));
        for (path, on_disk) in recent.iter().zip(self.saved.store.stat(&recent).await?) {
            if let OnDisk::File { mode, .. } = on_disk {
                manifest.set_mode(path, mode);
            }
        }
        self.state.recent.retain(|_, changed| began.saturating_duration_since(*changed) < RECENT);
        if self.state.recent.len() + update.add.len() <= MAX_RECENT {
            self.state.recent.extend(update.add.keys().map(|&path| (path.into(), Instant::now())));
        }
        for (path, &(mode, _)) in &update.add {
            manifest.set_mode(path, mode);
        }
        Ok(())
    }

    pub(super) async fn set_latest(&mut self, manifest: Option<Arc<Manifest>>) -> Result {
        self.state.latest = None;
        let written = manifest.clone();
        self.saved.shelf.with(move |shelf| shelf.set_latest(written.as_deref())).await?;
        self.state.latest = manifest;
        Ok(())
    }
}

/// Names the entry of the workspace's top folder that has the most of `amounts`.
fn too_large<'a>(what: &str, amounts: impl Iterator<Item = (&'a str, u64)>) -> Failure {
    let largest = most_common(amounts.map(|(path, amount)| (path.split('/').next().unwrap_or(path), amount)));
    let largest = largest.unwrap_or_default();
    Code::TooLarge.because(format!("The folder has {what}, with the most in {largest:?}. {ADVICE}"))
}

fn most_common<T: Ord>(weighted: impl Iterator<Item = (T, u64)>) -> Option<T> {
    let mut totals = BTreeMap::new();
    weighted.for_each(|(value, weight)| *totals.entry(value).or_insert(0) += weight);
    totals.into_iter().max_by_key(|(_, total)| *total).map(|(value, _)| value)
}

impl Update<'_> {
    /// The permission bits that most new files have, which depend on the user's umask.
    fn usual_permissions(&self) -> Option<u32> {
        let plain = self.add.values().filter(|(mode, _)| mode & 0o170_111 == FILE);
        most_common(plain.map(|(mode, _)| (mode & 0o7777, 1)))
    }
}

impl<'a> Listing<'a> {
    fn parse(printed: &'a str) -> Option<Self> {
        let records = Vec::from_iter(printed.split_terminator('\0'));
        let lists = Vec::from_iter(records.split(|record| *record == "/"));
        let [fresh, indexed, new, ignored, tracked, []] = lists[..] else { return None };
        let mut listing = Self { fresh: !fresh.is_empty(), ..Self::default() };
        for pair in indexed.chunks(2) {
            match *pair {
                ["D", path] => listing.deleted.push(path),
                [_, path] => listing.changed.push(path),
                _ => return None,
            }
        }
        (listing.repositories, listing.new) = new.iter().partition(|path| path.ends_with('/'));
        for record in ignored {
            match record.split_at_checked(2)? {
                ("? ", path) => listing.ignored.push(path),
                (_, path) => drop(listing.ignored_but_indexed.insert(path)),
            }
        }
        listing.ignored.sort_unstable();
        // git lists a folder that only happens to hold ignored files before those files. It is not ignored itself.
        listing.ignored.dedup_by(|next, last| {
            let is_inside = last.ends_with('/') && next.starts_with(*last);
            if is_inside {
                *last = *next;
            }
            is_inside
        });
        listing.ignored_but_tracked.extend(tracked);
        Some(listing)
    }

    fn remove_hidden(&mut self, hides: impl Fn(&str) -> bool) {
        self.deleted.extend(self.changed.extract_if(.., |path| hides(path)));
        for list in [&mut self.new, &mut self.repositories, &mut self.ignored] {
            list.retain(|path| !hides(path));
        }
        self.ignored_but_tracked.retain(|path| !hides(path));
    }

    fn ignores(&self, path: &str) -> bool {
        let folders = path.match_indices('/').map(|(slash, _)| &path[..=slash]);
        folders.chain([path]).any(|path| self.ignored.binary_search(&path).is_ok())
    }
}
