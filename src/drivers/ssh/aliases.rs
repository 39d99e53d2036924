//! Reads the host aliases in OpenSSH's config. Resolving them is left to OpenSSH.

use std::{
    collections::{BTreeSet, HashSet},
    fs::File,
    io::{self, ErrorKind, Read},
    path::{Path, PathBuf},
};

use super::{Result, failed};
use crate::config::ssh::is_name;

const MAX_ALIASES: usize = 2000;
const MAX_FILES: usize = 1000;
/// How many bytes of each file are read.
const MAX_BYTES: u64 = 4 << 20;

/// Reads the aliases. A `chosen` config file must exist, but the default one and included ones need not.
pub fn read(chosen: Option<&Path>, home: &Path) -> Result<BTreeSet<String>> {
    let first = chosen.map_or_else(|| home.join(".ssh/config"), Path::to_owned);
    let mut names = BTreeSet::new();
    let mut seen = HashSet::new();
    let mut files = vec![first.clone()];
    while let Some(file) = files.pop().filter(|_| seen.len() < MAX_FILES) {
        if !seen.insert(file.canonicalize().unwrap_or(file.clone())) {
            continue;
        }
        let text = match text(&file) {
            Err(error) if file == first && (chosen.is_some() || error.kind() != ErrorKind::NotFound) => {
                return Err(failed(format!("Cannot read the SSH config {}: {error}.", file.display())));
            }
            text => text.unwrap_or_default(),
        };
        for (keyword, words) in text.trim_start_matches('\u{feff}').lines().filter_map(setting) {
            if keyword.eq_ignore_ascii_case("host") {
                let room = MAX_ALIASES - names.len();
                names.extend(words.into_iter().filter(|word| is_name(word)).take(room));
            } else if keyword.eq_ignore_ascii_case("include") {
                files.extend(words.iter().flat_map(|pattern| expand(pattern, home)));
                files.truncate(MAX_FILES);
            }
        }
    }
    Ok(names)
}

fn text(file: &Path) -> io::Result<String> {
    let mut bytes = Vec::new();
    File::open(file)?.take(MAX_BYTES).read_to_end(&mut bytes)?;
    Ok(String::from_utf8_lossy(&bytes).into())
}

/// Splits a line into a keyword, which ends at a space or one `=`, and arguments quoted as in a shell.
fn setting(line: &str) -> Option<(&str, Vec<String>)> {
    let line = line.trim();
    let (keyword, rest) = line.split_at(line.find([' ', '\t', '='])?);
    let rest = rest.trim_start();
    Some((keyword, shlex::split(rest.strip_prefix('=').unwrap_or(rest))?))
}

/// Expands an `Include` pattern. A relative one starts from `~/.ssh`, whichever file contains it.
fn expand(pattern: &str, home: &Path) -> Vec<PathBuf> {
    let (base, pattern) = match pattern.strip_prefix("~/") {
        Some(rest) => (home.to_owned(), rest),
        None if pattern.starts_with('/') => ("/".into(), pattern),
        None => (home.join(".ssh"), pattern),
    };
    pattern.split('/').filter(|part| !part.is_empty()).fold(vec![base], |folders, part| {
        let Some(glob) = part.contains(['*', '?', '[']).then(|| globset::Glob::new(part).ok()).flatten()
        else {
            return folders.iter().map(|folder| folder.join(part)).collect();
        };
        let glob = glob.compile_matcher();
        let wanted = |name: &str| glob.is_match(name) && (part.starts_with('.') || !name.starts_with('.'));
        let entries = folders.iter().filter_map(|folder| folder.read_dir().ok()).flatten().flatten();
        let matching = entries.filter(|entry| entry.file_name().to_str().is_some_and(wanted));
        matching.map(|entry| entry.path()).take(MAX_FILES).collect()
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn names(files: &[(&str, &str)]) -> Vec<String> {
        let home = tempfile::tempdir().unwrap();
        for (path, text) in files {
            let path = home.path().join(path);
            std::fs::create_dir_all(path.parent().unwrap()).unwrap();
            std::fs::write(path, text).unwrap();
        }
        read(None, home.path()).unwrap().into_iter().collect()
    }

    #[test]
    fn a_config_reads_as_people_save_it() {
        let config = "\u{feff}Host a b # c\r\n  HostName d\r\n\thost=e\r\nHOST = \"f\" 'g'\r\n#Host h\r\n\
                      Host *.example i? !j * -oProxyCommand=x\r\nMatch host k\r\nHost \"open\r\nHost\tcafé";
        assert_eq!(names(&[(".ssh/config", config)]), ["a", "b", "café", "e", "f", "g"]);
    }

    #[test]
    fn includes_are_followed_even_in_a_circle() {
        let files = [
            (".ssh/config", "Include conf.d/*.conf absent \"~/my hosts\"\nHost a"),
            (".ssh/conf.d/one.conf", "Host b\nInclude config ../.ssh/config team/*/hosts"),
            (".ssh/conf.d/.hidden.conf", "Host hidden"),
            (".ssh/conf.d/one.conf.bak", "Host old"),
            (".ssh/team/red/hosts", "Host c"),
            ("my hosts", "Host d"),
        ];
        assert_eq!(names(&files), ["a", "b", "c", "d"]);
    }

    #[test]
    fn only_a_config_that_was_chosen_must_exist() {
        assert!(names(&[]).is_empty());
        let home = tempfile::tempdir().unwrap();
        let error = read(Some(&home.path().join("absent")), home.path()).unwrap_err();
        assert!(error.message.contains("absent"), "{error}");
    }

    #[test]
    fn fuzz_configs() {
        let home = crate::events::testing::scratch();
        let config = home.path().join("config");
        let sample =
            crate::fuzz::lines("Host a \"b\" *.c # d\n  HostName e\nhost='f'\nInclude [a-z]{1,2}?* y");
        crate::fuzz::Fuzz { cases: 500, memory: 32 << 20, samples: vec![sample] }.run(|input| {
            // Without slashes, an include can only name files in a folder that does not exist.
            let text: Vec<_> = input.join(&b'\n').into_iter().filter(|&byte| byte != b'/').collect();
            std::fs::write(&config, text).unwrap();
            let names = read(Some(&config), home.path()).unwrap();
            assert!(names.iter().all(|name| !name.starts_with('-') && !name.contains(char::is_whitespace)));
            names.len() == 3
        });
    }
}
