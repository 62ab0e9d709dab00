//! OpenCL's build options, turned into clang's.

use std::path::Path;
use std::vec;

use clsan_os::path::without_verbatim_prefix;
use clsan_profile::Profile;

/// Options that change what clang does with the source.
const PASSED_ON: &[&str] =
    &["-cl-single-precision-constant", "-cl-finite-math-only", "-cl-fast-relaxed-math", "-cl-uniform-work-group-size"];

/// Options that only permit a device to be less exact, or ask for what clsan always does.
const IGNORED: &[&str] = &[
    "-cl-denorms-are-zero",
    "-cl-fp32-correctly-rounded-divide-sqrt",
    "-cl-kernel-arg-info",
    "-cl-mad-enable",
    "-cl-no-signed-zeroes",
    "-cl-no-signed-zeros",
    "-cl-no-subgroup-ifp",
    "-cl-opt-disable",
    "-cl-strict-aliasing",
    "-cl-unsafe-math-optimizations",
    "-fno-signed-zeros",
    "-fno-strict-aliasing",
    "-g",
    "-g3",
    "-gline-tables-only",
    "-legacy",
    "-profiling",
];

/// The prefixes of vendors' tuning options.
const VENDOR_PREFIXES: &[&str] = &[
    "-cl-nv-",
    "-cl-intel-",
    "-cl-amd-",
    "-cl-arm-",
    "-cl-qcom-",
    "-cl-auto-vectorize-",
    "-cl-ext=",
    "-ze-",
    "-qcom-",
    "-nv-",
    "-fbin-",
    "-fno-bin-",
    "-fuse-native",
    "-ffast-math",
    "-ffp-contract",
    "-finline",
    "-fno-inline",
    "-fkernel-",
    "-fno-kernel-",
    "-gdwarf",
    "-funroll",
    "-fno-unroll",
    "-save-temps",
    "-O",
];

const STANDARDS: &[&str] = &["CL1.0", "CL1.1", "CL1.2", "CL2.0", "CL3.0", "CLC++", "CLC++1.0", "CLC++2021"];

#[derive(Debug, thiserror::Error)]
pub enum OptionError {
    #[error("the build option `{0}` needs a value")]
    NoValue(String),
    #[error("unknown build option `{0}`")]
    Unknown(String),
    #[error("unknown language version in `{0}`; the choices are {choices}", choices = STANDARDS.join(", "))]
    UnknownStandard(String),
    #[error("the compiler of `{device}` does not take the build option `{option}`")]
    NotOfVendor { option: String, device: String },
    #[error("a quote in the build options is never closed")]
    OpenQuote,
}

#[derive(Debug, PartialEq)]
pub struct Options {
    pub standard: &'static str,
    pub arguments: Vec<String>,
    /// `-w`: the log stays empty. clang still emits warnings, since they show the divisions by zero that it folded.
    pub quiet: bool,
    pub warnings_are_errors: bool,
}

impl Options {
    /// An imitated device takes OpenCL's options and its own vendor's. clsan's own takes those of every vendor.
    pub fn parse(text: &str, profile: Option<&Profile>) -> Result<Self, OptionError> {
        let mut options = Self { standard: "CL1.2", arguments: Vec::new(), quiet: false, warnings_are_errors: false };
        let mut words = split(text)?.into_iter();
        while let Some(word) = words.next() {
            let mut value = || words.next().ok_or_else(|| OptionError::NoValue(word.clone()));
            let of_vendor = profile.map(|profile| vendor_option(profile, &word)).transpose()?.flatten();
            match word.as_str() {
                // Joined, so that a value starting with `@` is not taken for a file of more options.
                "-D" | "-U" => options.arguments.push(format!("{word}{}", value()?)),
                word if word.starts_with("-I") => {
                    let start = if word == "-I" { value()? } else { word[2..].to_owned() };
                    // clang joins names to the directory with either slash, which Windows refuses after `\\?\`.
                    options.arguments.push(format!("-I{}", without_verbatim_prefix(&directory(start, &mut words))));
                }
                "-include" => options.arguments.push(format!("--include={}", value()?)),
                "-s" | "-mllvm" | "-cl-nv-arch" => drop(value()?),
                "-x" if value()? == "clc++" => options.standard = "CLC++",
                "-x" => return Err(OptionError::Unknown(word)),
                _ if of_vendor.is_some_and(|pattern| pattern.ends_with(" VALUE")) => drop(value()?),
                "-w" => options.quiet = true,
                "-Werror" => options.warnings_are_errors = true,
                word if ["-D", "-U"].iter().any(|start| word.starts_with(start))
                    || PASSED_ON.contains(&word)
                    || word.starts_with("-W") && !word.contains(',') =>
                {
                    options.arguments.push(word.to_owned());
                }
                word if IGNORED.contains(&word) || VENDOR_PREFIXES.iter().any(|start| word.starts_with(start)) => {}
                _ if of_vendor.is_some() => {}
                word => {
                    let name = word.strip_prefix("-cl-std=").ok_or_else(|| OptionError::Unknown(word.into()))?;
                    options.standard = STANDARDS
                        .iter()
                        .find(|known| known.eq_ignore_ascii_case(name))
                        .ok_or_else(|| OptionError::UnknownStandard(word.into()))?;
                }
            }
        }
        options.warnings_are_errors &= !options.quiet;
        if options.warnings_are_errors {
            options.arguments.insert(0, "-Werror".to_owned());
        }
        Ok(options)
    }

    pub fn is_cpp(&self) -> bool {
        self.standard.contains("++")
    }
}

