//! Data folders and exports that the first release wrote. `tests/format1/README.md` describes them.

use std::{fs, process::Command};

use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD as BASE64};
use ring::{
    rand::SystemRandom,
    signature::{ECDSA_P256_SHA256_ASN1_SIGNING, EcdsaKeyPair},
};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use crate::rig::*;

/// A rig with one of the archives unpacked in a folder of it.
fn unpacked(archive: &str, folder: &str) -> Rig {
    let rig = Rig::prepare("");
    fs::create_dir_all(rig.path(folder)).unwrap();
    let archive = format!("{}/tests/format1/{archive}.tar.gz", env!("CARGO_MANIFEST_DIR"));
    assert!(
        Command::new("tar")
            .args(["-xzf", &archive])
            .current_dir(rig.path(folder))
            .status()
            .unwrap()
            .success()
    );
    rig
}

/// The lines of an export that are events.
fn events(export: &str) -> Vec<Value> {
    let lines = export.lines().map(|line| serde_json::from_str::<Value>(line).unwrap());
    lines.filter(|line| line["position"].is_u64()).collect()
}

#[tokio::test]
async fn a_hosts_folder_migrates_on_its_first_start_and_its_export_still_restores() {
    let mut rig = unpacked("host", "data");
    let expected: Value = serde_json::from_str(&rig.read("data/expected.json")).unwrap();
    let conversation = string(&expected["conversation"]);
    let export = rig.read("data/export.jsonl");
    fs::remove_file(rig.path("data/export.jsonl")).unwrap();
    let assert_shown = |rig: &Rig| {
        let shown = rig.cli(&["chat", "show", &conversation]);
        assert_eq!(shown.len(), list(&expected["records"]).len());
        for (shown, expected) in shown.iter().zip(list(&expected["records"])) {
            // Later versions may add fields.
            assert!(
                expected.as_object().unwrap().iter().all(|(name, value)| shown[name] == *value),
                "{shown}"
            );
        }
    };

    rig.serve();
    assert!(!rig.path("data/log/sled").exists() && !rig.path("data/log/blobs").exists());
    assert_eq!(rig.field(&["status"], "epoch"), expected["epoch"]);
    assert_shown(&rig);
    assert_eq!(rig.cli(&["device", "list"]).len(), 2, "this command line, and the one that was not revoked");
    rig.cli(&["log", "verify"]);
    assert_ne!(rig.data_files_with("deleted secret"), [""; 0]);
    rig.cli(&["log", "compact"]);
    assert_eq!([rig.data_files_with("deleted secret"), rig.data_files_with("doomed")].concat(), [""; 0]);
    let migrated = events(&rig.text(&["log", "export"]));
    assert!(migrated.len() > events(&export).len());
    for (mut new, old) in migrated.into_iter().zip(events(&export)) {
        // The first release exported deleted records too.
        if old["stream"] == expected["with_deleted_records"] {
            new["data"] = old["data"].clone();
        }
        assert_eq!(new, old);
    }

    let mut restored = Rig::prepare("");
    restored.write("saved", &export);
    assert_says(&restored.text(&["replay", "--file", "saved"]), &["Hello from format 1"]);
    restored.cli(&["log", "restore", "saved"]);
    restored.serve();
    assert_shown(&restored);
}

#[tokio::test]
async fn a_hubs_owner_signs_in_with_the_same_passkey_after_the_migration() {
    let mut rig = unpacked("hub", "data/hub");
    rig.launch(&["hub", "serve"]);
    assert_eq!(rig.ready["setup"], Value::Null, "it has an owner already");
    assert!(!rig.path("data/hub/log/sled").exists());
    let post = async |name: &str, params: Value| {
        let request =
            http().post(format!("http://{}/api/{name}", string(&rig.ready["listen"]))).json(&params);
        request.send().await.unwrap().json::<Value>().await.unwrap()
    };

    let passkey: Value = serde_json::from_str(&rig.read("data/hub/passkey.json")).unwrap();
    let ceremony = post("passkey.challenge", json!({})).await;
    let challenge = &ceremony["options"]["challenge"];
    let client =
        json!({"type": "webauthn.get", "challenge": challenge, "origin": rig.ready["url"]}).to_string();
    // The flags say that the user was present and verified. The counter is 1.
    let authenticator = [&Sha256::digest("localhost")[..], &[0b101, 0, 0, 0, 1]].concat();
    let random = SystemRandom::new();
    let key = BASE64.decode(string(&passkey["key"])).unwrap();
    let key = EcdsaKeyPair::from_pkcs8(&ECDSA_P256_SHA256_ASN1_SIGNING, &key, &random).unwrap();
    let signature = key.sign(&random, &[&authenticator[..], &Sha256::digest(&client)[..]].concat()).unwrap();
    let credential = json!({
        "id": passkey["credential"],
        "rawId": passkey["credential"],
        "type": "public-key",
        "extensions": {},
        "response": {
            "authenticatorData": BASE64.encode(authenticator),
            "clientDataJSON": BASE64.encode(client),
            "signature": BASE64.encode(signature),
            "userHandle": passkey["user"],
        },
    });
    let proof = json!({"flow": ceremony["flow"], "credential": credential, "device": "Test"});
    let signed_in = post("passkey.prove", proof).await;
    assert!(signed_in["token"].is_string(), "{signed_in}");
}
