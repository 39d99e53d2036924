//! `scripts/release` and the install script, against a server on loopback.

use std::{
    fs,
    io::{BufRead, BufReader, Write},
    net::TcpListener,
    path::PathBuf,
    process::Command,
};

use crate::rig::*;

const REPOSITORY: &str = env!("CARGO_MANIFEST_DIR");
const VERSION: &str = env!("CARGO_PKG_VERSION");

/// Serves the files of a folder, and returns its address.
fn serve(folder: PathBuf) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = format!("http://{}", listener.local_addr().unwrap());
    std::thread::spawn(move || {
        for mut socket in listener.incoming().flatten() {
            let lines = BufReader::new(&socket).lines().map_while(Result::ok);
            let head: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
            let file =
                head.first().and_then(|line| fs::read(folder.join(line.split([' ', '/']).nth(2)?)).ok());
            let status = if file.is_some() { 200 } else { 404 };
            let body = file.unwrap_or_default();
            let _ = write!(socket, "HTTP/1.0 {status} .\r\ncontent-length: {}\r\n\r\n", body.len());
            let _ = socket.write_all(&body);
        }
    });
    address
}

fn output(command: &mut Command) -> Result<String, String> {
    let output = command.output().unwrap();
    let text = |bytes: Vec<u8>| String::from_utf8(bytes).unwrap();
    if output.status.success() { Ok(text(output.stdout)) } else { Err(text(output.stderr)) }
}

#[test]
fn a_release_is_installed_only_if_its_checksum_matches() {
    let rig = Rig::prepare("");
    // A script stands for the binary, which would take seconds to compress.
    write_script(&rig.path("daymark"), &format!("exec {:?} \"$@\"", rig.command(&[]).get_program()));
    let mut release = Command::new(format!("{REPOSITORY}/scripts/release"));
    release.args(["--binary", "daymark", "--out", "release"]).current_dir(rig.path(""));
    let tarball = PathBuf::from(output(&mut release).unwrap().trim());

    // cargo-binstall fills in these templates to find the tarball, and the binary in it.
    let manifest: toml::Table =
        fs::read_to_string(format!("{REPOSITORY}/Cargo.toml")).unwrap().parse().unwrap();
    let target = output(Command::new("rustc").args(["--print", "host-tuple"])).unwrap();
    let fill = |key: &str| {
        let template = manifest["package"]["metadata"]["binstall"][key].as_str().unwrap();
        let values =
            [("name", "daymark"), ("bin", "daymark"), ("version", VERSION), ("target", target.trim())];
        values
            .iter()
            .fold(template.to_owned(), |text, (name, value)| text.replace(&format!("{{ {name} }}"), value))
    };
    assert!(fill("pkg-url").ends_with(&format!("/v{VERSION}/{}", tarball.file_name().unwrap().display())));
    let listed = output(Command::new("tar").arg("-tzf").arg(&tarball)).unwrap();
    assert!(listed.lines().any(|path| path == fill("bin-dir")), "{listed}");

    let address = serve(rig.path("release"));
    let install = |from: &[&str]| {
        let mut shell = Command::new("sh");
        shell.env_clear().env("PATH", std::env::var_os("PATH").unwrap()).env("HOME", rig.path("home"));
        output(shell.arg(rig.path("release/install.sh")).args(from))
    };
    let installed = rig.path("home/.local/bin/daymark");
    assert_says(&install(&[]).unwrap_err(), &["address of a release"]);
    assert_says(&install(&[&address.replace("http:", "ftp:")]).unwrap_err(), &["https://"]);
    assert_says(&install(&[&format!("{address}/missing")]).unwrap_err(), &["Cannot download", "SHA256SUMS"]);
    assert_says(&install(&[&address]).unwrap(), &[VERSION, "PATH", "phone"]);
    assert_says(&output(Command::new(&installed).arg("--version")).unwrap(), &[VERSION]);

    fs::write(&installed, "the earlier version").unwrap();
    fs::File::options().append(true).open(&tarball).unwrap().write_all(b"\0").unwrap();
    assert_says(&install(&[&address]).unwrap_err(), &["checksum", "Nothing was installed"]);
    rig.write("release/SHA256SUMS", "00  daymark-0.1.0-riscv64gc-unknown-linux-gnu.tar.gz\n");
    assert_says(&install(&[&address]).unwrap_err(), &["no build for"]);
    assert_eq!(fs::read_to_string(&installed).unwrap(), "the earlier version");
    assert_eq!(files(&rig.path("home")), [installed]);
}
