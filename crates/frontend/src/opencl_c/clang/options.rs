//! OpenCL's build options, turned into clang's.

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
    pub fn parse(text: &str) -> Result<Self, OptionError> {
        let mut options = Self { standard: "CL1.2", arguments: Vec::new(), quiet: false, warnings_are_errors: false };
        let mut words = split(text)?.into_iter();
        while let Some(word) = words.next() {
            let mut value = || words.next().ok_or_else(|| OptionError::NoValue(word.clone()));
            match word.as_str() {
                // Joined, so that a value starting with `@` is not taken for a file of more options.
                "-D" | "-I" | "-U" => options.arguments.push(format!("{word}{}", value()?)),
                "-include" => options.arguments.push(format!("--include={}", value()?)),
                "-s" | "-mllvm" => drop(value()?),
                "-x" if value()? == "clc++" => options.standard = "CLC++",
                "-w" => options.quiet = true,
                "-Werror" => options.warnings_are_errors = true,
                word if ["-D", "-I", "-U"].iter().any(|start| word.starts_with(start))
                    || PASSED_ON.contains(&word)
                    || word.starts_with("-W") && !word.contains(',') =>
                {
                    options.arguments.push(word.to_owned());
                }
                word if IGNORED.contains(&word) || VENDOR_PREFIXES.iter().any(|start| word.starts_with(start)) => {}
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

/// Splits at white space. Double quotes group and are dropped, and `\"` is a quote that stays.
fn split(text: &str) -> Result<Vec<String>, OptionError> {
    let mut words = Vec::new();
    let mut word = String::new();
    let mut quoted = false;
    let mut characters = text.trim_start_matches('\u{feff}').chars().peekable();
    while let Some(character) = characters.next() {
        match character {
            '"' => quoted = !quoted,
            '\\' => word.push(characters.next_if(|&next| next == '"' || next == ' ').unwrap_or('\\')),
            space if space.is_whitespace() && !quoted => words.push(std::mem::take(&mut word)),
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

    #[test]
    fn quotes_group_and_escaped_quotes_stay() {
        let options = Options::parse("-I \"my dir\"\r\n-D NAME=\\\"x\\\" -DT=\"unsigned int\"").unwrap();
        assert_eq!(options.arguments, ["-Imy dir", "-DNAME=\"x\"", "-DT=unsigned int"]);
    }

    #[test]
    fn vendor_options_are_dropped() {
        let options =
            Options::parse("-cl-nv-maxrregcount=32 -O3 -fno-kernel-vectorizer -cl-mad-enable -cl-std=cl3.0").unwrap();
        assert_eq!((options.standard, options.arguments.len()), ("CL3.0", 0));
    }

    #[test]
    fn errors_name_the_option() {
        for (text, named) in [("-o x", "`-o`"), ("-cl-std=CL9", "`-cl-std=CL9`"), ("-D", "`-D`"), ("-D\"A", "quote")] {
            assert!(Options::parse(text).unwrap_err().to_string().contains(named), "{text}");
        }
    }
}
