//! The imports follow the table in ARCHITECTURE.md.

use std::{collections::BTreeMap, fs, path::Path};

use crate::support::directory_state;

/// The first word of each path that starts at `crate::`, also within braces.
fn modules_named_in(source: &str) -> Vec<&str> {
    fn word(text: &str) -> &str {
        text.trim_start().split(|c: char| !c.is_alphanumeric() && c != '_').next().unwrap()
    }
    let mut named = Vec::new();
    for path in source.split("crate::").skip(1) {
        named.push(word(path));
        let mut depth = 0;
        for (at, c) in path.char_indices() {
            depth += i32::from(c == '{') - i32::from(c == '}');
            match (depth, c) {
                (0, _) => break,
                (1, '{' | ',') => named.push(word(&path[at + 1..])),
                _ => {}
            }
        }
    }
    named
}

#[test]
fn each_module_uses_only_the_rows_below_it() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let page = fs::read_to_string(root.join("ARCHITECTURE.md")).unwrap();
    let cells = page.lines().filter(|line| line.starts_with("| `")).map(|line| line.split('|').nth(1).unwrap());
    let rows: BTreeMap<_, _> =
        cells.enumerate().flat_map(|(row, cell)| cell.split('`').skip(1).step_by(2).map(move |it| (it, row))).collect();

    let mut imports = 0;
    for file in directory_state(&root.join("src")).keys().filter(|path| path.iter().count() > 1) {
        let Ok(source) = fs::read_to_string(root.join("src").join(file)) else { continue };
        let module = file.iter().next().unwrap().to_str().unwrap();
        for used in modules_named_in(&source).into_iter().filter(|used| ![module, ""].contains(used)) {
            assert!(rows[used] > rows[module], "{} uses {used}", file.display());
            imports += 1;
        }
    }
    assert!(imports > 200, "only {imports} imports were seen");
}
