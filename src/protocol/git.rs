//! Wire types for git. Paths are relative to the workspace, which may be a folder within a repository.
//! In a path, U+FFFD and two hexadecimal digits stand for a byte that is not UTF-8.

use std::collections::BTreeMap;

use super::{admin::Workspace, wire};
use crate::events::Time;

/// Maps the path of each changed file to the version that the user was shown.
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
        /// The operation that git has started and not finished.
        pub operation: Option<Operation>,
        pub staged: Vec<ChangedFile>,
        /// Includes untracked and conflicted files.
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
        /// The former path of a renamed file. Pass both paths to stage, unstage or diff it.
        pub from: Option<String>,
        /// Changes whenever the file or its staged copy changes. Set only for the unstaged files of
        /// `git.status`, and in `git.files` against the base branch, where it ignores the staged copy.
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
        /// A submodule with uncommitted changes of its own. They can be neither staged nor discarded from
        /// outside.
        Dirty,
        /// A submodule that is both moved and dirty. The move can be staged.
        MovedAndDirty,
    }

    #[derive(Copy)]
    pub enum FileChange { Added, Modified, Deleted, Renamed, Untracked, Conflicted }

    /// Which two states of the files to compare.
    #[serde(tag = "type")]
    pub enum Comparison {
        /// Compares the files with the index. A conflicted file is compared with HEAD, so its markers show
        /// as added.
        Unstaged,
        Staged,
        /// Compares a worktree's files, committed or not, with the commit at which it left its base branch.
        Base,
        /// Compares a commit with its first parent.
        Commit { commit: String },
    }

    pub struct ChangedFiles {
        pub files: Vec<ChangedFile>,
        pub more: bool,
    }

    /// A unified diff as git prints it, truncated at 2 MiB.
    pub struct Patch {
        pub text: String,
        pub cut: bool,
        /// For an unstaged change, the version of the file that the diff shows.
        pub version: Option<String>,
    }

    #[derive(Copy)]
    pub enum HunkAction {
        /// Copies a hunk of the unstaged diff to the index.
        Stage,
        /// Takes a hunk of the staged diff out of the index.
        Unstage,
        /// Takes a hunk of the unstaged diff out of the file.
        Revert,
    }

    /// A line that a diff adds or removes, without its sign and line ending.
    pub struct DiffLine {
        pub removed: bool,
        /// From 1: in the old file for a removed line, and otherwise in the new file.
        pub number: u64,
        pub text: String,
        /// The lines just before it in that file, in order. The nearest three are used.
        pub before: Vec<String>,
        pub after: Vec<String>,
    }

    pub struct Branch {
        pub name: String,
        pub current: bool,
        /// Whether this is a remote branch. Switching to one creates a local branch that tracks it.
        pub remote: bool,
    }

    pub struct Commit {
        pub id: String,
        pub subject: String,
        pub author: String,
        pub time: Time,
    }

    /// The output of a git command that succeeded.
    pub struct GitOutput {
        pub output: String,
    }

    pub struct Pushed {
        pub output: String,
        /// Up to 4 HTTP or HTTPS links that the remote printed, such as one that creates a pull request.
        #[serde(default)]
        pub links: Vec<String>,
    }

    pub struct NewWorktree {
        pub workspace: Workspace,
        /// If a hook, a submodule's checkout or the set-up command failed, the end of its output.
        /// The worktree exists regardless.
        pub setup_failure: Option<String>,
    }

    pub struct Merged {
        pub output: String,
        /// How many commits were merged into the base branch. If 0, there was nothing to merge.
        pub commits: u64,
    }

    /// What removing a worktree would destroy or end. Paths are relative to the top of the worktree.
    #[derive(Default)]
    pub struct Losses {
        pub uncommitted: Paths,
        /// The path of a folder ends with a slash.
        pub ignored: Paths,
        /// Submodules with commits or a stash that no remote has.
        pub unpushed: Paths,
        /// HEAD is detached, so the worktree's commits may not be on any branch.
        pub detached: bool,
        pub agent: bool,
        pub terminal: bool,
        /// git no longer knows the folder as a worktree, so removing it only takes it off the list of
        /// workspaces.
        pub folder_stays: bool,
        /// Changes whenever the paths, `detached`, `agent` or `terminal` change.
        pub version: String,
    }

    #[derive(Default)]
    pub struct Paths {
        /// Up to 100 paths, the shallowest first.
        pub first: Vec<String>,
        pub total: u64,
    }
}
