//! Key echo and output, from a real terminal through `daymark shell` and through `ssh`.

use std::{
    io::{Read, Write},
    process::Command,
    time::{Duration, Instant},
};

use portable_pty::{Child, CommandBuilder, MasterPty, PtySize};

use crate::{at_least, at_most, millis, percentile, report, rig::Rig, sshd::Sshd};

const ROUNDS: usize = 5;

/// A client, in a terminal of 120 by 40.
struct Seat {
    screen: Box<dyn Read + Send>,
    keys: Box<dyn Write + Send>,
    client: Box<dyn Child + Send + Sync>,
    _pty: Box<dyn MasterPty + Send>,
}

impl Seat {
    /// The far program says that it is ready with a `>`.
    fn take(command: Command) -> Self {
        let pair = portable_pty::native_pty_system()
            .openpty(PtySize { rows: 40, cols: 120, ..PtySize::default() })
            .unwrap();
        let mut builder = CommandBuilder::new(command.get_program());
        builder.args(command.get_args());
        command.get_envs().for_each(|(name, value)| builder.env(name, value.unwrap()));
        let client = pair.slave.spawn_command(builder).unwrap();
        let mut seat = Self {
            screen: pair.master.try_clone_reader().unwrap(),
            keys: pair.master.take_writer().unwrap(),
            client,
            _pty: pair.master,
        };
        seat.read_to(b'>');
        seat
    }

    /// Returns how many bytes came.
    fn read_to(&mut self, mark: u8) -> usize {
        let (mut buffer, mut total) = ([0; 16 << 10], 0);
        loop {
            let read = self.screen.read(&mut buffer).unwrap();
            assert!(read > 0, "the client has ended");
            total += read;
            if memchr::memchr(mark, &buffer[..read]).is_some() {
                return total;
            }
        }
    }
}

impl Drop for Seat {
    fn drop(&mut self) {
        self.client.kill().unwrap();
        self.client.wait().unwrap();
    }
}

/// Daymark's samples, and ssh's. They take turns, so that a drift of the machine affects both.
fn compare(rig: &Rig, sshd: &Sshd, script: &str, measure: impl Fn(Seat) -> Vec<f64>) -> [f64; 2] {
    let (mut samples, work) = ([Vec::new(), Vec::new()], rig.path("work").display().to_string());
    for _ in 0..ROUNDS {
        samples[0].extend(measure(Seat::take(rig.command(&[
            "shell",
            "--workspace",
            &work,
            "--",
            "sh",
            "-c",
            script,
        ]))));
        samples[1].extend(measure(Seat::take(
            sshd.client("ssh", &["-tt", "peer", &format!("cd {work}; {script}")]),
        )));
    }
    samples.map(|samples| percentile(&samples, 0.5))
}

pub async fn run() {
    let rig = Rig::start("");
    let sshd = Sshd::start(&rig).await;

    let [own, ssh] = compare(&rig, &sshd, "stty raw -echo; printf '>'; cat", |mut seat| {
        let press = |_| {
            std::thread::sleep(Duration::from_millis(5));
            let began = Instant::now();
            seat.keys.write_all(b"k").unwrap();
            seat.read_to(b'k');
            millis(began)
        };
        (0..200).map(press).collect()
    });
    report("key echo (median)", own, "ms");
    report("key echo through ssh (median)", ssh, "ms");
    at_most("  ratio", own / ssh, "", 1.0);

    let plain = |n: usize| format!("{n:08} {}\n", "the quick brown fox jumps over the lazy dog ".repeat(2));
    let coloured = |n: usize| {
        format!("\x1b[32m{n:08}\x1b[m {}\n", "the quick brown fox jumps over the lazy dog ".repeat(2))
    };
    for (kind, text) in [
        ("plain", (0..700_000).map(plain).collect::<String>()),
        ("coloured", (0..700_000).map(coloured).collect()),
    ] {
        rig.write("work/text", &text);
        let [own, ssh] =
            compare(&rig, &sshd, "printf '>'; read x; cat text; printf '#'; read x", |mut seat| {
                let began = Instant::now();
                seat.keys.write_all(b"\r").unwrap();
                let bytes = seat.read_to(b'#');
                assert!(bytes >= text.len() + 700_000, "every byte came");
                vec![bytes as f64 / millis(began) / 1000.0]
            });
        report(&format!("terminal output, {kind} (median)"), own, "MB/s");
        report(&format!("terminal output through ssh, {kind} (median)"), ssh, "MB/s");
        at_least("  ratio", own / ssh, "", 1.0);
    }
    rig.cli(&["stop"]);
}
