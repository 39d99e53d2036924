//! Tests of recording, storing and masking secrets.

use crate::events::Secret;
use base64::{
    Engine,
    prelude::{BASE64_STANDARD, BASE64_URL_SAFE_NO_PAD},
};
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::json;

use super::*;

fn knowing(values: &[&str]) -> Secrets {
    let mut secrets = Secrets::default();
    values.iter().for_each(|value| secrets.add(value.to_string()));
    secrets
}

fn type_in(secrets: &mut Secrets, values: &[&str]) {
    for value in values {
        secrets.record_typing(Typing { field: "a".into(), value: value.to_string(), secret: true });
    }
}

fn restarted(secrets: &Secrets) -> Secrets {
    serde_json::from_str(&json!(secrets.persistent()).to_string()).unwrap()
}

#[test]
fn a_secret_is_hidden_however_a_page_escapes_it() {
    let in_json = |text: &str| {
        let quoted = json!(text).to_string();
        quoted[1..quoted.len() - 1].to_owned()
    };
    let in_address = |text: &str| utf8_percent_encode(text, NON_ALPHANUMERIC).to_string();
    for secret in ["Tide  \"é\"\t<&>🌊", "a\\nb%41&lt;+ c\\", "-x'y/", "p w d"] {
        let secrets = restarted(&knowing(&[secret]));
        for form in [
            secret.to_owned(),
            secret.split_whitespace().collect::<Vec<_>>().join("\u{a0}"),
            in_json(secret),
            in_json(&in_json(secret)),
            in_json(secret).replace('/', "\\/"),
            secret.encode_utf16().map(|unit| format!("\\u{unit:04x}")).collect(),
            secret.bytes().map(|byte| format!("\\x{byte:02x}")).collect(),
            secret.escape_default().to_string(),
            in_address(secret),
            in_address(&in_address(&in_json(secret))),
            url::form_urlencoded::byte_serialize(secret.as_bytes()).collect(),
            secret.replace('&', "&amp;").replace('<', "&lt;").replace('"', "&quot;").replace('\'', "&#39;"),
        ] {
            assert_eq!(secrets.scrub(&format!("(5% {form}) \\")), "(5% [hidden]) \\", "{form}");
        }
    }
}

#[test]
fn a_secret_is_hidden_in_any_html_entity() {
    let secrets = knowing(&["café€∳42"]);
    for form in ["caf&eacute;&euro;&CounterClockwiseContourIntegral;42", "caf&#233;&#x20AC;&#X2233;42"] {
        assert_eq!(secrets.scrub(&format!("a & b; &no; {form};")), "a & b; &no; [hidden];", "{form}");
    }
}

#[test]
fn a_secret_is_hidden_when_recased_regrouped_or_encoded() {
    let secret = "Neap tide>>>?42";
    let secrets = knowing(&[secret, "4000056655665556", "739 184", "862", "Sand"]);
    for form in [secret.to_uppercase(), secret.replace(' ', ""), hex::encode_upper(secret)] {
        assert_eq!(secrets.scrub(&form), MASK, "{form}");
    }
    for user in ["a:", "an:", "ana:"] {
        let pair = format!("{user}{secret}");
        for encoded in [BASE64_STANDARD.encode(&pair), BASE64_URL_SAFE_NO_PAD.encode(&pair)] {
            let masked = secrets.scrub(&encoded);
            let (before, after) = masked.split_once(MASK).unwrap();
            assert!(before.len() * 6 <= user.len() * 8 && after.trim_matches('=').is_empty(), "{masked}");
        }
    }
    assert_eq!(
        secrets.scrub("card 4000 0566 5566 5556, code 7\n3\n9\n1\n8\n4, back 862, total 18620, is and sand"),
        "card [hidden], code [hidden], back [hidden], total 18620, is and sand"
    );
}

#[test]
fn a_secret_is_found_where_a_long_page_is_cut_into_pieces() {
    let before = "é".repeat((256 << 10) - 2);
    assert!(knowing(&["Qx7vZ"]).scrub(&format!("{before}Qx7vZ.")) == format!("{before}[hidden]."));
}

#[test]
fn a_typo_is_forgotten_but_not_a_password_that_was_sent() {
    let mut secrets = Secrets::default();
    type_in(&mut secrets, &["page", "pagex", "page", "page1"]);
    secrets.mark_submitted();
    type_in(&mut secrets, &["page", "pag", "pa", "p", "pier"]);
    secrets.record_typing(Typing { field: "b".into(), value: "ana@example.com".into(), secret: false });
    assert_eq!(secrets.scrub("pagex page1 pier ana@example.com"), "pagex [hidden] [hidden] ana@example.com");
    assert!(secrets.covers("b", "other") && !secrets.covers("c", "ana"));
    assert!(restarted(&secrets).covers("c", "ana@example.com"));
}

#[test]
fn three_digits_outlast_the_browser_but_are_never_stored() {
    let mut secrets = knowing(&["862", "Qx7vZk29"]);
    secrets.forget_fields();
    assert_eq!(secrets.scrub("862 Qx7vZk29"), "[hidden] [hidden]");
    assert_eq!(restarted(&secrets).secrets.len(), 1);
}

