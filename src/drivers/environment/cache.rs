//! Caches a login shell's environment, and retries with back-off until the shell has reported it.
//!
//! A shell can be slow once (as at a cold boot), be slow always, or hang. An attempt therefore keeps running
//! after its callers have stopped waiting, and a later attempt runs in parallel with it.

use std::{sync::Arc, time::Duration};

use anyhow::{Context, Result};
use parking_lot::Mutex;
use tokio::{
    sync::watch,
    time::{Instant, timeout, timeout_at},
};
use tokio_util::sync::CancellationToken;

use super::{Environment, probe::Mode};

/// The timeout after which a shell is terminated.
const TIMEOUT: Duration = Duration::from_secs(60);
/// This many attempts run without back-off, and callers wait the full `Shell::WAIT` for each.
const FIRST_ATTEMPTS: u32 = 2;
/// Callers wait only this long for a later attempt, so that a broken profile does not slow everything.
const LATER_WAIT: Duration = Duration::from_secs(1);
/// The time between later attempts doubles, up to this.
const MAX_INTERVAL: Duration = Duration::from_secs(300);

/// A machine's login shell.
pub trait Shell: Send + Sync + 'static {
    /// How long callers wait for each of the first attempts.
    const WAIT: Duration;

    /// The machine's name, for log messages.
    fn machine(&self) -> &str;

    /// Runs the shell. Returns `None` if it exits without reporting its environment.
    fn run(self: &Arc<Self>, mode: Mode) -> impl Future<Output = Result<Option<Environment>>> + Send;
}

#[derive(Default)]
pub struct Cache {
    cached: watch::Sender<Cached>,
    latest: Mutex<Option<Attempt>>,
}

#[derive(Default)]
struct Cached {
    variables: Environment,
    /// Whether the variables came from an interactive shell. Otherwise they are a batch shell's, or empty.
    complete: bool,
}

#[derive(Clone)]
struct Attempt {
    number: u32,
    began: Instant,
    /// When callers stop waiting for it.
    deadline: Instant,
    ended: CancellationToken,
}

impl Cache {
    /// Returns the best environment known after a bounded wait, which may be empty.
    pub async fn get<S: Shell>(&self, shell: &Arc<S>) -> Environment {
        let mut cached = self.cached.subscribe();
        while let Some(Attempt { deadline, ended, .. }) = self.attempt(shell) {
            let _ = timeout_at(deadline, ended.run_until_cancelled(cached.wait_for(|it| it.complete))).await;
        }
        self.cached.borrow().variables.clone()
    }

    /// Reads the shell's PATH again, in case the profile has changed. Other variables are kept, since running
    /// programs may depend on them.
    pub async fn refresh_path<S: Shell>(&self, shell: &Arc<S>) {
        if self.cached.borrow().complete
            && let Ok(Ok(mut variables)) = timeout(S::WAIT, probe_interactively(shell)).await
        {
            self.cached.send_modify(|cached| cached.variables.extend(variables.remove_entry("PATH")));
        }
    }

    /// Returns the attempt to wait for, starting one if it is due.
    fn attempt<S: Shell>(&self, shell: &Arc<S>) -> Option<Attempt> {
        let mut latest = self.latest.lock();
        let now = Instant::now();
        let number = match &*latest {
            _ if self.cached.borrow().complete => return None,
            Some(last) if now < last.deadline && !last.ended.is_cancelled() => return Some(last.clone()),
            Some(last) if now < last.began + interval::<S>(last.number) => return None,
            Some(last) => last.number + 1,
            None => 1,
        };
        let wait = if number <= FIRST_ATTEMPTS { S::WAIT } else { LATER_WAIT };
        let attempt = Attempt { number, began: now, deadline: now + wait, ended: CancellationToken::new() };
        let ended = attempt.ended.clone().drop_guard();
        let work = run_attempt(shell.clone(), self.cached.clone(), number == FIRST_ATTEMPTS);
        tokio::spawn(async move {
            work.await;
            drop(ended);
        });
        Some(latest.insert(attempt).clone())
    }
}

