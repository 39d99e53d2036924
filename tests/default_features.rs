//! What differs in a build without the `cluster` feature. It is a binary of its own, so that testing that build
//! does not compile the host tests a second time.

#![cfg(not(feature = "cluster"))]

use std::{fs, process::Command};

#[test]
fn a_build_without_the_cluster_refuses_its_config() {
    let home = tempfile::tempdir().unwrap();
    let config = home.path().join("config.toml");
    fs::write(&config, "[hub.cluster]\npostgres = 'postgres://127.0.0.1'\nnats = ['nats://127.0.0.1']")
        .unwrap();
    for command in ["serve", "audit"] {
        let mut daymark = Command::new(env!("CARGO_BIN_EXE_daymark"));
        daymark.env_clear().env("HOME", home.path()).env("DAYMARK_CONFIG", &config);
        let output = daymark.args(["hub", command]).output().unwrap();
        let said = String::from_utf8_lossy(&output.stderr);
        assert!(!output.status.success() && said.lines().count() == 1, "{said}");
        assert!(said.contains("[hub.cluster]") && said.contains("--features cluster"), "{said}");
    }
}
