//! Shells that wait on the far machine, so that a small job takes one round trip. `shell.sh` is their end.

use std::{ffi::OsStr, fmt, io, os::unix::ffi::OsStrExt, time::Duration};

use memchr::memmem;
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    process::Child,
};
use uuid::Uuid;

use super::{Link, Result, failed, run::KEEPER};
use crate::{events::label, protocol::Code};

/// On one link. More jobs than this wait their turn.
pub const MAX_SHELLS: usize = 3;
/// Of what one job prints.
const MAX_REPLY: usize = 64 << 20;
/// Long enough for the digest of a very large file.
const TIMEOUT: Duration = Duration::from_secs(20 * 60);

/// Text for `sh`: Daymark's own, and commands in which every word is quoted.
#[derive(Default)]
pub struct Script(String);

/// What a job that failed printed.
pub struct Refusal(pub String);

pub struct Shell {
    keeper: Child,
    /// Bounds each job and each reply. It is random, so no file or name holds it.
    mark: String,
}

impl Script {
    /// Adds a command.
    pub fn call<'a>(mut self, words: impl IntoIterator<Item = &'a str>) -> Result<Self> {
        self.0 += &quote(words)?;
        self.0.push('\n');
        Ok(self)
    }

    /// Adds a command whose words need not be UTF-8, such as names of files.
    pub fn call_os<'a>(mut self, words: impl IntoIterator<Item = &'a OsStr>) -> Result<Self> {
        for word in words {
            self.0 += "''";
            for chunk in word.as_bytes().utf8_chunks() {
                self.0 += &quote([chunk.valid()])?;
                self.0.extend(chunk.invalid().iter().map(|byte| format!(r#""$(printf '\{byte:o}')""#)));
            }
            self.0.push(' ');
        }
        self.0.push('\n');
        Ok(self)
    }

    pub(super) fn then(self, own: &'static str) -> Self {
        Self(self.0 + own + "\n")
    }
}

impl From<&'static str> for Script {
    fn from(own: &'static str) -> Self {
        Self::default().then(own)
    }
}

impl fmt::Display for Script {
    fn fmt(&self, to: &mut fmt::Formatter) -> fmt::Result {
        to.write_str(&self.0)
    }
}

pub(super) fn quote<'a>(words: impl IntoIterator<Item = &'a str>) -> Result<String> {
    shlex::try_join(words).map_err(|_| Code::BadRequest.because("A path or a command cannot hold a NUL."))
}

type Reply = std::result::Result<Vec<u8>, Refusal>;

impl Link {
    /// Runs a job, and returns what it printed. The outer error is the connection's.
    pub async fn ask(&self, job: Script) -> Result<Reply> {
        self.feed(job, &[]).await
    }

    /// The same, for a job that reads `input`.
    pub async fn feed(&self, job: Script, input: &[u8]) -> Result<Reply> {
        let _turn = self.shells.acquire().await.map_err(failed)?;
        // A shell is put back only after a whole reply, so one whose caller has left is never used again.
        let mut shell = match self.idle_shell() {
            Some(shell) => shell,
            None => self.new_shell().await?,
        };
        match tokio::time::timeout(TIMEOUT, shell.run(job, input)).await {
            Ok(Ok(reply)) => {
                self.idle_shells.lock().push(shell);
                Ok(reply)
            }
            Ok(Err(error)) if error.kind() == io::ErrorKind::FileTooLarge => {
                Err(Code::TooLarge
                    .because(format!("The answer of {} is over the limit of 64 MiB.", self.name())))
            }
            Ok(Err(_)) => Err(self.lost().await.into()),
            Err(_) => Err(failed(format!("{} did not answer within 20 minutes.", self.name()))),
        }
    }

    fn idle_shell(&self) -> Option<Shell> {
        let mut idle = self.idle_shells.lock();
        idle.retain_mut(|shell| matches!(shell.keeper.try_wait(), Ok(None)));
        idle.pop()
    }

    async fn new_shell(&self) -> Result<Shell> {
        let mark = Uuid::new_v4().simple().to_string();
        let script = Script::from(KEEPER)
            .then(include_str!("files.sh"))
            .then(include_str!("staging.sh"))
            .then(include_str!("shell.sh"));
        Ok(Shell { keeper: self.session(script.call(["serve", &mark])?).await?, mark })
    }
}

impl Shell {
    async fn run(&mut self, job: Script, input: &[u8]) -> io::Result<Reply> {
        let (mark, Child { stdin: Some(to), stdout: Some(from), .. }) = (&self.mark, &mut self.keeper) else {
            return Err(io::ErrorKind::BrokenPipe.into());
        };
        to.write_all(format!("{mark} {}\n{job}{mark}\n", input.len()).as_bytes()).await?;
        to.write_all(input).await?;

        let end = format!("{mark}.");
        let mut output = Vec::new();
        let most = MAX_REPLY + format!("{mark}0 {end}").len();
        while !output.ends_with(end.as_bytes()) {
            output.reserve(64 << 10);
            if from.read_buf(&mut output).await? == 0 {
                return Err(io::ErrorKind::UnexpectedEof.into());
            } else if output.len() > most {
                return Err(io::ErrorKind::FileTooLarge.into());
            }
        }
        output.truncate(output.len() - end.len());
        let verdict =
            output.split_off(memmem::rfind(&output, mark.as_bytes()).ok_or(io::ErrorKind::InvalidData)?);
        Ok(match String::from_utf8_lossy(&verdict[mark.len()..]).split_once(' ') {
            Some(("0", _)) => Ok(output),
            Some((code, "")) => Err(Refusal(format!("a command ended with code {code}"))),
            Some((_, said)) => Err(Refusal(said.into())),
            None => return Err(io::ErrorKind::InvalidData.into()),
        })
    }
}

impl Refusal {
    /// The system's error, where a tool has ended a line with its words for one.
    pub fn cause(&self) -> io::Error {
        use rustix::io::Errno;
        const WORDS: [(&str, Errno); 14] = [
            ("No such file or directory", Errno::NOENT),
            ("No such file", Errno::NOENT),
            ("Directory nonexistent", Errno::NOENT),
            ("Permission denied", Errno::ACCESS),
            ("Operation not permitted", Errno::PERM),
            ("Read-only file system", Errno::ROFS),
            ("File exists", Errno::EXIST),
            ("Directory not empty", Errno::NOTEMPTY),
            ("Not a directory", Errno::NOTDIR),
            ("Is a directory", Errno::ISDIR),
            ("No space left on device", Errno::NOSPC),
            ("Disk quota exceeded", Errno::DQUOT),
            ("Disc quota exceeded", Errno::DQUOT),
            ("File too large", Errno::FBIG),
        ];
        let known = self.0.lines().find_map(|line| WORDS.iter().find(|(words, _)| line.ends_with(words)));
        known.map_or_else(|| io::Error::other(label(&self.0, 600)), |(_, errno)| (*errno).into())
    }
}