/// The pattern by which the device's compiler takes an option that is not OpenCL's.
fn vendor_option<'a>(profile: &'a Profile, word: &str) -> Result<Option<&'a str>, OptionError> {
    let refusal = || OptionError::NotOfVendor { option: word.into(), device: profile.name().into() };
    if let Some(standard) = word.strip_prefix("-cl-std=") {
        // Drivers of OpenCL 2.0 take 3.0 too.
        let is_too_new = profile.version() < (2, 0) && !standard.to_uppercase().starts_with("CL1.");
        return if is_too_new { Err(refusal()) } else { Ok(None) };
    }
    let is_opencl = ["-D", "-U", "-I"].iter().any(|start| word.starts_with(start))
        || ["-w", "-Werror", "-g"].contains(&word)
        || PASSED_ON.contains(&word)
        // NVIDIA refuses the option for sub-groups, which it lacks.
        || IGNORED.contains(&word) && word.starts_with("-cl-") && word != "-cl-no-subgroup-ifp";
    let Some(patterns) = profile.traits.options.as_ref().filter(|_| !is_opencl) else { return Ok(None) };
    let matches = |pattern: &&String| match pattern.strip_suffix('*') {
        Some(start) => word.starts_with(start),
        None => pattern.trim_end_matches(" VALUE") == word,
    };
    patterns.iter().find(matches).map(|pattern| Some(pattern.as_str())).ok_or_else(refusal)
}

/// Completes a directory whose name has spaces but no quotes, from the words that follow.
fn directory(start: String, words: &mut vec::IntoIter<String>) -> String {
    let rest = words.as_slice();
    // A lone dash is no option, and is common in names such as `OneDrive - Company`.
    let most = rest.iter().take_while(|word| *word == "-" || !word.starts_with('-')).count();
    let mut joined = (1..=most).rev().map(|count| (count, format!("{start} {}", rest[..count].join(" "))));
    let Some((count, whole)) = joined.find(|(_, whole)| Path::new(whole).is_dir()) else { return start };
    words.nth(count - 1);
    whole
}

/// Splits at white space. Double quotes group and are dropped, and `\"` is a quote that stays. A backslash that ends
/// the directory of `-I`, as Windows' often do, escapes nothing.
fn split(text: &str) -> Result<Vec<String>, OptionError> {
    let mut words: Vec<String> = Vec::new();
    let mut word = String::new();
    let mut quoted = false;
    let mut characters = text.trim_start_matches('\u{feff}').chars();
    while let Some(character) = characters.next() {
        let rest = characters.as_str();
        let is_directory = word.starts_with("-I") || words.last().is_some_and(|last| last == "-I");
        let after_word = if quoted { rest.strip_prefix('"') } else { Some(rest) };
        let is_last = |after: &str| {
            after.is_empty()
                || after.starts_with(char::is_whitespace)
                    && (quoted || after.trim_start().starts_with('-') || after.trim().is_empty())
        };
        match character {
            '"' => quoted = !quoted,
            '\\' if is_directory && after_word.is_some_and(is_last) => word.push('\\'),
            '\\' if rest.starts_with(['"', ' ']) => word.extend(characters.next()),
            space if space.is_whitespace() && !quoted => {
                words.extend(Some(std::mem::take(&mut word)).filter(|word| !word.is_empty()))
            }
            other => word.push(other),
        }
    }
    if quoted {
        return Err(OptionError::OpenQuote);
    }
    words.push(word);
    words.retain(|word| !word.is_empty());
    Ok(words)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(text: &str) -> Result<Options, OptionError> {
        Options::parse(text, None)
    }

    #[test]
    fn quotes_group_and_escaped_quotes_stay() {
        let options = parse("-I \"my dir\"\r\n-D NAME=\\\"x\\\" -DT=\"unsigned int\"").unwrap();
        assert_eq!(options.arguments, ["-Imy dir", "-DNAME=\"x\"", "-DT=unsigned int"]);
    }

    #[test]
    fn windows_directories_keep_their_backslashes() {
        for (text, expected) in [
            (r#"-I "C:\my app\inc\" -DX"#, [r"-IC:\my app\inc\", "-DX"]),
            (r#"-DX -I"\\server\Zoë\""#, ["-DX", r"-I\\server\Zoë\"]),
            (r"-I  C:\inc\ -I.\ ", [r"-IC:\inc\", r"-I.\"]),
            (r"-I \\?\C:\inc -I my\ dir", [r"-IC:\inc", "-Imy dir"]),
        ] {
            assert_eq!(parse(text).unwrap().arguments, expected, "{text}");
        }
    }

    #[test]
    fn a_directory_that_exists_needs_no_quotes() {
        let scratch = tempfile::tempdir().unwrap();
        let directory = scratch.path().join("OneDrive - Zoë").join("my inc");
        let parsed = || parse(&format!("-I {} -DX", directory.display())).map(|options| options.arguments);
        assert!(parsed().is_err());
        std::fs::create_dir_all(&directory).unwrap();
        assert_eq!(parsed().unwrap(), [format!("-I{}", directory.display()), "-DX".into()]);
    }

    #[test]
    fn vendor_options_are_dropped() {
        let options = parse("-cl-nv-maxrregcount=32 -O3 -fno-kernel-vectorizer -cl-mad-enable -cl-std=cl3.0").unwrap();
        assert_eq!((options.standard, options.arguments.len()), ("CL3.0", 0));
    }

    #[test]
    fn errors_name_the_option() {
        for (text, named) in [("-o x", "`-o`"), ("-cl-std=CL9", "`-cl-std=CL9`"), ("-D", "`-D`"), ("-D\"A", "quote")] {
            assert!(parse(text).unwrap_err().to_string().contains(named), "{text}");
        }
    }
}
