//! Turns a parse error in the config file into a message with the line, the problem and the fix.

/// The example config file, which has a valid value for every key.
pub const EXAMPLE: &str = include_str!("../../config/daymark.example.toml");

/// serde's name for each expected type, and the plain description to show instead.
const KINDS: [(&str, &str); 9] = [
    ("a nonzero u32", "a whole number, 1 or more"),
    ("a nonzero u16", "a whole number from 1 to 65535"),
    ("u32", "a whole number"),
    ("u16", "a whole number up to 65535"),
    ("a boolean", "true or false, without quotes"),
    ("a string", "text in quotes"),
    ("a sequence", "a list in brackets"),
    ("a map", "a table"),
    ("socket address", "an address and a port, in quotes"),
];

pub fn explain(text: &str, error: &toml::de::Error) -> String {
    let number =
        error.span().and_then(|span| text.get(..span.start)).unwrap_or_default().matches('\n').count();
    let line = text.lines().nth(number).unwrap_or_default();
    let message = error.message().trim();
    let advice = match message.strip_prefix("unknown field ") {
        // The first quoted name is the unknown key. The others are the keys that are valid here.
        Some(names) => explain_unknown_key(names.split('`').skip(1).step_by(2).collect()),
        None => explain_bad_value(line, message),
    };
    format!("line {}: {advice}", number + 1)
}

/// Prefixes `message` with the number of the line that sets `key`.
pub fn at_key(text: &str, key: &str, message: &str) -> String {
    let sets = |line: &str| !line.trim_start().starts_with('#') && line.contains(key);
    format!("line {}: {message}", text.lines().position(sets).unwrap_or(0) + 1)
}

fn explain_unknown_key(names: Vec<&str>) -> String {
    let Some((key, known)) = names.split_first() else { return "this key is unknown".into() };
    let likeness = |other: &&&str| (strsim::jaro_winkler(&key.to_lowercase(), other) * 1000.0) as u32;
    match known.iter().max_by_key(likeness).filter(|best| likeness(best) >= 850) {
        _ if example(key).is_some() => {
            format!(
                "`{key}` does not belong here. A key belongs to the last [table] above it, so move this line"
            )
        }
        Some(best) => format!("there is no key `{key}`. Did you mean `{best}`?"),
        None => format!("there is no key `{key}`. Remove it, or use one of {}", known.join(", ")),
    }
}

fn explain_bad_value(line: &str, message: &str) -> String {
    let key = line.split('=').next().unwrap_or_default().trim_matches(['\u{feff}', ' ', '\t']);
    let expected =
        message.rsplit_once(", expected ").and_then(|(_, kind)| KINDS.iter().find(|it| it.0 == kind));
    let trouble = match expected {
        Some((_, kind)) if line.contains('=') => format!("`{key}` needs {kind}"),
        _ if line.contains(['“', '”', '‘', '’']) => {
            "its quotes are curly, and must be straight ones".into()
        }
        _ if line.contains('\u{a0}') => "it has a no-break space, which must be a plain one".into(),
        _ => message.replace('\n', ", "),
    };
    example(key).map_or(trouble.clone(), |example| format!("{trouble}. For example: {example}"))
}

/// Finds the line of the example file that sets `key`.
fn example(key: &str) -> Option<&'static str> {
    let mut settings = EXAMPLE.lines().map(|line| line.trim_start_matches("# "));
    settings.find(|line| line.split_once(" = ").is_some_and(|(name, _)| name == key))
}
