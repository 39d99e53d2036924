//! Confines paths to a remote workspace. Symlinks are resolved first and the result is used a moment
//! later, so unlike a directory handle this does not protect against races.

use std::{
    io::{self, ErrorKind},
    path::{Path, PathBuf},
    sync::Arc,
};

use crate::{
    drivers::{
        ssh::{JobError, Link, Script},
        workspace::{
            Result, changed, confine::hidden_error, io_failure, is_staged, outside, relative,
            staging::stale_links_failure,
        },
    },
    events::Digest,
    protocol::{
        Code, Failure,
        files::{FileEntry, FileKind},
    },
};

/// Where a Daymark on that machine would keep its data and config.
const USUALLY_HIDDEN: [&str; 3] =
    ["~/.local/share/daymark", "~/.config/daymark", "~/Library/Application Support/daymark"];

pub struct Confined {
    pub link: Arc<Link>,
    pub root: String,
    /// The hidden paths in lower case, because some disks are case-insensitive.
    hidden: Vec<PathBuf>,
}

/// A file's metadata, as printed by `stat`.
#[derive(Clone, PartialEq)]
pub struct FileStat {
    pub mode: u32,
    pub size: u64,
    modified: i64,
    pub owner: String,
    /// The inode and the change time.
    identity: String,
    /// The path as it was requested, starting with `.`.
    pub path: String,
}

impl FileStat {
    pub fn parse(printed: &[u8]) -> Vec<Self> {
        let one = |record: &str| {
            let mut fields = record.splitn(6, '/');
            Some(Self {
                mode: u32::from_str_radix(fields.next()?, 16).ok()?,
                size: fields.next()?.parse().ok()?,
                modified: fields.next()?.parse().ok()?,
                owner: fields.next()?.into(),
                identity: fields.next()?.into(),
                path: fields.next()?.into(),
            })
        };
        String::from_utf8_lossy(printed).split("//\n").filter_map(one).collect()
    }

    pub fn version(&self) -> String {
        format!("{:x}-{:.16}", self.size, Digest::of(&[self.identity.as_bytes()]))
    }

    pub fn kind(&self) -> FileKind {
        match self.mode & 0o170_000 {
            0o040_000 => FileKind::Folder,
            0o100_000 => FileKind::File,
            _ => FileKind::Other,
        }
    }

    pub fn describe(stat: Option<&Self>, name: String, link: bool) -> FileEntry {
        let kind = stat.map_or(FileKind::Other, Self::kind);
        let size = stat.filter(|_| kind == FileKind::File).map_or(0, |it| it.size);
        let modified = stat.and_then(|it| chrono::DateTime::from_timestamp(it.modified, 0));
        FileEntry { name, kind, link, size, modified, version: stat.map(Self::version) }
    }
}

fn lowercase(path: &Path) -> PathBuf {
    path.to_string_lossy().to_lowercase().into()
}

impl Confined {
    /// `own` lists the host's private paths. They are hidden too, since the machine may share the
    /// host's disk.
    pub fn new(link: Arc<Link>, root: &str, own: &[PathBuf]) -> Self {
        let usual = USUALLY_HIDDEN.map(|path| PathBuf::from(link.expand(path)));
        Self {
            hidden: own.iter().chain(&usual).map(|path| lowercase(path)).collect(),
            link,
            root: root.into(),
        }
    }

    /// Whether a path is hidden, judged by its text alone. The path must contain no symlink.
    pub fn hides(&self, path: &str) -> bool {
        let absolute = self.absolute(path);
        self.hidden.iter().any(|hidden| absolute.starts_with(hidden)) || is_staged(path)
    }

    fn absolute(&self, path: &str) -> PathBuf {
        lowercase(&Path::new(&self.root).join(path))
    }

