//! Reads clang's diagnostics.

use clsan_diagnostic::{Location, SourceText};

use super::source::Files;
use crate::{BuildError, BuildStage};

/// Splits `file:line:column: severity: message`.
fn diagnostic<'a>(line: &'a str, severity: &str) -> Option<(Option<Location>, &'a str)> {
    let (prefix, message) = line.split_once(&format!("{severity}: "))?;
    let mut parts = prefix.strip_suffix("fatal ").unwrap_or(prefix).trim_end_matches([':', ' ']).rsplitn(3, ':');
    let mut location = || {
        let column = parts.next()?.parse().ok()?;
        let line = parts.next()?.parse().ok()?;
        Some(Location { file: parts.next()?.to_owned(), line, column, ..Location::default() })
    };
    Some((location(), message))
}

pub fn first_error(log: String, files: &mut Files) -> Box<BuildError> {
    let errors: Vec<_> = log.lines().filter_map(|line| diagnostic(line, "error")).collect();
    let Some((mut location, message)) = errors.iter().find(|error| error.0.is_some()).or(errors.first()).cloned()
    else {
        return BuildError::new(BuildStage::Toolchain, format!("clang stopped without a result. {}", log.trim()));
    };
    let text = location.as_mut().map(|location| {
        let lines = files.lines(&location.file);
        let text = SourceText::new(location.file.clone(), lines.join("\n"));
        location.source = lines.get((location.line as usize).wrapping_sub(1)).cloned();
        location.text = Some(text.id);
        text
    });
    Box::new(BuildError { stage: BuildStage::Compile, message: message.to_owned(), location, text, log })
}

/// The files that the errors and their notes point at.
pub fn files(log: &str) -> impl Iterator<Item = String> {
    log.lines().filter_map(|line| Some(diagnostic(line, "error").or_else(|| diagnostic(line, "note"))?.0?.file))
}

pub fn zero_divisions(log: &str) -> Vec<u32> {
    let warnings = log.lines().filter(|line| line.ends_with("[-Wdivision-by-zero]"));
    warnings.filter_map(|line| Some(diagnostic(line, "warning")?.0?.line)).collect()
}

#[test]
fn a_drive_letter_is_part_of_the_file() {
    let log = "In file included from <program>:1:\nC:\\my app\\k.h:12:5: fatal error: 'x.h' file not found\n";
    let error = first_error(log.into(), &mut Files::new(b"", &[]));
    let at = error.location.unwrap();
    assert_eq!((&*at.file, at.line, at.column, &*error.message), (r"C:\my app\k.h", 12, 5, "'x.h' file not found"));
}
