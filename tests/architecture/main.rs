//! The structure that `docs/architecture.md` describes: the order of the crates, no cycles among a crate's top-level
//! modules, and where `unsafe` and platform code may stand.

mod modules;

use std::fs;
use std::path::{Path, PathBuf};

use proc_macro2::{TokenStream, TokenTree};

/// Lowest first. A crate may depend only on those before it.
const CRATES: [&str; 14] = [
    "diagnostic",
    "os",
    "ipc",
    "toolchain",
    "vendor",
    "ir",
    "frontend",
    "passes",
    "codegen",
    "engine",
    "runtime",
    "driver",
    "lint",
    "clsan",
];

fn directory(name: &str) -> PathBuf {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    if name == "clsan" { root.into() } else { root.join("crates").join(name) }
}

/// The source files of a crate, by their paths below `src`.
fn sources(name: &str) -> Vec<(String, String)> {
    let root = directory(name).join("src");
    let files = walkdir::WalkDir::new(&root).into_iter().map(|entry| entry.unwrap().into_path());
    let read = |path: PathBuf| {
        let relative = path.strip_prefix(&root).unwrap().to_str().unwrap().to_owned();
        (relative, fs::read_to_string(&path).unwrap())
    };
    files.filter(|path| path.extension().is_some_and(|extension| extension == "rs")).map(read).collect()
}

fn dependencies(name: &str) -> Vec<String> {
    let manifest: toml::Table = fs::read_to_string(directory(name).join("Cargo.toml")).unwrap().parse().unwrap();
    let tables = manifest.iter().filter(|(key, _)| key.ends_with("dependencies"));
    tables.flat_map(|(_, table)| table.as_table().unwrap().keys().cloned()).collect()
}

/// The identifiers and literals of some code, without its comments.
fn words(code: TokenStream) -> Vec<String> {
    let flatten = |token: TokenTree| match token {
        TokenTree::Group(group) if group.stream().to_string().starts_with("doc =") => Vec::new(),
        TokenTree::Group(group) => words(group.stream()),
        other => vec![other.to_string()],
    };
    code.into_iter().flat_map(flatten).collect()
}

#[test]
fn a_crate_depends_only_on_those_below_it() {
    for entry in fs::read_dir(directory("")).unwrap() {
        let name = entry.unwrap().file_name();
        assert!(CRATES.contains(&name.to_str().unwrap()), "{name:?} has no place in the order");
    }
    for (index, name) in CRATES.iter().enumerate() {
        for used in dependencies(name).iter().filter_map(|used| used.strip_prefix("clsan-")) {
            assert!(CRATES[..index].contains(&used), "{name} depends on {used}");
        }
    }
    assert!(!dependencies("engine").contains(&"clsan-ipc".into()), "the engine reports to its caller");
}

#[test]
fn top_level_modules_form_no_cycle() {
    let in_crate = |name| modules::cyclic_imports(&sources(name)).into_iter().map(move |edge| (name, edge));
    let cycles: Vec<_> = CRATES.into_iter().flat_map(in_crate).collect();
    assert!(cycles.is_empty(), "{cycles:#?}");
}

#[test]
fn unsafe_code_stands_only_where_it_is_needed() {
    for name in ["diagnostic", "ipc", "toolchain", "ir", "frontend", "passes"] {
        let root = fs::read_to_string(directory(name).join("src/lib.rs")).unwrap();
        assert!(root.contains("#![forbid(unsafe_code)]"), "{name}");
    }
    for (path, code) in sources("clsan") {
        let has_unsafe = words(code.parse().unwrap()).contains(&"unsafe".into());
        assert!(!has_unsafe || path.starts_with("symbolize/"), "{path}");
    }
}

#[test]
fn platform_code_is_in_os_alone() {
    let is_platform = |word: &String| {
        ["libc", "nix", "unix", "asm", "target_arch", "target_os", "is_x86_feature_detected"].contains(&word.as_str())
            || ["\"/proc", "\"/dev/", "\"/tmp"].iter().any(|start| word.starts_with(start))
    };
    let mut found = Vec::new();
    for name in CRATES.into_iter().filter(|&name| name != "os") {
        for (path, code) in sources(name) {
            let platform_words = words(code.parse().unwrap()).into_iter().filter(is_platform);
            found.extend(platform_words.map(|word| format!("{name}: {path}: {word}")));
        }
    }
    assert!(found.is_empty(), "{found:#?}");
}
