//! Demangles the names of SYCL and OpenMP kernels, and shortens them to what their authors wrote.

/// The template arguments of a longer name are left out.
const MAX_NAME_LENGTH: usize = 60;

/// Whether a SYCL compiler made this kernel.
pub fn is_sycl(symbol: &str) -> bool {
    symbol.starts_with("_ZTS") || ["__sycl_kernel", "__acpp_", "hipsycl"].iter().any(|mark| symbol.contains(mark))
}

/// For the kernel of an OpenMP `target` region: the symbol of the function around it, and the line of its directive.
pub fn target_region(symbol: &str) -> Option<(&str, u32)> {
    // The file's device and inode come first. A number follows the line if that has several regions.
    let (function, line) = symbol.strip_prefix("__omp_offloading_")?.splitn(3, '_').nth(2)?.rsplit_once("_l")?;
    let mut numbers = line.split('_').map(|number| number.parse().ok());
    Some((function, numbers.next()??)).filter(|_| numbers.all(|number| number.is_some()))
}

pub fn readable(symbol: &str) -> String {
    match target_region(symbol) {
        Some((function, line)) => {
            let function = demangled(function).map_or(function.to_owned(), |name| of_type_or_function(&name));
            format!("{function}::{{target:{line}}}")
        }
        None => demangled(symbol).map_or(symbol.to_owned(), |name| of_type_or_function(without_wrappers(&name))),
    }
}

/// AdaptiveCpp's kernels are instances of one function, for a class of its own whose first argument is the user's type.
fn without_wrappers(name: &str) -> &str {
    const WRAPPERS: [&str; 3] =
        ["void __acpp_sscp_kernel<", "void __hipsycl_sscp_kernel<", "hipsycl::glue::__sscp_dispatch::"];
    let arguments = name.split_once('<').filter(|_| WRAPPERS.iter().any(|wrapper| name.starts_with(wrapper)));
    let Some((_, arguments)) = arguments else { return name };
    let first = split_outside_brackets(split_outside_brackets(arguments, ">")[0], ",")[0];
    without_wrappers(first.trim_end())
}

fn demangled(symbol: &str) -> Option<String> {
    let parsed = cpp_demangle::Symbol::new(Some(symbol).filter(|_| symbol.starts_with("_Z"))?).ok()?;
    let noise = ["typeinfo name for ", "(anonymous namespace)::", "_V1::", "__sycl_kernel_"];
    Some(noise.iter().fold(parsed.demangle().ok()?, |name, noise| name.replace(noise, "")))
}

/// DPC++ names a kernel after a type: the one that the user gave, or else that of the lambda.
fn of_type_or_function(name: &str) -> String {
    let scopes = split_outside_brackets(name, "::");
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
        ("__omp_offloading_fe00_9961f4__Z4main_l13", "main::{target:13}"),
        ("__omp_offloading_fe00_5ae__ZL9grid_loop_l7_2", "grid_loop::{target:7}"),
        ("__omp_offloading_803_1c__ZN5FieldIdE4fillEd_l120", "Field<double>::fill::{target:120}"),
        ("__omp_offloading_803_1c_solve__l9", "solve_::{target:9}"),
        ("__omp_offloading_803_1c_ramp_l18_ctor", "__omp_offloading_803_1c_ramp_l18_ctor"),
        (
            "_Z18__acpp_sscp_kernelIN7hipsycl4glue15__sscp_dispatch18basic_parallel_forIZ4mainEUlNS0_4sycl2idILi1EEEE_Li1EEEEvRKT_",
            "main::{lambda}",
        ),
        ("_Z18__acpp_sscp_kernelIN7hipsycl4glue15__sscp_dispatch11single_taskI4BlurIfLi3EEEEEvRKT_", "Blur<float, 3>"),
        (
            "_Z18__acpp_sscp_kernelIN7hipsycl4glue15__sscp_dispatch11single_taskIZ5solvevE3$_0EEEvRKT_",
            "solve::{lambda}",
        ),
        ("i", "i"),
        ("_Z9cut", "_Z9cut"),
    ] {
        assert_eq!(readable(symbol), name);
    }
}
