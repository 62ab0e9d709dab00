//! The graph of imports among a crate's top-level modules. It is read from tokens, so that paths in macros count.

use std::collections::{BTreeMap, BTreeSet};

use proc_macro2::{TokenStream, TokenTree};

/// The items that `lib.rs` or `main.rs` defines count as one more module.
const ROOT: &str = "crate";

/// The imports that lie on a cycle, as "importer -> imported". `sources` holds paths below `src`, and their code.
pub fn cyclic_imports(sources: &[(String, String)]) -> Vec<String> {
    let edges = imports(sources);
    let reaches = |start: &String, goal: &String| {
        let mut seen = BTreeSet::from([start]);
        let mut pending = vec![start];
        while let Some(module) = pending.pop() {
            pending.extend(edges.iter().filter(|(from, to)| from == module && seen.insert(to)).map(|(_, to)| to));
        }
        seen.contains(goal)
    };
    edges
        .iter()
        .filter(|(from, to)| from != to && reaches(to, from))
        .map(|(from, to)| format!("{from} -> {to}"))
        .collect()
}

fn imports(sources: &[(String, String)]) -> BTreeSet<(String, String)> {
    let (roots, files): (Vec<_>, Vec<_>) = sources.iter().partition(|(path, _)| path == "lib.rs" || path == "main.rs");
    let top_level = |path: &str| path.split(['/', '.']).next().unwrap().to_owned();
    let modules: BTreeSet<_> = files.iter().map(|(path, _)| top_level(path)).collect();

    // Where each name of the crate root comes from. `None` is another crate.
    let mut origins: BTreeMap<_, _> = modules.iter().map(|name| (name.clone(), Some(name.clone()))).collect();
    let mut root_code = Vec::new();
    let mut words = crate::words(roots[0].1.parse().unwrap()).into_iter();
    while let Some(word) = words.next() {
        if word != "use" {
            root_code.push(word);
            continue;
        }
        let path: Vec<_> = words.by_ref().take_while(|word| word != ";").filter(|word| is_name(word)).collect();
        for name in &path[1..] {
            origins.entry(name.clone()).or_insert(modules.get(&path[0]).cloned());
        }
    }

    let mut edges = BTreeSet::new();
    for next in root_code.windows(3).filter(|next| !modules.contains(&next[0]) || next[1..] == [":", ":"]) {
        edges.extend(origins.get(&next[0]).cloned().flatten().map(|to| (ROOT.into(), to)));
    }
    for (path, code) in files {
        let depth = path.trim_end_matches("/mod.rs").split('/').count();
        for name in root_names(code.parse().unwrap(), depth) {
            let origin = origins.get(&name).cloned().unwrap_or(Some(ROOT.into()));
            edges.extend(origin.map(|to| (top_level(path), to)));
        }
    }
    edges
}

fn is_name(word: &str) -> bool {
    word != "crate" && word != "self" && word.starts_with(char::is_alphabetic)
}

/// The names that code takes from the crate root, which is `depth` times `super` away.
fn root_names(code: TokenStream, depth: usize) -> Vec<String> {
    let tokens: Vec<_> = code.into_iter().collect();
    let is = |index: usize, text: &str| match tokens.get(index) {
        Some(TokenTree::Group(_)) | None => false,
        Some(token) => token.to_string() == text,
    };
    let is_segment = |index: usize, name: &str| is(index, name) && is(index + 1, ":") && is(index + 2, ":");
    let mut names = Vec::new();
    for (index, token) in tokens.iter().enumerate() {
        let target = match token {
            TokenTree::Group(group) => {
                let is_module = index >= 2 && is(index - 2, "mod");
                names.extend(root_names(group.stream(), depth + usize::from(is_module)));
                continue;
            }
            _ if is_segment(index, "crate") => index + 3,
            _ if (0..depth).all(|step| is_segment(index + 3 * step, "super")) => index + 3 * depth,
            _ => continue,
        };
        let list: Vec<_> = match &tokens[target] {
            TokenTree::Group(group) => group.stream().into_iter().map(|token| token.to_string()).collect(),
            name => vec![name.to_string()],
        };
        names.extend(list.split(|word| word == ",").filter_map(|path| path.first().cloned()));
    }
    names
}

#[test]
fn finds_a_cycle_however_the_import_is_written() {
    let root = "mod a; mod b; pub use a::A; pub use other::Foreign; struct Shared; fn start() { a::run() }";
    let with = |path: &str, code: &str| {
        let sources = [("lib.rs", root), ("a.rs", "use crate::b::B;"), (path, code)];
        cyclic_imports(&sources.map(|(path, code)| (path.into(), code.into())))
    };
    for code in ["use crate::a;", "use crate::{Foreign, A};", "use super::a::A;", "fn f() { m!($crate::a::g()) }"] {
        assert_eq!(with("b/mod.rs", code), ["a -> b", "b -> a"], "{code}");
    }
    assert_eq!(with("b/c.rs", "use super::super::a;"), ["a -> b", "b -> a"]);
    assert_eq!(with("b.rs", "use crate::Shared;"), ["a -> b", "b -> crate", "crate -> a"]);
    for code in ["use crate::Foreign;", "mod tests { use super::a; }", "/// [`crate::a`]\npub(crate) struct B;"] {
        assert!(with("b.rs", code).is_empty(), "{code}");
    }
    assert!(with("b/c.rs", "use super::a;").is_empty());
}
