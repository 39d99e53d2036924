//! Wire types for git. Paths are relative to the workspace, which may be a folder within a repository.

use super::{admin::Workspace, wire};
use crate::events::Time;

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
        /// The end of the set-up command's output, if it failed. The worktree is there all the same.
        pub setup_failure: Option<String>,
    }
}
