//! Reads the state of a repository from git's porcelain status.

use std::collections::HashMap;

use super::{Git, MAX_OUTPUT, Result, command_failure, git_failure, names};
use crate::protocol::git::*;

/// The most changed files in one list of a reply.
const MAX_FILES: usize = 5000;
/// The mode of a submodule in the index.
pub(super) const GITLINK: &str = "160000";

#[derive(Default)]
pub(super) struct Status {
    /// The full lists of changes, not truncated and without versions.
    pub repository: Repository,
    /// The index entry of each changed tracked file, by path.
    pub index: HashMap<String, Indexed>,
    /// The workspace's path from the top of the repository. It is empty, or ends with a slash.
    pub prefix: String,
}

pub(super) struct Indexed {
    pub id: String,
    pub is_submodule: bool,
}

/// Truncates a list to `MAX_FILES`. Returns whether any files were left out.
pub fn cap(files: &mut Vec<ChangedFile>) -> bool {
    files.drain(files.len().min(MAX_FILES)..).len() > 0
}

impl Git {
    /// Returns the status for a controller, or `None` outside a repository.
    pub async fn overview(&self) -> Result<Option<Repository>> {
        let Some(mut status) = self.find_status().await? else { return Ok(None) };
        status.repository.more = cap(&mut status.repository.staged) | cap(&mut status.repository.unstaged);
        let versions = self.versions(&status, &status.repository.unstaged).await?;
        for (file, version) in status.repository.unstaged.iter_mut().zip(versions) {
            file.version = Some(version);
        }
        Ok(Some(status.repository))
    }

    pub(super) async fn status(&self) -> Result<Status> {
        self.find_status().await?.ok_or_else(|| git_failure("This workspace is not in a git repository."))
    }

    pub(super) async fn repository(&self) -> Result<Repository> {
        Ok(self.status().await?.repository)
    }

    async fn find_status(&self) -> Result<Option<Status>> {
        let args = ["rev-parse", "--show-prefix"];
        let found = self.run_unchecked(&args, &[], MAX_OUTPUT).await?;
        let prefix = match found.code {
            Some(0) => names::encode(found.stdout.strip_suffix(b"\n").unwrap_or_default()),
            _ if found.stderr.contains("not a git repository") => return Ok(None),
            _ => return Err(command_failure(&args, &found)),
        };
        let porcelain = [
            "status",
            "--porcelain=v2",
            "--branch",
            "-z",
            "--untracked-files=all",
            "--find-renames",
            "--",
            ".",
        ];
        // Only the human-readable format says which operation is in progress.
        let long_format = ["status", "--long", "--untracked-files=no", "--", ".git"];
        let (porcelain, long_format) =
            tokio::try_join!(self.read_paths(&porcelain), self.read(&long_format))?;
        let mut status = parse(&porcelain, &prefix);
        status.repository.operation = long_format.lines().find_map(parse_operation);
        for files in [&mut status.repository.staged, &mut status.repository.unstaged] {
            files.retain(|file| !self.workspace.hides(&file.path));
        }
        Ok(Some(status))
    }
}

fn parse_operation(line: &str) -> Option<Operation> {
    let signs = [
        ("rebase in progress", Operation::Rebase),
        ("interactive rebase in progress", Operation::Rebase),
        ("You have unmerged paths", Operation::Merge),
        ("All conflicts fixed but you are still merging", Operation::Merge),
        ("You are currently cherry-picking", Operation::CherryPick),
        ("You are currently reverting", Operation::Revert),
    ];
    signs.into_iter().find(|(sign, _)| line.starts_with(sign)).map(|(_, operation)| operation)
}

pub(super) fn change(letter: char) -> Option<FileChange> {
    Some(match letter {
        '.' => return None,
        'A' | 'C' => FileChange::Added,
        'D' => FileChange::Deleted,
        'R' => FileChange::Renamed,
        'U' => FileChange::Conflicted,
        _ => FileChange::Modified,
    })
}

