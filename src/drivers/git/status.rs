//! The state of a repository, from git's porcelain status.

use super::{Git, MAX_OUTPUT, Result, failed, refused};
use crate::protocol::git::*;

impl Git {
    /// With every change, however many. `None` outside a repository.
    pub async fn status(&self) -> Result<Option<Repository>> {
        let args = ["rev-parse", "--show-prefix"];
        let found = self.attempt(&args, MAX_OUTPUT).await?;
        let prefix = match found.code {
            Some(0) => String::from_utf8_lossy(found.stdout.strip_suffix(b"\n").unwrap_or_default()),
            _ if found.stderr.contains("not a git repository") => return Ok(None),
            _ => return Err(failed(&args, &found)),
        };
        let (porcelain, prose) = tokio::try_join!(
            self.read(&["status", "--porcelain=v2", "--branch", "-z", "--untracked-files=all", "--", "."]),
            // Only the form for people says what git has stopped in.
            self.read(&[
                "-c",
                "status.displayCommentPrefix=false",
                "status",
                "--long",
                "--untracked-files=no",
                "--",
                ".git"
            ]),
        )?;
        let mut repository = parse(&porcelain, &prefix);
        repository.operation = prose.lines().find_map(operation);
        for files in [&mut repository.staged, &mut repository.unstaged] {
            files.retain(|file| !self.0.hides(&file.path));
        }
        Ok(Some(repository))
    }

    pub(super) async fn repository(&self) -> Result<Repository> {
        self.status().await?.ok_or_else(|| refused("This workspace is not in a git repository."))
    }
}

fn operation(line: &str) -> Option<Operation> {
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

/// Paths come from the top of the repository, and `prefix` leads from there to the workspace.
fn parse(porcelain: &str, prefix: &str) -> Repository {
    let (mut it, mut entries) = (Repository::default(), porcelain.split('\0'));
    let inside = |path: &str| path.strip_prefix(prefix).map(|path| path.trim_end_matches('/').to_owned());
    while let Some((kind, rest)) = entries.next().and_then(|entry| entry.split_once(' ')) {
        let (fields, from) = match kind {
            "1" => (8, None),
            "2" => (9, entries.next()),
            "u" => (10, None),
            "?" => (1, None),
            _ => {
                header(&mut it, rest);
                continue;
            }
        };
        let Some(path) = rest.splitn(fields, ' ').last().and_then(inside) else { continue };
        let [staged, unstaged] = match kind {
            "u" => [None, Some(FileChange::Conflicted)],
            "?" => [None, Some(FileChange::Untracked)],
            _ => [0, 1].map(|side| rest.chars().nth(side).and_then(change)),
        };
        let file = |change| ChangedFile {
            path: path.clone(),
            change,
            from: from.filter(|_| change == FileChange::Renamed).and_then(inside),
        };
        it.staged.extend(staged.map(file));
        it.unstaged.extend(unstaged.map(file));
    }
    it
}

fn header(repository: &mut Repository, line: &str) {
    match line.split_once(' ') {
        Some(("branch.oid", head)) if head != "(initial)" => repository.head = Some(head.into()),
        Some(("branch.head", branch)) if branch != "(detached)" => repository.branch = Some(branch.into()),
        Some(("branch.upstream", upstream)) => repository.upstream = Some(upstream.into()),
        Some(("branch.ab", counts)) => {
            let mut counts =
                counts.split(' ').map(|count| count.trim_start_matches(['+', '-']).parse().unwrap_or(0));
            (repository.ahead, repository.behind) = (counts.next().unwrap_or(0), counts.next().unwrap_or(0));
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
        let Repository { staged, unstaged, .. } = parse(&porcelain, "app/");
        assert!(staged.iter().chain(&unstaged).all(|file| porcelain.contains(&format!("app/{}", file.path))));
        (staged.len(), unstaged.len()) == (1, 3)
    });
}
