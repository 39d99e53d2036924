//! Tests of parsing the config file, and of its error messages.

use super::{advice::EXAMPLE, *};

#[test]
fn the_example_shows_the_defaults() {
    assert_eq!(Config::parse(EXAMPLE).unwrap(), Config::default());
}

#[test]
fn the_examples_commented_settings_are_valid() {
    let setting = |line: &&str| line.starts_with('[') || line.contains(" = ");
    let lines: Vec<_> = EXAMPLE.lines().map(|line| line.trim_start_matches("# ")).filter(setting).collect();
    let config = Config::parse(&lines.join("\n")).unwrap();
    assert!(config.public_url.is_some() && config.agents.contains_key("mine"));
}

#[test]
fn a_file_saved_on_windows_reads_the_same() {
    let saved = format!("\u{feff}{}", EXAMPLE.replace('\n', "\r\n"));
    assert_eq!(Config::parse(&saved).unwrap(), Config::default());
}

#[test]
fn a_mistake_names_its_line_and_the_fix() {
    for (text, said) in [
        ("\r\n[agents.mine]\r\ncomand = 'x'", "line 3: there is no key `comand`. Did you mean `command`?"),
        (
            "[agents.mine]\nzzz = 1",
            "line 2: there is no key `zzz`. Remove it, or use one of command, args, env",
        ),
        ("[browser]\nmax_agents = 5", "line 2: `max_agents` does not belong here."),
        (
            "\u{feff}login_shell = 'no'",
            "line 1: `login_shell` needs true or false, without quotes. For example: login_shell = true",
        ),
        ("agent_idle_seconds = 0", "line 1: `agent_idle_seconds` needs a whole number, 1 or more."),
        ("listen = 7433", "line 1: `listen` needs an address and a port, in quotes."),
        ("listen = “127.0.0.1:1”", "line 1: its quotes are curly"),
        ("# terminal_window_mib\nterminal_window_mib = 1", "line 2: terminal_window_mib must be at least 4"),
    ] {
        let error = Config::parse(text).unwrap_err().to_string();
        assert!(error.starts_with(said), "{error}");
    }
}

#[test]
fn a_public_url_keeps_its_prefix() {
    let config = Config::parse("public_url = \"https://desk.example/daymark\"").unwrap();
    assert_eq!(config.public_url.unwrap().join("tunnel").unwrap().path(), "/daymark/tunnel");
}
