//! Describes a program to run in a workspace, and runs it under a keeper.

use std::{ffi::OsString, io, path::PathBuf, sync::Arc, time::Duration};

use memchr::memmem;
use tokio::{
    io::{AsyncRead, AsyncReadExt, AsyncWriteExt},
    process::Child,
};
use uuid::Uuid;

use super::Result;
use crate::{
    drivers::{
        environment::Environment,
        keeper::{self, TAIL_BYTES},
        ssh::{Link, Run},
    },
    events::TerminalId,
    protocol::{Code, Failure},
};

/// Long enough for a slow push or an install.
const TIMEOUT: Duration = Duration::from_secs(20 * 60);
/// The digits of the exit code that a keeper prints before an end mark.
const CODE_DIGITS: usize = 3;

/// Runs a program with the first `$1` bytes of input. A keeper ends its program when the input closes, so
/// the bytes go through a file, which has an end. The program starts only once all of them have arrived: half
/// of a path could name another file.
const WITH_INPUT: &str = r#"file=$(mktemp) && exec 3>"$file" 4<"$file" 5<"$file" && rm "$file" &&
head -c "$1" >&3 && [ $(wc -c <&4) -eq "$1" ] && shift && exec "$@" <&5 3>&- 4<&- 5<&-"#;

pub struct Program {
    pub argv: Vec<OsString>,
    pub env: Environment,
    pub dir: PathBuf,
    /// The SSH link to the machine that runs the program, or `None` on the host.
    pub link: Option<Arc<Link>>,
}

pub struct Finished {
    pub code: Option<i32>,
    pub stdout: Vec<u8>,
    /// The program printed more than the limit, and was terminated.
    pub cut: bool,
    pub stderr: String,
}

impl Program {
    pub fn with(
        mut self,
        variables: impl IntoIterator<Item = (impl Into<String>, impl Into<OsString>)>,
    ) -> Self {
        self.env.extend(variables.into_iter().map(|(name, value)| (name.into(), value.into())));
        self
    }

    /// Starts the program under a keeper, with pipes. Closing the keeper's input terminates it. The program
    /// reads that input only if `pass_input` is set.
    pub async fn start(self, pass_input: bool) -> Result<(Child, Option<Run>)> {
        if let Some(link) = &self.link {
            let (keeper, run) = link.start(&self.argv, &self.env, &self.dir, pass_input).await?;
            return Ok((keeper, Some(run)));
        }
        let mut command = keeper::command(&self.argv);
        command.envs(&self.env).envs((!pass_input).then_some((keeper::NO_INPUT, "1"))).current_dir(&self.dir);
        Ok((command.spawn().map_err(|error| cannot_run(&self.name(), error))?, None))
    }

    /// Returns the program to run in a terminal on the host. A remote program is wrapped in `ssh`.
    pub fn for_terminal(self, id: TerminalId) -> Result<Self> {
        let Some(link) = &self.link else { return Ok(self) };
        let (argv, env, dir) = link.terminal(&self.argv, &self.env, &self.dir, id)?;
        Ok(Self { argv, env, dir, link: None })
    }

    fn name(&self) -> String {
        self.argv.first().map(|name| name.display().to_string()).unwrap_or_default()
    }

    /// Runs the program to completion, then terminates its descendants. Dropping the future terminates it.
    pub async fn finish(self, limit: usize) -> Result<Finished> {
        self.run_to_end(limit, None, None).await
    }

    /// Like [`Self::finish`], but processes that the program leaves behind keep running.
    pub async fn finish_leaving_children(self, limit: usize) -> Result<Finished> {
        let mark = Uuid::new_v4().simple().to_string();
        self.run_to_end(limit, Some(&mark), None).await
    }

    /// Like [`Self::finish_leaving_children`], with `input` on the program's standard input.
    pub async fn finish_with_input(self, input: &[u8], limit: usize) -> Result<Finished> {
        let mark = Uuid::new_v4().simple().to_string();
        self.run_to_end(limit, Some(&mark), Some(input)).await
    }

