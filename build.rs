//! Builds the web client into `OUT_DIR`, leaving the source tree alone.
//!
//! With `DAYMARK_WEB_DIST` set, it takes the built files from that folder instead and needs no Node. Nor does
//! a crate from `scripts/package`, which carries them.

use std::{
    env, fs,
    io::Write,
    path::{Path, PathBuf},
    process::Command,
};

use anyhow::{Context, Result, ensure};
use flate2::{Compression, write::GzEncoder};
use walkdir::WalkDir;

/// What `web/` holds besides the client's source.
const NOT_SOURCE: [&str; 5] = ["node_modules", "dist", "e2e", "test-results", "playwright-report"];

fn main() -> Result<()> {
    link_debug_builds_without_pie();
    let out = PathBuf::from(env::var_os("OUT_DIR").context("cargo sets OUT_DIR")?);
    println!("cargo::rerun-if-env-changed=DAYMARK_WEB_DIST");
    let dist = match env::var_os("DAYMARK_WEB_DIST") {
        Some(built) => watch(built.into()),
        // cargo leaves this file only in a packaged crate.
        None if Path::new("Cargo.toml.orig").exists() && Path::new("web/dist").exists() => {
            watch("web/dist".into())
        }
        None => build(&out.join("web"))?,
    };
    ensure!(dist.join("index.html").exists(), "{} holds no index.html", dist.display());

    let assets = out.join("assets");
    remove(&assets)?;
    copy(&dist, &assets)?;
    for file in files(&assets)? {
        let mut packed =
            GzEncoder::new(fs::File::create(file.with_added_extension("gz"))?, Compression::best());
        packed.write_all(&fs::read(file)?)?;
        packed.finish()?;
    }
    Ok(())
}

/// A position-independent debug build spends most of its start-up on 400,000 relocations, and the tests start it
/// over ten thousand times. Release builds stay position-independent.
fn link_debug_builds_without_pie() {
    let has = |name, word| env::var(name).is_ok_and(|value: String| value.contains(word));
    if has("PROFILE", "debug") && has("TARGET", "linux-gnu") && !has("CARGO_CFG_TARGET_FEATURE", "crt-static")
    {
        println!("cargo::rustc-link-arg-bins=-no-pie");
    }
}

fn build(work: &Path) -> Result<PathBuf> {
    fs::create_dir_all(work)?;
    for entry in fs::read_dir(work)? {
        let path = entry?.path();
        if !path.ends_with("node_modules") {
            remove(&path)?;
        }
    }
    for entry in fs::read_dir("web")? {
        let name = entry?.file_name();
        if NOT_SOURCE.iter().all(|other| name != *other) {
            copy(&watch(Path::new("web").join(&name)), &work.join(name))?;
        }
    }

    let (lock, installed) = (fs::read(work.join("package-lock.json"))?, work.join("node_modules/.installed"));
    if fs::read(&installed).ok().as_ref() != Some(&lock) {
        npm(work, &["ci", "--include=dev", "--no-audit", "--no-fund"])?;
        fs::write(installed, lock)?;
    }
    npm(work, &["run", "build"])?;
    Ok(work.join("dist"))
}

fn npm(dir: &Path, args: &[&str]) -> Result<()> {
    let status = Command::new("npm").args(args).current_dir(dir).stdout(std::io::stderr()).status();
    let status = status
        .context("The web client is built with npm, which was not found. Install Node 20.19 or later")?;
    ensure!(status.success(), "`npm {}` failed, for the reason above", args.join(" "));
    Ok(())
}

fn watch(path: PathBuf) -> PathBuf {
    println!("cargo::rerun-if-changed={}", path.display());
    path
}

fn files(root: &Path) -> Result<Vec<PathBuf>> {
    let entries: Vec<_> = WalkDir::new(root).into_iter().collect::<Result<_, _>>()?;
    Ok(entries
        .into_iter()
        .filter(|entry| entry.file_type().is_file())
        .map(|entry| entry.into_path())
        .collect())
}

fn copy(from: &Path, to: &Path) -> Result<()> {
    for file in files(from)? {
        let target: PathBuf = to.components().chain(file.strip_prefix(from)?.components()).collect();
        fs::create_dir_all(target.parent().unwrap_or(to))?;
        fs::copy(file, target)?;
    }
    Ok(())
}

fn remove(path: &Path) -> Result<()> {
    match path.metadata() {
        Ok(found) if found.is_dir() => Ok(fs::remove_dir_all(path)?),
        Ok(_) => Ok(fs::remove_file(path)?),
        Err(_) => Ok(()),
    }
}
