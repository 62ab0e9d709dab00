//! Suppression files. An entry suppresses the findings that match all of its conditions.

use std::cell::Cell;
use std::collections::HashSet;
use std::path::PathBuf;
use std::sync::LazyLock;

use clsan_diagnostic::{Finding, Kind, Location};
use clsan_ipc::pattern::{matches, misspelt};
use clsan_os::files::input::is_blank;
use clsan_os::library::is_windows_module;
use clsan_os::path;
use toml::de::DeTable;

use crate::error::Error;
use crate::input::TextFile;
use crate::symbolize::sources::working_directory;

/// Whether a finding matches a pattern, when it is taken to be at a place.
type Matcher = fn(&str, &Finding, Option<&Location>) -> bool;

const KEYS: [(&str, Matcher); 7] = [
    ("kind", |pattern, finding, _| matches(pattern, &finding.kind.to_string())),
    ("kernel", |pattern, finding, _| finding.kernel.iter().any(|kernel| matches(pattern, kernel))),
    ("file", |pattern, _, at| at.is_some_and(|at| matches_path(pattern, &at.file))),
    ("function", matches_function),
    ("library", matches_library),
    ("source", matches_source),
    ("message", |pattern, finding, _| {
        matches(&pattern.replace(is_blank, " "), &finding.message.trim().replace(is_blank, " "))
    }),
];

/// Matches the absolute path, of which the pattern may omit leading directories.
fn matches_path(pattern: &str, file: &str) -> bool {
    static WORKING_DIRECTORY: LazyLock<String> =
        LazyLock::new(|| working_directory().to_string_lossy().trim_end_matches(['/', '\\']).into());
    let whole = if path::is_absolute(file) { file.into() } else { format!("{}/{file}", *WORKING_DIRECTORY) };
    let matches_end = |pattern: &str, whole: &str| {
        let pattern = pattern.trim_start_matches("./");
        // A trailing slash names a directory.
        let rest = if pattern.ends_with('/') { "*" } else { "" };
        matches(&format!("{pattern}{rest}"), whole) || matches(&format!("*/{pattern}{rest}"), whole)
    };
    // No name on Windows holds a star, so `vendor\*` has a separator there, and not an escape.
    let is_windows = path::is_windows_absolute(&whole) || pattern.contains('\\');
    matches_end(pattern, &whole) || is_windows && matches_end(&path::fold(pattern), &path::fold(&whole))
}

/// A C++ name may be given without its parameters.
fn matches_function(pattern: &str, finding: &Finding, at: Option<&Location>) -> bool {
    let names = at.into_iter().chain(&finding.stack).filter_map(|at| at.function.as_deref());
    names.flat_map(|name| [name, name.split('(').next().unwrap_or(name)]).any(|name| matches(pattern, name))
}

/// Ignores the library's directory, and a version number at the end of its name.
fn matches_library(pattern: &str, finding: &Finding, _: Option<&Location>) -> bool {
    let is_named = |pattern: &str, name: &str| matches(pattern, name) || matches(&format!("{pattern}.*"), name);
    let is_windows = |name| is_windows_module(pattern) || is_windows_module(name);
    finding.libraries.iter().any(|name| {
        is_named(pattern.rsplit('/').next().unwrap_or(pattern), name)
            || is_windows(name) && is_named(&as_on_any_system(pattern), &as_on_any_system(name))
    })
}

/// Gives `app.exe` and `app` one name, and likewise `FFT.dll`, `libfft.dll` and `libfft.so.3`.
fn as_on_any_system(module: &str) -> String {
    let name = path::fold(path::file_name(module));
    let library = name.strip_suffix(".dll").or(name.strip_suffix(".so")).or_else(|| Some(name.split_once(".so.")?.0));
    match library {
        Some(library) => format!("{}.dll", library.strip_prefix("lib").unwrap_or(library)),
        None => name.strip_suffix(".exe").unwrap_or(&name).into(),
    }
}