    /// Runs commands of `files.sh` in the workspace. An error message refers to `path`.
    pub async fn run(&self, path: &str, commands: &[&[&str]], input: &[u8]) -> Result<Vec<u8>> {
        let mut job = Script::default().call(["enter", &self.root])?;
        for command in commands {
            job = job.call(command.iter().copied())?;
        }
        self.link.run_job_with_input(job, input).await?.map_err(|job_error| self.refused(path, &job_error))
    }

    pub async fn run_one(&self, path: &str, command: &[&str]) -> Result<Vec<u8>> {
        self.run(path, &[command], &[]).await
    }

    fn refused(&self, path: &str, job_error: &JobError) -> Failure {
        match job_error.0.as_str() {
            "outside" => outside(path),
            "changed" => changed(path),
            "links behind" => stale_links_failure(),
            "gone" => Code::NotFound.because(format!(
                "The workspace's folder {} is gone from {}. Put it back, and try again.",
                self.root,
                self.link.name()
            )),
            _ => self.io_failure(path, job_error.cause()),
        }
    }

    pub fn io_failure(&self, path: &str, error: impl Into<io::Error>) -> Failure {
        io_failure(self.link.name(), path, error.into())
    }

    /// Resolves a path through all symlinks. Also returns whether the path itself is a symlink.
    pub async fn resolve(&self, path: &str) -> Result<(FileStat, bool)> {
        let printed =
            self.run_one(path, &["resolve", format!("./{}", relative(path)?).trim_end_matches('/')]).await?;
        // Require valid UTF-8, because a lossy conversion would give a different path from the one checked.
        let found = str::from_utf8(&printed).ok().and_then(|printed| printed.split_at_checked(1));
        let found =
            found.and_then(|(link, stat)| Some((FileStat::parse(stat.as_bytes()).pop()?, link == "l")));
        let found =
            found.ok_or_else(|| self.io_failure(path, io::Error::other("where it leads is not UTF-8")))?;
        self.check_visible(path, &found.0.path).map(|()| found)
    }

    /// Locates a directory entry without following it. The entry may be a symlink, or may not exist yet.
    pub async fn entry(&self, path: &str) -> Result<String> {
        let inside = relative(path)?;
        let (folder, name) = inside.rsplit_once('/').unwrap_or(("", &inside));
        let real = match folder {
            _ if name.is_empty() => {
                return Err(self.io_failure(path, io::Error::other("it is the workspace itself")));
            }
            "" => format!("./{name}"),
            _ => match self.resolve(folder).await?.0 {
                folder if folder.kind() == FileKind::Folder => format!("{}/{name}", folder.path),
                _ => return Err(self.io_failure(path, ErrorKind::NotADirectory)),
            },
        };
        self.check_visible(path, &real).map(|()| real)
    }

    /// Locates the file to write, following a symlink to preserve it. Also returns any existing file's
    /// metadata.
    pub async fn target(&self, path: &str) -> Result<(String, Option<FileStat>)> {
        match self.resolve(path).await {
            Ok((stat, _)) if stat.path == "." => Err(self.io_failure(path, ErrorKind::IsADirectory)),
            Ok((stat, _)) => Ok((stat.path.clone(), Some(stat).filter(|it| it.kind() == FileKind::File))),
            Err(Failure { code: Code::NotFound, .. }) => Ok((self.entry(path).await?, None)),
            Err(failure) => Err(failure),
        }
    }

    /// Like `entry`, but also fails if a hidden path is inside. Used for deleting, and for both ends of
    /// a move.
    pub async fn subtree(&self, path: &str) -> Result<String> {
        let real = self.entry(path).await?;
        let absolute = self.absolute(&real);
        let holds_hidden = self.hidden.iter().any(|hidden| hidden.starts_with(&absolute));
        if holds_hidden { Err(self.io_failure(path, hidden_error())) } else { Ok(real) }
    }

    fn check_visible(&self, path: &str, real: &str) -> Result {
        if self.hides(real) { Err(self.io_failure(path, hidden_error())) } else { Ok(()) }
    }
}
