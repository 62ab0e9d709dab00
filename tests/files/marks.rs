//! The comments that say what a test expects.

use std::path::Path;

#[derive(Default)]
pub struct Marks {
    pub expected: Vec<Expected>,
    pub mentions: Vec<String>,
    pub clsan_flags: Vec<String>,
    /// Set for clsan by the test, not by a mark.
    pub variables: Vec<(&'static str, std::ffi::OsString)>,
    pub compiler_flags: Vec<String>,
    pub has_fixed_form: bool,
    /// A suppression file.
    pub suppressions: String,
    /// Fast code gives up on this kernel though it is correct.
    pub leaves_speculative_code: bool,
}

pub struct Expected {
    /// Any one of these will do.
    pub kinds: Vec<String>,
    pub line: u32,
    pub source: String,
    /// Set by a test that runs where the kind is not always checked.
    pub is_optional: bool,
}

/// The `word: text` comments on a line.
pub fn comments(line: &str) -> impl Iterator<Item = (&str, &str)> {
    let parts = line.split("// ").skip(1).chain(line.split("# ").skip(1));
    parts.filter_map(|part| part.split_once(": ")).map(|(word, text)| (word, text.trim()))
}

impl Marks {
    pub fn read(files: impl IntoIterator<Item = impl AsRef<Path>>) -> Self {
        let mut marks = Self::default();
        for file in files {
            let text_of_file = String::from_utf8_lossy(&std::fs::read(file).unwrap()).into_owned();
            marks.has_fixed_form |= text_of_file.contains("FIXED");
            for (source, line) in text_of_file.trim_start_matches('\u{feff}').lines().zip(1..) {
                for (word, text) in comments(source) {
                    let words = || text.split([' ', '|']).filter(|word| !word.is_empty()).map(String::from);
                    match word {
                        "expect" => marks.expected.push(Expected {
                            kinds: words().collect(),
                            line,
                            source: source.into(),
                            is_optional: false,
                        }),
                        "expect next" => {
                            let source = text_of_file.lines().nth(line as usize).unwrap_or_default().into();
                            marks.expected.push(Expected {
                                kinds: words().collect(),
                                line: line + 1,
                                source,
                                is_optional: false,
                            })
                        }
                        "mention" => marks.mentions.push(text.into()),
                        "clsan" => marks.clsan_flags.extend(words()),
                        "suppress" => marks.suppressions += &format!("[[suppress]]\n{}\n", text.replace("; ", "\n")),
                        "leaves speculative code" => marks.leaves_speculative_code = true,
                        "cc" => marks.compiler_flags.extend(words()),
                        _ => {}
                    }
                }
            }
        }
        marks
    }
}