/// Ignores white space, so that an entry survives reformatting. An exact copy of the line always matches.
fn matches_source(pattern: &str, _: &Finding, at: Option<&Location>) -> bool {
    let pattern = pattern.replace(is_blank, "");
    let line = at.and_then(source_line).unwrap_or_default().replace(is_blank, "");
    !line.is_empty() && (pattern == line || matches(&pattern, &line))
}

pub fn source_line(at: &Location) -> Option<&str> {
    at.source.as_deref().map(str::trim).filter(|line| !line.is_empty())
}

struct Entry {
    /// Its file and line.
    place: String,
    conditions: Vec<(Matcher, String)>,
    used: Cell<bool>,
}

#[derive(Default)]
pub struct Suppressions {
    entries: Vec<Entry>,
}

impl Suppressions {
    pub fn read(paths: &[PathBuf]) -> Result<Self, Error> {
        let mut all = Self::default();
        let mut seen = HashSet::new();
        for path in paths.iter().filter(|path| seen.insert(dunce::canonicalize(path).unwrap_or(path.into()))) {
            all.add(&TextFile::read_toml(path)?)?;
        }
        Ok(all)
    }

    #[cfg(test)]
    pub fn parse(text: &str) -> Result<Self, Error> {
        let mut suppressions = Self::default();
        suppressions.add(&TextFile::new("s.toml".as_ref(), text.as_bytes())).map(|()| suppressions)
    }

    fn add(&mut self, file: &TextFile) -> Result<(), Error> {
        // Entries come in the file's order, so their lines are counted in one pass.
        let mut counted = 0;
        let mut line = 1;
        for (key, value) in &file.toml()? {
            let misplaced = || file.error_at(key.span().start, "each entry starts with the line `[[suppress]]`");
            for entry in value.get_ref().as_array().filter(|_| key.get_ref() == "suppress").ok_or_else(misplaced)? {
                let conditions = conditions(file, entry.get_ref().as_table().ok_or_else(misplaced)?)?;
                let start = entry.span().start;
                if conditions.is_empty() {
                    return Err(file.error_at(start, "this entry has no condition, and would hide every finding"));
                }
                line += file.text.get(counted..start).unwrap_or_default().matches('\n').count();
                counted = start;
                let place = format!("{}:{line}", file.path.display());
                self.entries.push(Entry { place, conditions, used: false.into() });
            }
        }
        Ok(())
    }

    /// Marks every matching entry as used, and not only the first.
    pub fn suppresses(&self, finding: &Finding) -> bool {
        let matches = |entry: &&Entry| {
            let mut places = [finding.location.as_ref()].into_iter().chain(finding.aliases.iter().map(Some));
            places.any(|at| entry.conditions.iter().all(|(matcher, pattern)| matcher(pattern, finding, at)))
        };
        self.entries.iter().filter(matches).inspect(|entry| entry.used.set(true)).count() > 0
    }

    /// The file and line of each entry that has hidden nothing.
    pub fn unused(&self) -> Vec<String> {
        self.entries.iter().filter(|entry| !entry.used.get()).map(|entry| entry.place.clone()).collect()
    }
}

pub fn note_on_unused(places: &[String]) -> Option<String> {
    const SHOWN: usize = 10;
    let (shown, rest) = places.split_at(places.len().min(SHOWN));
    let more = if rest.is_empty() { String::new() } else { format!(" and {} more", rest.len()) };
    (!places.is_empty()).then(|| format!("unused suppressions: {}{more}", shown.join(", ")))
}

