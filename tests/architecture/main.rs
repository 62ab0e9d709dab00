//! The structure that `docs/architecture.md` describes: the order of the crates, no cycles among a crate's top-level
//! modules, and where `unsafe` and platform code may stand.

mod modules;

use std::fs;
use std::path::{Path, PathBuf};

use proc_macro2::{TokenStream, TokenTree};

/// Lowest first. A crate may depend only on those before it.
const CRATES: [&str; 16] = [
    "diagnostic",
    "os",
    "profile",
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
    "source-map",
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
    let for_targets = manifest.get("target").into_iter().flat_map(|targets| targets.as_table().unwrap().values());
    let entries = manifest.iter().chain(for_targets.flat_map(|target| target.as_table().unwrap()));
    let tables = entries.filter(|(key, _)| key.ends_with("dependencies"));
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
    for name in ["diagnostic", "profile", "ipc", "toolchain", "ir", "frontend", "passes"] {
        let root = fs::read_to_string(directory(name).join("src/lib.rs")).unwrap();
        assert!(root.contains("#![forbid(unsafe_code)]"), "{name}");
    }
    for (path, code) in sources("clsan") {
        let has_unsafe = words(code.parse().unwrap()).contains(&"unsafe".into());
        assert!(!has_unsafe || path.starts_with("symbolize/"), "{path}");
    }
}

/// The words in some code that tie it to a system or a processor.
fn platform_words(code: &str) -> Vec<String> {
    let words = words(code.parse().unwrap());
    let is_platform = |index: usize| match words[index].as_str() {
        "libc" | "nix" | "unix" | "windows_sys" | "asm" | "is_x86_feature_detected" => true,
        "target_arch" | "target_os" | "target_family" | "target_env" | "target_vendor" => true,
        // Slices have a method of this name, and a module about Windows' formats may bear it.
        "windows" => {
            let before = words[index.saturating_sub(6)..index].concat();
            ["cfg", "cfg!", "cfg_attr", "not", "any", "all", "std::os::"].iter().any(|end| before.ends_with(end))
        }
        word => ["\"/proc", "\"/dev/", "\"/tmp"].iter().any(|start| word.starts_with(start)),
    };
    (0..words.len()).filter(|&index| is_platform(index)).map(|index| words[index].clone()).collect()
}

#[test]
fn code_for_windows_is_platform_code() {
    for code in ["#[cfg(windows)]", "cfg!(windows)", "#[cfg(not(windows))]", "use std::os::windows::ffi;"] {
        assert_eq!(platform_words(code), ["windows"], "{code}");
    }
    assert!(platform_words("mod windows; bytes.windows(2)").is_empty());
}

#[test]
fn platform_code_is_in_os_alone() {
    let mut found = Vec::new();
    for name in CRATES.into_iter().filter(|&name| name != "os") {
        for (path, code) in sources(name) {
            found.extend(platform_words(&code).into_iter().map(|word| format!("{name}: {path}: {word}")));
        }
    }
    assert!(found.is_empty(), "{found:#?}");
}
