//! Imports between the top folders of `src` run in one direction, as `docs/architecture.md` lists them.

use std::{fs, path::Path};

use crate::rig::files;

/// A folder may import only from the folders after it.
const LAYERS: [&str; 14] = [
    "cli", "client", "hub", "http", "host", "mcp", "api", "actors", "runtime", "drivers", "store",
    "protocol", "events", "config",
];
/// These, like `events/testing.rs`, are built only for tests, and may import anything.
const TEST_SUPPORT: [&str; 2] = ["simulation", "fuzz"];

/// The first segment of each path that starts with `crate::`, including those in `crate::{a::b, c}`.
fn imported_folders(source: &str) -> Vec<String> {
    let code: Vec<_> = source.lines().filter(|line| !line.trim_start().starts_with("//")).collect();
    let code = code.join("\n");
    let first_word = |path: &str| path.trim_start().chars().take_while(|c| c.is_alphanumeric()).collect();
    let mut folders: Vec<String> = Vec::new();
    for path in code.split("crate::").skip(1) {
        let Some(group) = path.strip_prefix('{') else {
            folders.push(first_word(path));
            continue;
        };
        folders.push(first_word(group));
        let mut depth = 0;
        for (index, character) in group.char_indices() {
            match character {
                '{' => depth += 1,
                '}' if depth == 0 => break,
                '}' => depth -= 1,
                ',' if depth == 0 => folders.push(first_word(&group[index + 1..])),
                _ => {}
            }
        }
    }
    folders.retain(|folder| !folder.is_empty());
    folders
}

#[test]
fn every_form_of_import_is_found() {
    let source = "use crate::{\n    a::{x, y},\n    b,\n};\n// crate::comment\nfn f() { crate::c::g() }";
    assert_eq!(imported_folders(source), ["a", "b", "c"]);
}

#[test]
fn no_folder_imports_from_one_above_it() {
    let src = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let mut upward = Vec::new();
    for file in files(&src) {
        let name = file.strip_prefix(&src).unwrap().to_str().unwrap();
        let Some((folder, _)) = name.split_once('/') else { continue };
        if !name.ends_with(".rs") || TEST_SUPPORT.contains(&folder) || name == "events/testing.rs" {
            continue;
        }
        let layer = LAYERS.iter().position(|it| *it == folder);
        let above = &LAYERS[..layer.unwrap_or_else(|| panic!("src/{folder} has no place in LAYERS"))];
        for import in imported_folders(&fs::read_to_string(&file).unwrap()) {
            if above.contains(&import.as_str()) {
                upward.push(format!("src/{name} imports from {import}"));
            }
        }
    }
    assert!(upward.is_empty(), "{upward:#?}");
}
