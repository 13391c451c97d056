//! The crates' dependencies keep the boundaries that `docs/architecture.md` draws.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

/// Each crate of the workspace, and the names of its dependencies, from the lock file.
fn crates() -> Vec<(String, Vec<String>)> {
    let lock =
        fs::read_to_string(Path::new(env!("CARGO_MANIFEST_DIR")).join("../Cargo.lock")).unwrap();
    let quoted = |line: &str| line.split('"').nth(1).map(String::from);
    let package = |text: &str| {
        let name = text.lines().find_map(quoted).filter(|name| name.starts_with("tuco"))?;
        Some((
            name,
            text.lines().filter(|line| line.starts_with(" \"")).filter_map(quoted).collect(),
        ))
    };
    lock.split("[[package]]").filter_map(package).collect()
}

#[test]
fn only_a_tool_and_the_machine_itself_depend_on_a_machine() {
    let is_machine = |name: &String| {
        tuco_platform::Target::ALL.iter().any(|target| name.ends_with(target.arch.name))
    };
    let users = crates()
        .into_iter()
        .filter(|(name, needs)| !is_machine(name) && needs.iter().any(is_machine));
    let users: BTreeSet<String> = users.map(|(name, _)| name).collect();
    assert_eq!(Vec::from_iter(users), ["tuco-asm", "tuco-compile"]);
}

#[test]
fn the_platform_depends_on_nothing() {
    assert!(crates().contains(&("tuco-platform".into(), Vec::new())));
}
