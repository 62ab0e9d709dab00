//! Paths as text, in the notation of any system: a report or a capture may have been made on another one.

use std::borrow::Cow;
use std::path::{Component, Path, PathBuf};

const SEPARATORS: [char; 2] = ['/', '\\'];

pub fn file_name(path: &str) -> &str {
    path.rsplit(SEPARATORS).next().unwrap_or(path)
}

/// The rest of a path that starts with a drive, such as `C:`.
pub fn strip_drive(path: &str) -> Option<&str> {
    path.strip_prefix(|letter: char| letter.is_ascii_alphabetic())?.strip_prefix(':')
}

/// Whether a path starts with `\\server`. Windows logs in to that server as soon as anything asks about the file.
pub fn is_unc(path: &str) -> bool {
    without_verbatim_prefix(path).strip_prefix(SEPARATORS).is_some_and(|rest| rest.starts_with(SEPARATORS))
}

/// Whether a path starts at a drive's root or at a server.
pub fn is_windows_absolute(path: &str) -> bool {
    path.starts_with(r"\\") || strip_drive(path).is_some_and(|rest| rest.starts_with(SEPARATORS))
}

/// Whether a path is absolute on some system.
pub fn is_absolute(path: &str) -> bool {
    path.starts_with(SEPARATORS) || is_windows_absolute(path)
}

/// Turns `\\?\C:\a` into `C:\a`, and `\\?\UNC\server\a` into `\\server\a`.
pub fn without_verbatim_prefix(path: &str) -> Cow<'_, str> {
    match path.strip_prefix(r"\\?\").map(|rest| (rest, rest.split_at_checked(4))) {
        Some((_, Some((start, share)))) if start.eq_ignore_ascii_case(r"UNC\") => format!(r"\\{share}").into(),
        Some((rest, _)) if strip_drive(rest).is_some() => rest.into(),
        _ => path.into(),
    }
}

/// A path in lower case with forward slashes, and without the prefix `\\?\`: the form in which Windows' paths compare.
pub fn fold(path: &str) -> String {
    without_verbatim_prefix(path).to_lowercase().replace('\\', "/")
}

/// The way from a directory down to a path, with forward slashes, which every system reads.
pub fn below(directory: &str, path: &str) -> Option<String> {
    let is_windows = is_windows_absolute(directory);
    let separators = if is_windows { &SEPARATORS[..] } else { &SEPARATORS[..1] };
    let [directory, path] = [directory, path].map(without_verbatim_prefix);
    let mut parts = path.split(separators);
    let is_next = |wanted: &str| {
        parts.next().is_some_and(|part| part == wanted || is_windows && part.to_lowercase() == wanted.to_lowercase())
    };
    let is_inside = directory.trim_end_matches(separators).split(separators).all(is_next);
    is_inside.then(|| parts.collect::<Vec<_>>().join("/"))
}

/// Splits the path of an installed Python package's file into the directory of all packages, and the rest.
pub fn split_package(path: &str) -> Option<(&str, &str)> {
    let start =
        ["site-packages", "dist-packages"].iter().filter_map(|name| Some(path.rfind(name)? + name.len())).max()?;
    let (packages, rest) = path.split_at(start);
    Some((packages, rest.strip_prefix(SEPARATORS)?))
}

/// One spelling for the paths to a file. Links stay as the user wrote them, where that is possible.
pub fn normalise(path: &Path) -> PathBuf {
    let climbs = path.components().any(|part| part == Component::ParentDir);
    // On Windows, only the file system knows the true letter case, and what a short name such as `RUNNER~1` stands for.
    let asks_file_system = climbs || cfg!(windows) && !is_unc(&path.to_string_lossy());
    asks_file_system.then(|| dunce::canonicalize(path).ok()).flatten().unwrap_or_else(|| path.components().collect())
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    #[test]
    fn only_windows_ignores_letter_case_and_the_sort_of_slash() {
        for (directory, path, expected) in [
            (r"C:\Zoë\my app", r"c:/ZOË\My App\Src\K.cl", Some("Src/K.cl")),
            (r"\\?\C:\", r"C:\k.cl", Some("k.cl")),
            (r"\\server\share\", r"\\?\UNC\SERVER\share\a\k.cl", Some("a/k.cl")),
            (r"C:\app", r"C:\apple\k.cl", None),
            (r"C:\app", r"D:\app\k.cl", None),
            ("/", "/a/k.cl", Some("a/k.cl")),
            ("/app", r"/app/a\k.cl", Some(r"a\k.cl")),
            ("/app", "/App/k.cl", None),
            ("/app", "app/k.cl", None),
        ] {
            assert_eq!(below(directory, path).as_deref(), expected, "{directory} {path}");
        }
    }

    #[test]
    fn a_server_is_seen_in_every_notation() {
        assert!([r"\\a\b", "//a/b", r"\\?\UNC\a\b"].into_iter().all(is_unc));
        assert!(![r"\\?\C:\a", r"C:\a", "/a"].into_iter().any(is_unc));
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn what_was_joined_comes_apart(directory in r"(C:|\\\\\?\\C:|\\\\s)(\\[aÉ ]{1,3}){1,3}", rest in r"[bÖ ]{1,3}(\\[bÖ ]){0,2}") {
            let path = format!(r"{}\{rest}", directory.to_lowercase());
            prop_assert_eq!(below(&directory, &path), Some(rest.replace('\\', "/")));
        }
    }
}