#[test]
fn a_number_is_stored_only_if_it_may_be_a_password() {
    let mut secrets = knowing(&["7391", "4000 0566 5566 5556", "Qx7vZk29"]);
    secrets.record_typing(Typing { field: "a".into(), value: "078-05-1120".into(), secret: false });
    for _ in 0..2 {
        secrets.forget_fields();
        assert_eq!(secrets.scrub("7391, 4000056655665556, Qx7vZk29"), "[hidden], [hidden], [hidden]");
        assert!(secrets.covers("b", "078-05-1120"));
        let stored = restarted(&secrets);
        assert_eq!((stored.secrets.len(), stored.values.len()), (2, 0));
        assert_eq!(stored.scrub("7391, 4000056655665556, Qx7vZk29"), "[hidden], 4000056655665556, [hidden]");
    }
}

#[test]
fn the_stored_list_opens_only_whole_and_with_its_hosts_key() {
    let key = file_key(&Secret([1; 32]));
    let sealed = cipher::encrypt(&key, b"list".to_vec()).unwrap();
    assert_eq!(cipher::decrypt(&key, sealed.clone()).unwrap(), b"list");
    assert_ne!(cipher::encrypt(&key, b"list".to_vec()).unwrap(), sealed);
    assert!(cipher::decrypt(&file_key(&Secret([2; 32])), sealed.clone()).is_err());
    for length in 0..sealed.len() {
        assert!(cipher::decrypt(&key, sealed[..length].to_vec()).is_err(), "{length}");
    }
}

#[test]
fn an_answer_that_is_no_secret_is_hidden_only_in_fields() {
    let mut secrets = Secrets::default();
    secrets.record_answer("Name the folder", "Charts");
    secrets.record_answer("Name the file", "");
    secrets.record_answer("apiKey", "Qx7vZk29");
    assert_eq!(secrets.scrub("Charts Qx7vZk29"), "Charts [hidden]");
    assert!(secrets.covers("a", "Charts") && !secrets.covers("a", ""));
}

#[test]
fn an_address_that_a_person_reached_shows_no_credential() {
    for (reached, shown) in [
        ("/back?code=Hx40mq&tab=1", "/back?[hidden]"),
        ("/#access_token=abc123", "/#[hidden]"),
        ("/s/Zq8kT3vN1xW7/inbox", "/s/[hidden]/inbox"),
        ("/reset/4f9a-22b1/done", "/reset/[hidden]/done"),
        ("/d/0b1e6c52-77aa-4c0e-9d3f-5a1b2c3d4e5f", "/d/[hidden]"),
        ("/login/success/caf%C3%A9/issues/1234", "/login/success/caf%C3%A9/issues/1234"),
    ] {
        let mut secrets = Secrets::default();
        let address = format!("https://harbour.test{reached}");
        assert_eq!(secrets.mask_url(&address), address);
        secrets.record_person_url(&address);
        assert_eq!(restarted(&secrets).mask_url(&address), format!("https://harbour.test{shown}"));
    }
}

#[test]
fn tokens_are_hidden_in_pages_and_ordinary_values_are_not() {
    let mut secrets = Secrets::default();
    secrets.record_person_url(
        "https://harbour.test/ESP32-CameraServer/Zq8kT3vN1xW7?q=python3&state=open&code=4%2FHx40",
    );
    secrets.record_agent_url("https://harbour.test/Ab1Cd2Ef3Gh4#/verify/991827");
    assert_eq!(
        secrets.scrub("ESP32-CameraServer Zq8kT3vN1xW7 python3 open 4/Hx40 Ab1Cd2Ef3Gh4 991827"),
        "ESP32-CameraServer [hidden] python3 open [hidden] Ab1Cd2Ef3Gh4 [hidden]"
    );
}

#[test]
fn only_some_prompts_ask_for_a_secret() {
    for message in [
        "Password:",
        "Enter the code we sent",
        "Your PIN?",
        "API key",
        "Digite a senha",
        "OPENAI_API_KEY",
        "apiKey",
        "SSHKey",
        "accessToken",
        "Enter your key",
        "Encryption key",
        "Mot de passe",
        "card_number",
        "请输入密码",
    ] {
        assert!(asks_for_secret(message), "{message}");
    }
    for message in [
        "Name the folder",
        "Zip code",
        "Código postal",
        "Card title",
        "Shipping note",
        "Sort key",
        "zipCode",
        "Keyword",
        "Monkey",
        "",
    ] {
        assert!(!asks_for_secret(message), "{message}");
    }
}

#[test]
fn the_last_512_secrets_are_hidden_from_4_characters_to_16_kib() {
    let long = "x".repeat(16 << 10) + "y";
    let mut secrets = knowing(&["first", "sand", "bay", &long]);
    (4..513).for_each(|number| secrets.add(format!("value {number}")));
    for number in 0..513 {
        secrets.record_typing(Typing {
            field: number.to_string(),
            value: format!("plain {number}"),
            secret: false,
        });
    }
    assert_eq!(secrets.scrub("first sand bay"), "first [hidden] bay");
    assert_eq!(secrets.scrub(&long), "[hidden]y");
    assert!(secrets.covers("", "plain 1") && !secrets.covers("", "plain 0"));
}

#[test]
fn the_last_512_addresses_and_128_tokens_are_hidden() {
    let mut secrets = Secrets::default();
    let address = |number: usize| format!("http://localhost/?code=tide{number:03}");
    (0..513).for_each(|number| secrets.record_person_url(&address(number)));
    assert_eq!(
        [1, 0].map(|number| secrets.mask_url(&address(number))),
        ["http://localhost/?[hidden]", &address(0)]
    );
    assert_eq!(secrets.scrub("tide384 tide385"), "tide384 [hidden]");
}
