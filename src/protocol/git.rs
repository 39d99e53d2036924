//! Wire types for git. Paths are relative to the workspace, which may be a folder within a repository.
//! In a path, U+FFFD and two hexadecimal digits stand for a byte that is not UTF-8.

use std::collections::BTreeMap;

use super::{admin::Workspace, wire};
use crate::events::Time;

/// By path, the version of each changed file as it was shown.
pub type Versions = BTreeMap<String, String>;

wire! {
    #[derive(Default)]
    pub struct Repository {
        /// Null while HEAD is detached.
        pub branch: Option<String>,
        /// Null before the first commit.
        pub head: Option<String>,
        pub upstream: Option<String>,
        pub ahead: u64,
        pub behind: u64,
        /// What git has stopped in the middle of.
        pub operation: Option<Operation>,
        pub staged: Vec<ChangedFile>,
        /// Untracked and conflicted files too.
        pub unstaged: Vec<ChangedFile>,
        /// Whether changes past the first 5,000 were left out.
        pub more: bool,
    }

    #[derive(Copy, strum::Display)]
    #[strum(serialize_all = "kebab-case")]
    pub enum Operation { Merge, Rebase, CherryPick, Revert }

    pub struct ChangedFile {
        pub path: String,
        pub change: FileChange,
        /// The former path of a renamed file. Give both to stage, unstage or diff it.
        pub from: Option<String>,
        /// Changes whenever the file or its staged copy does. Only the unstaged files of `git.status` have one.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        #[cfg_attr(test, ts(optional))]
        pub version: Option<String>,
        /// Set for an unstaged change that is a whole repository rather than a file.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        #[cfg_attr(test, ts(optional))]
        pub nested: Option<Nested>,
    }

    #[derive(Copy)]
    pub enum Nested {
        /// A repository that is not a submodule. It can be neither staged nor discarded.
        Repository,
        /// A submodule that is on another commit.
        Moved,
        /// A submodule with uncommitted changes of its own. They can be neither staged nor discarded from outside.
        Dirty,
        /// Both. The other commit can be staged.
        MovedAndDirty,
    }

    #[derive(Copy)]
    pub enum FileChange { Added, Modified, Deleted, Renamed, Untracked, Conflicted }

    /// Which two states of the files to compare.
    #[serde(tag = "type")]
    pub enum Comparison {
        /// The files with the index. A conflicted file is compared with HEAD, so its markers show as added.
        Unstaged,
        Staged,
        /// A worktree's files, committed or not, with where it left its base branch.
        Base,
        /// A commit with its first parent.
        Commit { commit: String },
    }

    pub struct ChangedFiles {
        pub files: Vec<ChangedFile>,
        pub more: bool,
    }

    /// A unified diff as git prints it, cut at 2 MiB.
    pub struct Patch {
        pub text: String,
        pub cut: bool,
        /// For an unstaged change, the version of the file that this shows.
        pub version: Option<String>,
    }

    pub struct Branch {
        pub name: String,
        pub current: bool,
        /// Switching to it makes a local branch that tracks it.
        pub remote: bool,
    }

    pub struct Commit {
        pub id: String,
        pub subject: String,
        pub author: String,
        pub time: Time,
    }

    /// What git said of something that worked.
    pub struct Said {
        pub output: String,
    }

    pub struct NewWorktree {
        pub workspace: Workspace,
        /// The end of the output of a hook, a submodule's checkout or the set-up command, if one failed.
        /// The worktree is there all the same.
        pub setup_failure: Option<String>,
    }

    pub struct Merged {
        pub output: String,
        /// How many commits the base branch lacked. With 0, nothing was merged.
        pub commits: u64,
    }

    /// What removing a worktree would destroy or end. Paths are relative to the top of the worktree.
    #[derive(Default)]
    pub struct Losses {
        pub uncommitted: Paths,
        /// A folder ends with a slash.
        pub ignored: Paths,
        /// Submodules with commits or a stash that no remote has.
        pub unpushed: Paths,
        /// It is on no branch, so its commits may be on none.
        pub detached: bool,
        pub agent: bool,
        pub terminal: bool,
        /// git no longer knows the folder as a worktree, so removing only takes it off the list.
        pub folder_stays: bool,
        /// Changes whenever the paths do, or `detached`, `agent` or `terminal`.
        pub version: String,
    }

    #[derive(Default)]
    pub struct Paths {
        /// Up to 100, those nearest the top first.
        pub first: Vec<String>,
        pub total: u64,
    }
}