fn conditions(file: &TextFile, entry: &DeTable) -> Result<Vec<(Matcher, String)>, Error> {
    let mut conditions = Vec::new();
    for (key, value) in entry.iter().filter(|(key, _)| !key.get_ref().eq_ignore_ascii_case("reason")) {
        let name = key.get_ref();
        let wrong = |reason| file.error_at(key.span().start, reason);
        let Some((_, matcher)) = KEYS.iter().find(|(known, _)| known.eq_ignore_ascii_case(name)) else {
            let known = KEYS.map(|(known, _)| known);
            let hint = match misspelt(name, known) {
                Some(meant) => format!("did you mean `{meant}`?"),
                None => format!("choose from {} and reason", known.join(", ")),
            };
            return Err(wrong(format!("`{name}` is not a key of an entry; {hint}")));
        };
        if ["file", "library"].iter().any(|key| key.eq_ignore_ascii_case(name)) {
            file.check_path(value)?;
        }
        let pattern = value.get_ref().as_str().map(str::trim).filter(|pattern| !pattern.is_empty());
        let pattern = pattern.ok_or_else(|| wrong(format!("`{name}` takes some text in quotes")))?;
        let is_one_kind = name.eq_ignore_ascii_case("kind") && !pattern.contains('*');
        let pattern = if is_one_kind {
            pattern.parse::<Kind>().map_err(|error| wrong(error.to_string()))?.to_string()
        } else {
            pattern.into()
        };
        conditions.push((*matcher, pattern));
    }
    Ok(conditions)
}

#[cfg(test)]
mod tests {
    use proptest::test_runner::{Config, RngSeed};

    use super::*;

    fn suppresses(entry: &str, file: &str) -> bool {
        let finding = Finding { libraries: vec![file.into()], ..crate::samples::finding(file, 1, 1) };
        Suppressions::parse(&format!("[[suppress]]\n{entry}")).unwrap().suppresses(&finding)
    }

    #[test]
    fn a_file_matches_in_the_notation_of_either_system() {
        for (pattern, file, expected) in [
            ("vendor/fft.cl", r"C:\Zoë\Vendor\FFT.cl", true),
            (r"c:\zoË\*.cl", r"\\?\C:\Zoë\Vendor\FFT.cl", true),
            (r"\\server\share\", r"\\?\UNC\server\share\fft.cl", true),
            (r".\Vendor\", "vendor/fft.cl", true),
            (r"vendor\*.cl", "/a/vendor/fft.cl", true),
            (r"vendor\*.cl", r"C:\myvendor\fft.cl", false),
            (r"D:\vendor\", r"C:\vendor\fft.cl", false),
            ("vendor/FFT.cl", "/a/vendor/fft.cl", false),
        ] {
            assert_eq!(suppresses(&format!("file = '{pattern}'"), file), expected, "{pattern} {file}");
        }
    }

    #[test]
    fn a_library_matches_by_its_name_on_either_system() {
        for (pattern, name, expected) in [
            ("libfft.so", "FFT.dll", true),
            (r"C:\bin\Fft.DLL", "libfft.so.3", true),
            ("app.exe", "app", true),
            ("app", "App.EXE", true),
            ("fft*", "FFT64.dll", true),
            ("libfft.so", "fft.exe", false),
            ("libfft.so", "libFFT.so", false),
            ("fft.dll", "fftw.dll", false),
        ] {
            assert_eq!(suppresses(&format!("library = '{pattern}'"), name), expected, "{pattern} {name}");
        }
    }

    #[test]
    fn a_backslash_between_double_quotes_is_explained() {
        for path in [r"C:\Users\k.cl", r"kernels\test.cl", r"vendor\"] {
            let error = Suppressions::parse(&format!("[[suppress]]\nfile = \"{path}\"\n")).err().unwrap().to_string();
            assert!(error.starts_with("s.toml:2: ") && error.contains("a backslash starts an escape"), "{error}");
        }
        assert!(suppresses(r#"file = "kernels\\test.cl""#, "kernels/test.cl"));
    }

    proptest::proptest! {
        #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), ..Config::default() })]

        #[test]
        fn any_text_parses_or_gives_an_error_with_a_line(text in r#"((\[\[suppress\]\]|kind|file| ?= ?|"leak"|"é|[\[\]{}.*1])\n?){0,12}"#) {
            if let Err(error) = Suppressions::parse(&text) {
                assert!(matches!(error, Error::Line(_, line, _) if line <= text.lines().count() + 1));
            }
        }
    }
}
