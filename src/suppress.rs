//! Suppression files: findings to leave out.

use std::cell::Cell;
use std::collections::HashSet;
use std::path::PathBuf;

use clsan_report::pattern::matches;
use clsan_report::{Finding, Kind, Location, Report};
use toml::de::DeTable;

use crate::error::Error;
use crate::input::{self, TextFile};
use crate::render::printable;

type Test = fn(&str, &Finding) -> bool;

const KEYS: [(&str, Test); 6] = [
    ("kind", |pattern, finding| matches(pattern, &finding.kind.to_string())),
    ("kernel", |pattern, finding| finding.kernel.iter().any(|kernel| matches(pattern, kernel))),
    ("file", |pattern, finding| finding.location.iter().any(|at| matches_path(pattern, &at.file))),
    ("function", |pattern, finding| {
        let names = finding.location.iter().chain(&finding.stack).filter_map(|at| at.function.as_deref());
        names.flat_map(|name| [name, name.split('(').next().unwrap_or(name)]).any(|name| matches(pattern, name))
    }),
    ("library", |pattern, finding| {
        // `libfoo.so` should go on matching `libfoo.so.2`.
        finding.libraries.iter().any(|name| matches(pattern, name) || matches(&format!("{pattern}.*"), name))
    }),
    ("source", |pattern, finding| finding.location.iter().filter_map(line).any(|line| matches(pattern, line))),
];

/// A pattern may leave out the folders in front, and a file's name may lack those that the working folder gives.
fn matches_path(pattern: &str, path: &str) -> bool {
    let whole = std::env::current_dir().unwrap_or_default().join(path).to_string_lossy().into_owned();
    let pattern = pattern.trim_start_matches("./");
    matches(pattern, &whole) || matches(&format!("*/{pattern}"), &whole)
}

fn line(at: &Location) -> Option<&str> {
    at.source.as_deref().map(str::trim).filter(|line| !line.is_empty())
}

struct Entry {
    /// Its file and line.
    place: String,
    conditions: Vec<(Test, String)>,
    used: Cell<bool>,
}

#[derive(Default)]
pub struct Suppressions {
    entries: Vec<Entry>,
    pub files: Vec<PathBuf>,
}

impl Suppressions {
    pub fn read(paths: &[PathBuf]) -> Result<Self, Error> {
        let (mut all, mut seen) = (Self { entries: Vec::new(), files: paths.into() }, HashSet::new());
        for path in paths.iter().filter(|path| seen.insert(path.canonicalize().unwrap_or(path.into()))) {
            all.add(&TextFile::read(path, input::SETTINGS_LIMIT)?)?;
        }
        Ok(all)
    }

    fn add(&mut self, file: &TextFile) -> Result<(), Error> {
        // Entries come in the file's order, so their lines are counted in one pass.
        let (mut counted, mut line) = (0, 1);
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
                self.entries.push(Entry {
                    place: format!("{}:{line}", file.path.display()),
                    conditions,
                    used: false.into(),
                });
            }
        }
        Ok(())
    }

    pub fn hide(&self, finding: &Finding) -> bool {
        let fits = |entry: &&Entry| entry.conditions.iter().all(|(test, pattern)| test(pattern, finding));
        self.entries.iter().filter(fits).inspect(|entry| entry.used.set(true)).count() > 0
    }

    pub fn note_on_unused(&self) -> Option<String> {
        const SHOWN: usize = 10;
        let unused: Vec<_> =
            self.entries.iter().filter(|entry| !entry.used.get()).map(|entry| entry.place.as_str()).collect();
        let more = if unused.len() > SHOWN { format!(" and {} more", unused.len() - SHOWN) } else { String::new() };
        let shown = unused[..unused.len().min(SHOWN)].join(", ");
        (!unused.is_empty()).then(|| format!("unused suppressions: {shown}{more}"))
    }
}

