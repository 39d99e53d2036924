//! The files that tell a service manager how to run the host. Both restart it after a crash but not after
//! `daymark stop`, and leave its terminals running in between.

pub const LABEL: &str = "local.daymark.host";

pub fn unit(argv: &[String]) -> String {
    let quote = |(index, word): (usize, &String)| {
        let word = word.replace('\\', r"\\").replace('"', r#"\""#).replace('%', "%%");
        // systemd expands variables in the arguments, but not in the program's path.
        format!("\"{}\"", if index == 0 { word } else { word.replace('$', "$$") })
    };
    let line = argv.iter().enumerate().map(quote).collect::<Vec<_>>().join(" ");
    format!(
        "[Unit]\nDescription=Daymark host\n\n\
         [Service]\nExecStart={line}\nRestart=on-failure\nRestartSec=2\nKillMode=process\nOOMPolicy=continue\n\n\
         [Install]\nWantedBy=default.target\n"
    )
}

pub fn agent(argv: &[String]) -> String {
    let string = |word: &String| {
        format!(
            "    <string>{}</string>\n",
            word.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;")
        )
    };
    let words: String = argv.iter().map(string).collect();
    format!(
        r#"<?xml version="1.0" encoding="UTF-8"?>
<plist version="1.0">
<dict>
  <key>Label</key><string>{LABEL}</string>
  <key>ProgramArguments</key>
  <array>
{words}  </array>
  <key>RunAtLoad</key><true/>
  <key>KeepAlive</key><dict><key>SuccessfulExit</key><false/></dict>
  <key>AbandonProcessGroup</key><true/>
  <key>ProcessType</key><string>Interactive</string>
</dict>
</plist>
"#
    )
}

#[test]
fn odd_paths_stay_one_word_each() {
    let argv = ["/opt/$my tools/daymark", r#"100% "R&D" <\$HOME>"#].map(String::from);
    assert!(unit(&argv).contains(r#"ExecStart="/opt/$my tools/daymark" "100%% \"R&D\" <\\$$HOME>""#));
    assert!(agent(&argv).contains(r#"<string>100% "R&amp;D" &lt;\$HOME&gt;</string>"#));
}
