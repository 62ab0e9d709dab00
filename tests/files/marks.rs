//! The comments that say what a test expects.

use std::path::Path;

#[derive(Default)]
pub struct Marks {
    pub expected: Vec<Expected>,
    pub mentions: Vec<String>,
    pub clsan_flags: Vec<String>,
    /// Set for clsan by the test, not by a mark.
    pub variables: Vec<(&'static str, &'static str)>,
    pub compiler_flags: Vec<String>,
    pub has_fixed_form: bool,
}

pub struct Expected {
    /// Any one of these will do.
    pub kinds: Vec<String>,
    pub line: u32,
    pub source: String,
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
                        "expect" => {
                            marks.expected.push(Expected { kinds: words().collect(), line, source: source.into() })
                        }
                        "expect next" => {
                            let source = text_of_file.lines().nth(line as usize).unwrap_or_default().into();
                            marks.expected.push(Expected { kinds: words().collect(), line: line + 1, source })
                        }
                        "mention" => marks.mentions.push(text.into()),
                        "clsan" => marks.clsan_flags.extend(words()),
                        "cc" => marks.compiler_flags.extend(words()),
                        _ => {}
                    }
                }
            }
        }
        marks
    }
}
