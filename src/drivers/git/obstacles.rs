//! Finds the untracked and ignored files that a merge or a rebase would overwrite.
//! Git overwrites an ignored file silently, and `--no-overwrite-ignore` stops only a fast-forward.

use std::{
    collections::{BTreeSet, HashMap, HashSet},
    path::{Path, PathBuf},
};

use super::{Git, MAX_OUTPUT, PATHS_PER_COMMAND, Result, git_failure, names, status::GITLINK};

/// Makes `diff-tree` and `log` print a record and a path for each added file.
const ADDED: [&str; 5] = ["-r", "-z", "--raw", "--no-renames", "--diff-filter=A"];

struct Addition {
    /// The path from the top of the repository.
    path: String,
    is_submodule: bool,
}

impl Git {
    /// Fails if merging `tip` into HEAD would overwrite an untracked or ignored file.
    pub(super) async fn check_merge(&self, tip: &str) -> Result {
        let top = self.top().await?;
        top.check_unobstructed(&top.added_by_merge(tip).await?).await
    }

    /// Like `check_merge`, for a rebase. It replays each commit, so it also writes files that its
    /// result lacks.
    pub(super) async fn check_rebase(&self, tip: &str) -> Result {
        let top = self.top().await?;
        let replayed = format!("{tip}..HEAD");
        let mut added = top.added_by_merge(tip).await?;
        added.extend(top.additions("diff-tree", &["HEAD", tip]).await?);
        added.extend(top.additions("log", &["--format=", "--no-show-signature", &replayed]).await?);
        top.check_unobstructed(&added).await
    }

    pub(super) async fn has_commits(&self) -> Result<bool> {
        self.succeeds(&["rev-parse", "--quiet", "--verify", "HEAD"]).await
    }

    pub(super) async fn has_merged(&self, tip: &str) -> Result<bool> {
        self.succeeds(&["merge-base", "--is-ancestor", tip, "HEAD"]).await
    }

    /// Returns a `Git` for the repository's top folder, since a merge also changes files outside the
    /// workspace.
    async fn top(&self) -> Result<Self> {
        Ok(self.at(self.read_path(&["rev-parse", "--show-toplevel"]).await?))
    }

    async fn added_by_merge(&self, tip: &str) -> Result<Vec<Addition>> {
        if !self.has_commits().await? {
            let empty = self.read(&["hash-object", "-t", "tree", "/dev/null"]).await?;
            return self.additions("diff-tree", &[&empty, tip]).await;
        }
        if self.has_merged(tip).await? {
            return Ok(Vec::new());
        }
        // A trial merge touches no file, and shows where folder renames and conflicts would put each one.
        let trial = self.run_unchecked(&["merge-tree", "--write-tree", "HEAD", tip], &[], MAX_OUTPUT).await?;
        let printed = String::from_utf8_lossy(&trial.stdout);
        let tree = printed.lines().next().filter(|_| matches!(trial.code, Some(0 | 1)));
        // git before 2.38 has no trial merge. Then every file that only `tip` has counts as added.
        self.additions("diff-tree", &["HEAD", tree.unwrap_or(tip)]).await
    }

    async fn additions(&self, command: &str, args: &[&str]) -> Result<Vec<Addition>> {
        let printed = self.read_paths(&[&[command], &ADDED[..], args, &["--"]].concat()).await?;
        let mut fields = printed.split('\0');
        let mut added = Vec::new();
        while let (Some(record), Some(path)) = (fields.next(), fields.next()) {
            added.push(Addition {
                path: path.into(),
                is_submodule: record.split(' ').nth(1) == Some(GITLINK),
            });
        }
        Ok(added)
    }

    async fn check_unobstructed(&self, added: &[Addition]) -> Result {
        let places: HashSet<_> = added.iter().flat_map(|it| path_prefixes(&it.path)).collect();
        let places = Vec::from_iter(places);
        let stamps = self.stamps(places.iter().map(|it| PathBuf::from(names::decode(it))).collect()).await?;
        let is_folder: HashMap<_, _> = places
            .into_iter()
            .zip(stamps)
            .filter_map(|(place, stamp)| Some((place, stamp?.is_folder)))
            .collect();

        let mut files = Vec::new();
        let mut folders = Vec::new();
        for Addition { path, is_submodule } in added {
            match path_prefixes(path).into_iter().find(|place| is_folder.get(place) != Some(&true)) {
                Some(place) if is_folder.contains_key(place) => files.push(place),
                // A file replaces a folder, but a submodule leaves it as it is.
                None if !is_submodule => folders.push(names::pathspec(path)),
                _ => {}
            }
        }
        let mut obstacles = self.untracked_among(&files).await?;
        for batch in folders.chunks(PATHS_PER_COMMAND) {
            // With no `--exclude-standard`, this lists ignored files too.
            let inside = self.run_on(&["ls-files", "-z", "--others", "--"], batch).await?;
            obstacles.extend(names::encode(&inside.stdout).split_terminator('\0').map(String::from));
        }
        if obstacles.is_empty() {
            return Ok(());
        }
        let obstacles = Vec::from_iter(obstacles);
        Err(git_failure(format!(
            "Nothing was merged, because that would overwrite untracked or ignored files, \
             of which git keeps no copy: {}. Move those first.",
            names::format_list(&obstacles, obstacles.len())
        )))
    }

    async fn untracked_among(&self, files: &[&str]) -> Result<BTreeSet<String>> {
        if files.is_empty() {
            return Ok(BTreeSet::new());
        }
        // On a case-insensitive disk, a tracked `Readme` is also found under its new name `README`.
        let ignores_case = self.flag("core.ignoreCase").await? == Some(true);
        let key = |path: &str| if ignores_case { path.to_lowercase() } else { path.to_owned() };
        let tracked: HashSet<_> = self.tracked().await?.iter().map(|it| key(&it.path)).collect();
        Ok(files.iter().copied().filter(|path| !tracked.contains(&key(path))).map(String::from).collect())
    }
}

/// Maps `a/b/c` to `a`, `a/b` and `a/b/c`.
fn path_prefixes(path: &str) -> Vec<&str> {
    let mut places: Vec<_> =
        Path::new(path).ancestors().filter_map(Path::to_str).filter(|it| !it.is_empty()).collect();
    places.reverse();
    places
}