/// Parses porcelain v2. Its paths are relative to the repository's top, and `prefix` is the workspace's path.
fn parse(porcelain: &str, prefix: &str) -> Status {
    let mut status = Status { prefix: prefix.into(), ..Status::default() };
    let mut entries = porcelain.split('\0');
    let inside = |path: &str| path.strip_prefix(prefix).map(|path| path.trim_end_matches('/').to_owned());
    while let Some((kind, rest)) = entries.next().and_then(|entry| entry.split_once(' ')) {
        let (count, from) = match kind {
            "1" => (8, None),
            "2" => (9, entries.next()),
            "u" => (10, None),
            "?" => (1, None),
            _ => {
                parse_header(&mut status.repository, rest);
                continue;
            }
        };
        let fields: Vec<_> = rest.splitn(count, ' ').collect();
        let Some(path) = fields.last().copied().and_then(inside) else { continue };
        let (staged, unstaged, nested) = match (kind, &fields[..]) {
            ("u", _) => (None, Some(FileChange::Conflicted), None),
            // git lists every untracked file by itself, except those in another repository.
            ("?", _) => {
                (None, Some(FileChange::Untracked), rest.ends_with('/').then_some(Nested::Repository))
            }
            (_, &[letters, submodule, _, index_mode, disk_mode, _, id, ..]) => {
                let is_submodule = index_mode == GITLINK;
                status.index.insert(path.clone(), Indexed { id: id.into(), is_submodule });
                let [staged, unstaged] = [0, 1].map(|side| letters.chars().nth(side).and_then(change));
                (staged, unstaged, (disk_mode == GITLINK).then(|| nested(is_submodule, submodule)))
            }
            _ => continue,
        };
        let file = |change, nested| ChangedFile {
            path: path.clone(),
            change,
            from: from.filter(|_| change == FileChange::Renamed).and_then(inside),
            version: None,
            nested,
        };
        status.repository.staged.extend(staged.map(|change| file(change, None)));
        status.repository.unstaged.extend(unstaged.map(|change| file(change, nested)));
    }
    status
}

/// `state` is `S` and three flags: another commit, modified files, and untracked files.
fn nested(is_submodule: bool, state: &str) -> Nested {
    match state {
        _ if !is_submodule => Nested::Repository,
        "SC.." => Nested::Moved,
        _ if state.starts_with("SC") => Nested::MovedAndDirty,
        _ => Nested::Dirty,
    }
}

fn parse_header(repository: &mut Repository, line: &str) {
    match line.split_once(' ') {
        Some(("branch.oid", head)) if head != "(initial)" => repository.head = Some(head.into()),
        Some(("branch.head", branch)) if branch != "(detached)" => repository.branch = Some(branch.into()),
        Some(("branch.upstream", upstream)) => repository.upstream = Some(upstream.into()),
        Some(("branch.ab", counts)) => {
            let mut counts =
                counts.split(' ').map(|count| count.trim_start_matches(['+', '-']).parse().unwrap_or(0));
            repository.ahead = counts.next().unwrap_or(0);
            repository.behind = counts.next().unwrap_or(0);
        }
        _ => {}
    }
}

#[test]
fn fuzz_porcelain() {
    let sample = crate::fuzz::lines(
        "# branch.oid 1a2b\n# branch.head main\n# branch.upstream origin/main\n# branch.ab +1 -2\n\
         1 .M N... 100644 100644 100644 1a 2b app/a b\n2 R. N... 100644 100644 100644 1a 2b R100 app/né\napp/old\n\
         u UU N... 100644 100644 100644 100644 1a 2b 3c app/c\n? app/d/",
    );
    crate::fuzz::Fuzz { cases: 3000, memory: 1 << 20, samples: vec![sample] }.run(|input| {
        let porcelain = String::from_utf8_lossy(&input.join(&0)).into_owned();
        let Repository { staged, unstaged, .. } = parse(&porcelain, "app/").repository;
        assert!(staged.iter().chain(&unstaged).all(|file| porcelain.contains(&format!("app/{}", file.path))));
        (staged.len(), unstaged.len()) == (1, 3)
    });
}
