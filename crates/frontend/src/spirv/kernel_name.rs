//! Demangles the names of SYCL kernels, and shortens them to what their authors wrote.

/// The template arguments of a longer name are left out.
const MAX_NAME_LENGTH: usize = 60;

/// Whether a SYCL compiler made this kernel.
pub fn is_sycl(symbol: &str) -> bool {
    symbol.starts_with("_ZTS") || ["__sycl_kernel", "__acpp_", "hipsycl"].iter().any(|mark| symbol.contains(mark))
}

/// DPC++ names a kernel after a type: the one that the user gave, or else that of the lambda.
pub fn readable(symbol: &str) -> String {
    let parsed =
        Some(symbol).filter(|_| symbol.starts_with("_Z")).and_then(|name| cpp_demangle::Symbol::new(name).ok());
    let Some(name) = parsed.and_then(|parsed| parsed.demangle().ok()) else { return symbol.to_owned() };
    let noise = ["typeinfo name for ", "(anonymous namespace)::", "_V1::", "__sycl_kernel_"];
    let name = noise.iter().fold(name, |name, noise| name.replace(noise, ""));
    let scopes = split_outside_brackets(&name, "::");
    let is_lambda = |scope: &&str| scope.starts_with(['{', '$']);
    let is_code = |scope: &&str| is_lambda(scope) || split_outside_brackets(scope, "(").len() > 1;
    let local = &scopes[scopes.iter().rposition(is_code).map_or(0, |last| last + 1)..];
    let Some(first) = scopes.iter().position(is_code).filter(|_| local.is_empty()) else { return shortened(local) };
    let path = scopes[..first + usize::from(!is_lambda(&scopes[first]))].join("::");
    // A template function's name starts with its return type.
    let path = split_outside_brackets(split_outside_brackets(&path, "(")[0], " ").pop().unwrap_or_default();
    let path = shortened(&split_outside_brackets(path, "::"));
    if scopes.last().is_some_and(is_lambda) { format!("{path}::{{lambda}}") } else { path }
}

fn shortened(scopes: &[&str]) -> String {
    let whole = scopes.join("::");
    if whole.len() <= MAX_NAME_LENGTH {
        return whole;
    }
    let short = |scope: &&str| scope.split_once('<').map_or(scope.to_string(), |(name, _)| format!("{name}<…>"));
    scopes.iter().map(short).collect::<Vec<_>>().join("::")
}

fn split_outside_brackets<'a>(text: &'a str, separator: &str) -> Vec<&'a str> {
    let mut parts = Vec::new();
    let mut start = 0;
    let mut depth = 0usize;
    for (at, character) in text.char_indices() {
        if depth == 0 && at >= start && text[at..].starts_with(separator) {
            parts.push(&text[start..at]);
            start = at + separator.len();
        }
        match character {
            '(' | '<' | '{' | '[' => depth += 1,
            ')' | '>' | '}' | ']' => depth = depth.saturating_sub(1),
            _ => {}
        }
    }
    parts.push(&text[start..]);
    parts
}

#[test]
fn kernels_get_the_names_that_their_authors_know() {
    for (symbol, name) in [
        ("_ZTS6Square", "Square"),
        ("_ZTSN7filters4BlurIfLi3EEE", "filters::Blur<float, 3>"),
        ("_ZTSZZ4mainENKUlRN4sycl3_V17handlerEE_clES2_E9VectorAdd", "VectorAdd"),
        ("_ZTSZ4mainEUlN4sycl3_V12idILi1EEEE_", "main::{lambda}"),
        ("_ZTSZZ6imagesRN4sycl3_V15queueEENKUlRNS0_7handlerEE_clES4_EUlNS0_2idILi2EEEE_", "images::{lambda}"),
        ("_ZTSZN4sycl3_V17handler4fillI4NodeEEvPvRKT_mEUlNS0_2idILi1EEEE_", "sycl::handler::fill<Node>::{lambda}"),
        ("_ZTSZZ4mainENKUlRN4sycl3_V17handlerEE_clES2_EUlNS0_7nd_itemILi1EEEE_", "main::{lambda}"),
        ("_Z19__sycl_kernel_scalePf", "scale"),
        ("i", "i"),
        ("_Z9cut", "_Z9cut"),
    ] {
        assert_eq!(readable(symbol), name);
    }
}