fn conditions(file: &TextFile, entry: &DeTable) -> Result<Vec<(Test, String)>, Error> {
    let mut conditions = Vec::new();
    for (key, value) in entry.iter().filter(|(key, _)| key.get_ref() != "reason") {
        let (name, wrong) = (key.get_ref(), |reason| file.error_at(key.span().start, reason));
        let Some((_, test)) = KEYS.iter().find(|(known, _)| known.eq_ignore_ascii_case(name)) else {
            let known = KEYS.map(|(known, _)| known).join(", ");
            return Err(wrong(format!("`{name}` is not a key of an entry; choose from {known} and reason")));
        };
        let pattern = value.get_ref().as_str().map(str::trim).filter(|pattern| !pattern.is_empty());
        let pattern = pattern.ok_or_else(|| wrong(format!("`{name}` takes some text in quotes")))?;
        let is_one_kind = name.eq_ignore_ascii_case("kind") && !pattern.contains('*');
        let pattern = if is_one_kind { pattern.parse::<Kind>().map_err(wrong)?.to_string() } else { pattern.into() };
        conditions.push((*test, pattern));
    }
    Ok(conditions)
}

/// An entry for each finding. It names the line by its text, which outlasts edits elsewhere in the file.
pub fn generate(report: &Report) -> String {
    let mut seen = HashSet::new();
    let entry = |finding: &Finding| {
        let at = finding.location.as_ref();
        let source = at.and_then(line);
        let file = at.filter(|at| at.line > 0 && !crate::collect::is_synthetic(&at.file));
        let library = at.filter(|at| at.line == 0).and_then(|at| Some(at.file.rsplit_once("+0x")?.0));
        // A line in a helper is reached from many kernels, of which the finding names only the first.
        let kernel = finding.kernel.as_deref().filter(|_| file.is_none() && source.is_none());
        let function = at.and_then(|at| at.function.as_deref()).filter(|_| source.is_none());
        let kind = finding.kind.to_string();
        let keys = [
            ("kind", Some(kind.as_str())),
            ("kernel", kernel),
            ("file", file.map(|at| at.file.as_str())),
            ("library", library),
            ("function", function),
            ("source", source),
        ];
        let lines: String =
            keys.iter().filter_map(|(key, text)| Some(format!("{key} = {}\n", quoted((*text)?)))).collect();
        let comment = printable(&finding.message).replace('\n', " ");
        seen.insert(lines.clone()).then(|| format!("# {comment}\n[[suppress]]\n{lines}"))
    };
    report.findings.iter().filter_map(entry).collect::<Vec<_>>().join("\n")
}

fn quoted(text: &str) -> String {
    let escape = |c: char| match c {
        '"' | '\\' => format!("\\{c}"),
        _ if c.is_control() => format!("\\u{:04X}", c as u32),
        _ => c.into(),
    };
    format!("\"{}\"", text.chars().map(escape).collect::<String>())
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;
    use crate::collect::samples;

    fn parse(text: &str) -> Result<Suppressions, Error> {
        let mut suppressions = Suppressions::default();
        suppressions.add(&TextFile::new("s.toml".as_ref(), text.as_bytes())).map(|()| suppressions)
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn a_generated_entry_hides_its_finding_and_no_other_kind(text in samples::TEXT, line in 0..3_u32) {
            let mut finding = samples::finding(&text, line, 1);
            finding.location.iter_mut().for_each(|at| (at.file, at.function) = (format!("a{text}.c"), Some(format!("f{text}g"))));
            finding.kernel = Some(format!("k{text}l"));
            finding.libraries = finding.location.iter().filter_map(|at| Some(at.file.rsplit_once("+0x")?.0.into())).collect();
            let suppressions = parse(&generate(&samples::report(finding.clone()))).unwrap();
            prop_assert!(suppressions.hide(&finding));
            finding.kind = Kind::Hang;
            prop_assert!(!suppressions.hide(&finding));
        }

        #[test]
        fn any_text_is_taken_or_blamed_on_a_line(text in r#"((\[\[suppress\]\]|kind|file| ?= ?|"leak"|"é|[\[\]{}.*1])\n?){0,12}"#) {
            if let Err(error) = parse(&text) {
                prop_assert!(matches!(error, Error::Line(_, line, _) if line <= text.lines().count() + 1));
            }
        }
    }
}
