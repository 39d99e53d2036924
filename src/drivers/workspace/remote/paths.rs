//! Keeps paths inside a workspace on another machine. Links are followed there, and the result is
//! used a moment later, so unlike a directory handle this is no proof against a race.

use std::{
    io::{self, ErrorKind},
    path::{Path, PathBuf},
    sync::Arc,
};

use crate::{
    drivers::{
        ssh::{Link, Refusal, Script},
        workspace::{
            Result, changed, confine::private, explain, is_staged, outside, relative, staging::links_behind,
        },
    },
    events::Key,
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
    /// In lower case, since on some disks one file has many spellings.
    hidden: Vec<PathBuf>,
}

/// What `stat` says of a file.
#[derive(Clone, PartialEq)]
pub struct Facts {
    pub mode: u32,
    pub size: u64,
    modified: i64,
    pub owner: String,
    /// Its inode and change time.
    identity: String,
    /// As it was asked for, beginning with `.`.
    pub path: String,
}

impl Facts {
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
        format!("{:x}-{:.16}", self.size, Key::digest(&[self.identity.as_bytes()]))
    }

    pub fn kind(&self) -> FileKind {
        match self.mode & 0o170_000 {
            0o040_000 => FileKind::Folder,
            0o100_000 => FileKind::File,
            _ => FileKind::Other,
        }
    }

    pub fn describe(facts: Option<&Self>, name: String, link: bool) -> FileEntry {
        let kind = facts.map_or(FileKind::Other, Self::kind);
        let size = facts.filter(|_| kind == FileKind::File).map_or(0, |it| it.size);
        let modified = facts.and_then(|it| chrono::DateTime::from_timestamp(it.modified, 0));
        FileEntry { name, kind, link, size, modified, version: facts.map(Self::version) }
    }
}

fn folded(path: &Path) -> PathBuf {
    path.to_string_lossy().to_lowercase().into()
}

impl Confined {
    /// The host's `own` files are hidden there too, since the machine may be the host or share its disk.
    pub fn new(link: Arc<Link>, root: &str, own: &[PathBuf]) -> Self {
        let usual = USUALLY_HIDDEN.map(|path| PathBuf::from(link.expand(path)));
        Self { hidden: own.iter().chain(&usual).map(|path| folded(path)).collect(), link, root: root.into() }
    }

    /// By its spelling alone, for paths that have no link in them.
    pub fn hides(&self, path: &str) -> bool {
        let absolute = self.absolute(path);
        self.hidden.iter().any(|hidden| absolute.starts_with(hidden)) || is_staged(path)
    }

    fn absolute(&self, path: &str) -> PathBuf {
        folded(&Path::new(&self.root).join(path))
    }

    /// Runs commands of `files.sh` in the workspace. A failure is told as one of `path`.
    pub async fn run(&self, path: &str, commands: &[&[&str]], input: &[u8]) -> Result<Vec<u8>> {
        let mut job = Script::default().call(["enter", &self.root])?;
        for command in commands {
            job = job.call(command.iter().copied())?;
        }
        self.link.feed(job, input).await?.map_err(|refusal| self.refused(path, &refusal))
    }

    pub async fn ask(&self, path: &str, command: &[&str]) -> Result<Vec<u8>> {
        self.run(path, &[command], &[]).await
    }

    fn refused(&self, path: &str, refusal: &Refusal) -> Failure {
        match refusal.0.as_str() {
            "outside" => outside(path),
            "changed" => changed(path),
            "links behind" => links_behind(),
            "gone" => Code::NotFound.because(format!(
                "The workspace's folder {} is gone from {}. Put it back, and try again.",
                self.root,
                self.link.name()
            )),
            _ => self.explain(path, refusal.cause()),
        }
    }

    pub fn explain(&self, path: &str, error: impl Into<io::Error>) -> Failure {
        explain(self.link.name(), path, error.into())
    }

    /// What a path leads to, through every link, and whether it is itself one.
    pub async fn resolve(&self, path: &str) -> Result<(Facts, bool)> {
        let printed =
            self.ask(path, &["resolve", format!("./{}", relative(path)?).trim_end_matches('/')]).await?;
        // A path that was altered in the reading would be another than the one that was checked.
        let found = str::from_utf8(&printed).ok().and_then(|printed| printed.split_at_checked(1));
        let found =
            found.and_then(|(link, facts)| Some((Facts::parse(facts.as_bytes()).pop()?, link == "l")));
        let found =
            found.ok_or_else(|| self.explain(path, io::Error::other("where it leads is not UTF-8")))?;
        self.admit(path, &found.0.path).map(|()| found)
    }

    /// The name itself, even if it is a link or nothing yet.
    pub async fn entry(&self, path: &str) -> Result<String> {
        let inside = relative(path)?;
        let (folder, name) = inside.rsplit_once('/').unwrap_or(("", &inside));
        let real = match folder {
            _ if name.is_empty() => {
                return Err(self.explain(path, io::Error::other("it is the workspace itself")));
            }
            "" => format!("./{name}"),
            _ => match self.resolve(folder).await?.0 {
                folder if folder.kind() == FileKind::Folder => format!("{}/{name}", folder.path),
                _ => return Err(self.explain(path, ErrorKind::NotADirectory)),
            },
        };
        self.admit(path, &real).map(|()| real)
    }

    /// Where to write so that a link to the file stays a link, and the file that is there.
    pub async fn target(&self, path: &str) -> Result<(String, Option<Facts>)> {
        match self.resolve(path).await {
            Ok((facts, _)) if facts.path == "." => Err(self.explain(path, ErrorKind::IsADirectory)),
            Ok((facts, _)) => Ok((facts.path.clone(), Some(facts).filter(|it| it.kind() == FileKind::File))),
            Err(Failure { code: Code::NotFound, .. }) => Ok((self.entry(path).await?, None)),
            Err(failure) => Err(failure),
        }
    }

    /// For moving or removing, which takes along all that is inside, and for a move's destination.
    pub async fn whole(&self, path: &str) -> Result<String> {
        let real = self.entry(path).await?;
        let absolute = self.absolute(&real);
        let holds_hidden = self.hidden.iter().any(|hidden| hidden.starts_with(&absolute));
        if holds_hidden { Err(self.explain(path, private())) } else { Ok(real) }
    }

    fn admit(&self, path: &str, real: &str) -> Result {
        if self.hides(real) { Err(self.explain(path, private())) } else { Ok(()) }
    }
}