    async fn run_to_end(
        mut self,
        limit: usize,
        mark: Option<&str>,
        given: Option<&[u8]>,
    ) -> Result<Finished> {
        let name = self.name();
        if let Some(given) = given {
            self.argv
                .splice(..0, ["sh", "-c", WITH_INPUT, "sh", &given.len().to_string()].map(OsString::from));
        }
        let program = self.with(mark.map(|mark| (keeper::END_MARK, mark)));
        let (mut child, mut remote) = program.start(given.is_some()).await?;
        let work = async {
            let mut input = child.stdin.take().ok_or(io::ErrorKind::BrokenPipe)?;
            // If the write fails, the program has ended, and its output says why.
            let _ = input.write_all(given.unwrap_or_default()).await;
            let mut output = child.stdout.take().ok_or(io::ErrorKind::BrokenPipe)?;
            let mut errors = child.stderr.take().ok_or(io::ErrorKind::BrokenPipe)?;
            let read = async move {
                let (stdout, code) = read_to_mark(&mut output, mark, Keep::First(limit)).await?;
                // Closing the pipes ends a program that has not exited.
                Ok((stdout, code.map(|_| (input, output))))
            };
            let ((mut stdout, pipes), (stderr, code)) =
                tokio::try_join!(read, read_to_mark(&mut errors, mark, Keep::Last(TAIL_BYTES)))?;
            let cut = stdout.len() > limit;
            stdout.truncate(limit);
            let code = if code.is_some() && (pipes.is_some() || cut) {
                // Keep draining the pipes, or a process left running would die of SIGPIPE when it prints.
                let remote = remote.take();
                tokio::spawn(async move {
                    let (input, output) = pipes.unzip();
                    tokio::join!(discard(output), discard(Some(errors)));
                    drop(input);
                    keeper::wait(child).await;
                    drop(remote);
                });
                code
            } else {
                keeper::wait(child).await.and_then(|status| status.code())
            };
            io::Result::Ok(Finished { code, stdout, cut, stderr: String::from_utf8_lossy(&stderr).into() })
        };
        let late = |_| {
            Code::TimedOut
                .because(format!("{name} took over 20 minutes, and was ended. Run it in a terminal."))
        };
        let finished = tokio::time::timeout(TIMEOUT, work).await.map_err(late)?;
        let finished = finished.map_err(|error| cannot_run(&name, error))?;
        if let Some(run) = remote.filter(|_| !finished.cut)
            && let Some(lost) = run.lost(finished.code).await
        {
            return Err(lost.into());
        }
        Ok(finished)
    }
}

/// How many bytes of an output to keep.
#[derive(Clone, Copy)]
enum Keep {
    /// Reading stops once there are more than this.
    First(usize),
    Last(usize),
}

/// Reads an output to its end or to a keeper's end mark. Returns it with the mark's exit code, if any.
async fn read_to_mark(
    source: &mut (impl AsyncRead + Unpin),
    mark: Option<&str>,
    keep: Keep,
) -> io::Result<(Vec<u8>, Option<i32>)> {
    let ending = mark.map_or(0, |mark| CODE_DIGITS + mark.len());
    let mut bytes = Vec::new();
    let code = loop {
        let searched = bytes.len().saturating_sub(ending);
        bytes.reserve(64 << 10);
        if source.read_buf(&mut bytes).await? == 0 {
            break None;
        }
        if let Some(found) = mark.and_then(|mark| memmem::find(&bytes[searched..], mark.as_bytes())) {
            bytes.truncate(searched + found);
            let digits = bytes.split_off(bytes.len().saturating_sub(CODE_DIGITS));
            break String::from_utf8_lossy(&digits).parse().ok();
        }
        match keep {
            Keep::First(limit) if bytes.len() > limit + ending => break None,
            Keep::First(_) => {}
            Keep::Last(count) => drop(bytes.drain(..bytes.len().saturating_sub(count + ending))),
        }
    };
    if let Keep::Last(count) = keep {
        bytes.drain(..bytes.len().saturating_sub(count));
    }
    Ok((bytes, code))
}

async fn discard(source: Option<impl AsyncRead + Unpin>) {
    if let Some(mut source) = source {
        let _ = tokio::io::copy(&mut source, &mut tokio::io::sink()).await;
    }
}

fn cannot_run(name: &str, error: io::Error) -> Failure {
    Code::Internal.because(format!("Cannot run {name}: {error}."))
}

impl Finished {
    /// Returns the tail of the standard output and the standard error, as plain text.
    pub fn output_tail(&self) -> String {
        let stdout = String::from_utf8_lossy(&self.stdout[self.stdout.len().saturating_sub(TAIL_BYTES)..]);
        format!("{}\n{}", plain(&stdout).trim(), plain(&self.stderr).trim()).trim().into()
    }
}

/// Removes colours and other escape sequences, and keeps only the last state of a line that was redrawn.
fn plain(printed: &str) -> String {
    // Stripping would remove tabs too.
    let strip = |text: &str| strip_ansi_escapes::strip_str(text.replace('\t', "    "));
    let last_state = |line: &str| line.rsplit('\r').map(strip).find(|it| !it.is_empty()).unwrap_or_default();
    printed.lines().map(last_state).collect::<Vec<_>>().join("\n")
}