/// The back-off from the start of an attempt until the next may start.
fn interval<S: Shell>(number: u32) -> Duration {
    match number.checked_sub(FIRST_ATTEMPTS) {
        Some(later) => (S::WAIT * 2).saturating_mul(2u32.saturating_pow(later)).min(MAX_INTERVAL),
        None => Duration::ZERO,
    }
}

/// Runs one attempt. With `fall_back`, it also runs a batch shell, whose result is used in the meantime.
async fn run_attempt<S: Shell>(shell: Arc<S>, cached: watch::Sender<Cached>, fall_back: bool) {
    let keep = |variables, complete| {
        cached.send_modify(|cached| {
            if !cached.complete {
                *cached = Cached { variables, complete };
            }
        });
    };
    let interactive = async {
        match timeout(TIMEOUT, probe_interactively(&shell)).await.context("it took over a minute").flatten() {
            Ok(variables) => keep(variables, true),
            Err(error) => tracing::warn!(
                "cannot read the environment of the login shell on {}: {error:#}",
                shell.machine()
            ),
        }
    };
    let batch = async {
        if fall_back && let Ok(Ok(Some(variables))) = timeout(TIMEOUT, shell.run(Mode::Batch)).await {
            keep(variables, false);
        }
    };
    let mut changes = cached.subscribe();
    // Terminate a shell that is still hanging as soon as another has answered.
    tokio::select! {
        _ = futures_util::future::join(interactive, batch) => {}
        _ = changes.wait_for(|it| it.complete) => {}
    }
}

async fn probe_interactively<S: Shell>(shell: &Arc<S>) -> Result<Environment> {
    match shell.run(Mode::Interactive).await? {
        Some(variables) => Ok(variables),
        None => shell.run(Mode::Guarded).await?.context("it ended without running the command"),
    }
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::{AtomicUsize, Ordering};

    use tokio::time::sleep;

    use super::*;

    /// A shell whose interactive runs take these many seconds in turn. The last value repeats.
    struct Slow(&'static [u64], AtomicUsize);

    impl Shell for Slow {
        const WAIT: Duration = Duration::from_secs(5);

        fn machine(&self) -> &str {
            "test"
        }

        async fn run(self: &Arc<Self>, mode: Mode) -> Result<Option<Environment>> {
            if let Mode::Interactive = mode {
                let run = self.1.fetch_add(1, Ordering::Relaxed);
                sleep(Duration::from_secs(self.0[run.min(self.0.len() - 1)])).await;
            }
            Ok(Some([("MODE".into(), <&str>::from(mode).into())].into()))
        }
    }

    /// Calls the cache at these times. Returns each call's wait and shell mode, and the number of runs.
    async fn calls(runs: &'static [u64], times: &[u64]) -> (Vec<String>, usize) {
        let cache = Cache::default();
        let shell = Arc::new(Slow(runs, AtomicUsize::new(0)));
        let start = Instant::now();
        let mut seen = Vec::new();
        for &time in times {
            tokio::time::sleep_until(start + Duration::from_secs(time)).await;
            let called = Instant::now();
            let variables = cache.get(&shell).await;
            seen.push(format!("{} {}", called.elapsed().as_secs(), variables["MODE"].display()));
        }
        (seen, shell.1.load(Ordering::Relaxed))
    }

    #[tokio::test(start_paused = true)]
    async fn a_slow_shell_may_finish_and_a_hanging_one_is_retried_with_back_off() {
        assert_eq!(calls(&[1], &[0, 900]).await, (vec!["1 interactive".into(), "0 interactive".into()], 1));
        assert_eq!(calls(&[999, 1], &[0]).await.0, ["6 interactive"]);
        assert_eq!(calls(&[59], &[0, 11, 60]).await.0, ["10 batch", "0 batch", "0 interactive"]);
        assert_eq!(calls(&[61, 61, 0], &[0, 70]).await.0, ["10 batch", "0 interactive"]);
        let (seen, runs) = calls(&[61], &[0, 16, 30, 37, 70, 200]).await;
        assert_eq!(seen, ["10 batch", "1 batch", "0 batch", "1 batch", "0 batch", "1 batch"]);
        assert_eq!(runs, 5);
    }
}
