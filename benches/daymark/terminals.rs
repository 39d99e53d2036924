//! Key echo and output, from a real terminal through `daymark shell` and through its peers.

use std::{
    io::{Read, Write},
    process::Command,
    time::{Duration, Instant},
};

use portable_pty::{Child, CommandBuilder, MasterPty, PtySize};

use crate::{at_least, at_most, millis, percentile, report, rig::Rig, sshd::Sshd, ttyd::Ttyd};

/// A terminal session as its user sees it: keys go in, and output comes out.
pub trait Session {
    fn press(&mut self, key: u8);

    /// Returns how many bytes came.
    fn read_to(&mut self, mark: u8) -> usize;
}

/// A client, in a terminal of 120 by 40.
struct Terminal {
    screen: Box<dyn Read + Send>,
    keys: Box<dyn Write + Send>,
    client: Box<dyn Child + Send + Sync>,
    _pty: Box<dyn MasterPty + Send>,
}

impl Terminal {
    fn run(command: Command) -> Self {
        let pair = portable_pty::native_pty_system()
            .openpty(PtySize { rows: 40, cols: 120, ..PtySize::default() })
            .unwrap();
        let mut builder = CommandBuilder::new(command.get_program());
        builder.args(command.get_args());
        command.get_envs().for_each(|(name, value)| builder.env(name, value.unwrap()));
        let client = pair.slave.spawn_command(builder).unwrap();
        Self {
            screen: pair.master.try_clone_reader().unwrap(),
            keys: pair.master.take_writer().unwrap(),
            client,
            _pty: pair.master,
        }
    }
}

impl Session for Terminal {
    fn press(&mut self, key: u8) {
        self.keys.write_all(&[key]).unwrap();
    }

    fn read_to(&mut self, mark: u8) -> usize {
        let mut buffer = [0; 16 << 10];
        let mut total = 0;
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

impl Drop for Terminal {
    fn drop(&mut self) {
        self.client.kill().unwrap();
        self.client.wait().unwrap();
    }
}

/// The medians of Daymark, ssh, ttyd and a bare PTY. Each round has new sessions, which take `turns` turns in a new
/// order, so that a drift of the machine affects them all. `script` says that it is ready with a `>`.
fn compare(
    rig: &Rig,
    sshd: &Sshd,
    script: &str,
    (rounds, turns): (usize, usize),
    measure: impl Fn(&mut dyn Session) -> Vec<f64>,
) -> [f64; 4] {
    let work = rig.path("work").display().to_string();
    let there = format!("cd {work}; {script}");
    let sessions: [&dyn Fn() -> Box<dyn Session>; 4] = [
        &|| Box::new(Terminal::run(rig.command(&["shell", "--workspace", &work, "--", "sh", "-c", script]))),
        &|| Box::new(Terminal::run(sshd.client("ssh", &["-tt", "peer", &there]))),
        &|| Box::new(Ttyd::run(&there)),
        &|| {
            let mut shell = Command::new("sh");
            shell.args(["-c", &there]);
            Box::new(Terminal::run(shell))
        },
    ];
    let mut samples = sessions.map(|_| Vec::new());
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..rounds {
        let mut taken = sessions.map(|_| None);
        let mut order = [0, 1, 2, 3];
        random.shuffle(&mut order);
        rig.reset_watchdog();
        for which in order.into_iter().cycle().take(turns * sessions.len()) {
            let session = taken[which].get_or_insert_with(|| {
                let mut session = sessions[which]();
                session.read_to(b'>');
                session
            });
            samples[which].extend(measure(&mut **session));
        }
    }
    samples.map(|samples| percentile(&samples, 0.5))
}

fn show(what: &str, unit: &str, [own, peers @ ..]: [f64; 4]) {
    report(&format!("{what} (median)"), own, unit);
    for (name, peer) in ["ssh", "ttyd", "a bare PTY"].into_iter().zip(peers) {
        report(&format!("  through {name}"), peer, &format!("{unit:<6} ratio {:.2}", own / peer));
    }
}

pub async fn run() {
    let rig = Rig::start("");
    let sshd = Sshd::start(&rig).await;

    let times @ [own, ssh, ..] =
        compare(&rig, &sshd, "stty raw -echo; printf '>'; cat", (10, 10), |session| {
            let press = |_| {
                std::thread::sleep(Duration::from_millis(5));
                let began = Instant::now();
                session.press(b'k');
                session.read_to(b'k');
                millis(began)
            };
            (0..20).map(press).collect()
        });
    show("key echo", "ms", times);
    at_most("  ratio to ssh", own / ssh, "", 1.0);

    let plain = |n: usize| format!("{n:08} {}\n", "the quick brown fox jumps over the lazy dog ".repeat(2));
    let coloured = |n: usize| {
        format!("\x1b[32m{n:08}\x1b[m {}\n", "the quick brown fox jumps over the lazy dog ".repeat(2))
    };
    for (kind, text) in [
        ("plain", (0..700_000).map(plain).collect::<String>()),
        ("coloured", (0..700_000).map(coloured).collect()),
    ] {
        rig.write("work/text", &text);
        rustix::fs::sync();
        let rates @ [own, ssh, ..] =
            compare(&rig, &sshd, "printf '>'; read x; cat text; printf '#'; read x", (25, 1), |session| {
                let began = Instant::now();
                session.press(b'\r');
                let bytes = session.read_to(b'#');
                assert!(bytes >= text.len() + 700_000, "every byte came");
                vec![bytes as f64 / millis(began) / 1000.0]
            });
        show(&format!("terminal output, {kind}"), "MB/s", rates);
        at_least("  ratio to ssh", own / ssh, "", 1.0);
    }
    rig.cli(&["stop"]);
}
