//! Backups that are encrypted with a passphrase or to a public key, of hosts and of hubs.

use std::{
    fs,
    io::{Read, Write},
};

use age::secrecy::ExposeSecret;
use portable_pty::{CommandBuilder, PtySize, native_pty_system};
use rustix::{process::Signal, termios::LocalModes};
use serde_json::{Value, json};

use crate::rig::*;

impl Rig {
    /// Writes an age identity file, and gives its public key.
    #[expect(deprecated, reason = "most keys that people have are X25519")]
    pub fn age_key(&self, file: &str) -> String {
        let identity = age::x25519::Identity::generate();
        self.write(file, &format!("# A comment\n{}\n", identity.to_string().expose_secret()));
        identity.to_public().to_string()
    }

    fn absolute(&self, file: &str) -> String {
        self.path(file).to_str().unwrap().into()
    }

    fn host_secret(&self) -> String {
        string(&serde_json::from_str::<Value>(&self.read("data/keys/host.json")).unwrap()["secret"])
    }

    /// Runs a command in a terminal, types each answer at a prompt, and gives all that the terminal showed.
    fn in_terminal(&self, args: &[&str], answers: &[&str]) -> String {
        let plain = self.command(args);
        let mut command = CommandBuilder::new(plain.get_program());
        command.args(plain.get_args());
        command.cwd(self.path(""));
        command.env_clear();
        plain.get_envs().for_each(|(name, value)| command.env(name, value.unwrap()));
        let pty = native_pty_system().openpty(PtySize::default()).unwrap();
        let mut child = pty.slave.spawn_command(command).unwrap();
        drop(pty.slave);
        let mut screen = pty.master.try_clone_reader().unwrap();
        let mut keyboard = pty.master.take_writer().unwrap();
        let mut shown = Vec::new();
        for answer in answers {
            let start = shown.len();
            while !shown[start..].ends_with(b": ") {
                let mut byte = [0];
                screen.read_exact(&mut byte).unwrap();
                shown.extend(byte);
            }
            // The prompt comes just before the echo is turned off.
            while pty.master.get_termios().unwrap().local_flags.bits() & LocalModes::ECHO.bits() != 0 {
                std::thread::yield_now();
            }
            keyboard.write_all(format!("{answer}\n").as_bytes()).unwrap();
        }
        screen.read_to_end(&mut shown).unwrap();
        child.wait().unwrap();
        String::from_utf8(shown).unwrap()
    }
}

#[tokio::test]
async fn only_an_encrypted_backup_holds_the_hosts_key() {
    let rig = Rig::start("");
    rig.chat().await.turn("say Harbour\nmany 400").await;
    assert_says(&rig.text(&["log", "backup", "plain"]), &["not encrypted", "does not hold the host's key"]);
    assert!(rig.read("plain").contains("Harbour") && !rig.read("plain").contains(&rig.host_secret()));

    let keys = [rig.age_key("first"), rig.age_key("second")];
    let saved =
        rig.cli(&["log", "backup", "saved", "--recipient", &keys[0], "--recipient", &keys[1]]).remove(0);
    assert!(saved["encrypted"] == true && saved["host_key"] == true, "{saved}");
    let bytes = fs::read(rig.path("saved")).unwrap();
    assert!(memchr::memmem::find(&bytes, b"Harbour").is_none());
    assert_says(&rig.text(&["replay", "--file", "saved", "--identity", "first"]), &["Harbour"]);
    let quantum_safe = age::pq::Identity::generate();
    rig.write("third", quantum_safe.to_string().expose_secret());
    rig.cli(&["log", "backup", "newer", "--recipient", &quantum_safe.to_public().to_string()]);
    rig.cli(&["log", "verify", "--file", "newer", "--identity", "third"]);
    rig.fails(&["log", "backup", "other", "--recipient", "me@example.com"], &["age-keygen"]);

    let copy = Rig::prepare("");
    copy.age_key("stranger");
    let identity = rig.absolute("second");
    let mut flipped = bytes.clone();
    flipped[bytes.len() - 20] ^= 1;
    for (content, options, words) in [
        (&bytes[..], &[][..], &["public key", "--identity"][..]),
        (&bytes, &["--identity", "stranger"], &["not encrypted to any key"]),
        (&bytes[..bytes.len() - 20], &["--identity", &identity], &["damaged or cut short"]),
        (&bytes[..40], &["--identity", &identity], &["damaged or cut short"]),
        (&flipped, &["--identity", &identity], &["damaged or cut short"]),
    ] {
        fs::write(copy.path("file"), content).unwrap();
        copy.fails(&[&["log", "restore", "file"], options].concat(), words);
        assert_eq!(files(&copy.path("data")).len(), 0);
    }
    copy.cli(&["log", "restore", &rig.absolute("saved"), "--identity", &identity]);
    assert_eq!(copy.host_secret(), rig.host_secret());

    // Earlier releases wrote what is inside the encryption, key included.
    let key: age::x25519::Identity = rig.read("first").lines().last().unwrap().parse().unwrap();
    let old = Rig::prepare("");
    fs::write(old.path("file"), age::decrypt(&key, &bytes).unwrap()).unwrap();
    old.cli(&["log", "restore", "file"]);
    assert_eq!(old.host_secret(), rig.host_secret());
}

