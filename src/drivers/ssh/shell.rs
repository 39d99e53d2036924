//! A persistent remote shell that runs a small job in one round trip. `shell.sh` is the remote side.

use std::io;

use memchr::memmem;
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    process::Child,
};

use super::Script;
use crate::events::label;

/// The most shells on one link. Further jobs wait for a free one.
pub const MAX_SHELLS: usize = 3;
/// The size limit of one job's output.
const MAX_REPLY: usize = 64 << 20;

/// The error output of a job that failed.
pub struct JobError(pub String);

pub struct Shell {
    pub keeper: Child,
    /// Delimits each job and each reply. It is random, so no file or name contains it.
    pub mark: String,
}

pub type Reply = std::result::Result<Vec<u8>, JobError>;

impl Shell {
    pub async fn run(&mut self, job: Script, input: &[u8]) -> io::Result<Reply> {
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
            Some((code, "")) => Err(JobError(format!("a command ended with code {code}"))),
            Some((_, stderr)) => Err(JobError(stderr.into())),
            None => return Err(io::ErrorKind::InvalidData.into()),
        })
    }
}

impl JobError {
    /// Converts the output to an OS error, if a line ends with a known error message.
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