#[test]
fn a_passphrase_is_typed_in_a_terminal_or_read_from_a_file() {
    let rig = Rig::start("");
    let backup = |file, answers: &[&str]| rig.in_terminal(&["log", "backup", file], answers);
    assert_says(&backup("saved", &["ebb", "eb"]), &["differ"]);
    assert!(!rig.path("saved").exists());
    assert_says(&backup("plain", &[""]), &["not encrypted", "does not hold the host's key"]);
    let shown = backup("saved", &["marée basse"; 2]);
    assert!(shown.contains("It is encrypted") && !shown.contains("basse"), "{shown}");

    let copy = Rig::prepare("");
    let saved = rig.absolute("saved");
    let restore = ["log", "restore", &saved, "--passphrase-file", "passphrase"];
    copy.fails(&restore[..3], &["--passphrase-file"]);
    for (text, words) in
        [(String::new(), "empty"), ("x".repeat(4096), "not the passphrase"), ("x".repeat(4097), "4,096")]
    {
        copy.write("passphrase", &text);
        copy.fails(&restore, &[words]);
    }
    copy.write("passphrase", "\u{feff}marée basse\r\n");
    copy.cli(&restore);
    assert_eq!(copy.host_secret(), rig.host_secret());

    rig.cli(&["log", "backup", "scripted", "--passphrase-file", &copy.absolute("passphrase"), "--no-key"]);
    let shown =
        Rig::prepare("").in_terminal(&["log", "restore", &rig.absolute("scripted")], &["marée basse"]);
    assert_says(&shown, &["Restored", "lacks the host's key"]);
}

#[tokio::test]
async fn a_hub_is_restored_with_its_machines_and_without_its_sign_ins() {
    let mut hub = Hub::start("").await;
    let host = Rig::start("");
    hub.enroll(&host).await;
    let key = hub.rig.age_key("key");
    let running = hub.rig.cli(&["hub", "backup", "saved", "--recipient", &key]).remove(0);
    assert_eq!(running["encrypted"], true);
    hub.rig.stop(Signal::TERM);
    assert_eq!(hub.rig.cli(&["hub", "backup", "plain"])[0]["events"], running["events"]);
    hub.rig.fails(&["hub", "restore", "plain"], &["is not empty"]);

    host.cli(&["log", "backup", "saved"]);
    let mistaken = Rig::prepare("");
    mistaken.fails(&["log", "restore", &hub.rig.absolute("plain")], &["daymark hub restore"]);
    mistaken.fails(&["hub", "restore", &host.absolute("saved")], &["daymark log restore"]);

    fs::remove_dir_all(hub.rig.path("data")).unwrap();
    hub.rig.cli(&["hub", "restore", "saved", "--identity", "key"]);
    host.until_hub("offline").await;
    hub.rig.launch(&["hub", "serve"]);
    assert_eq!(hub.refusal(&hub.token, "machine.list", json!({})).await, "signed_out");
    hub.token = hub.sign_in("first@example.com").await;
    assert_eq!(pluck(&list(&hub.call("machine.list", json!({})).await), "name"), ["desk"]);
    host.until_hub("online").await;
}
