//! Test directives: the comments that say how a test runs and what it expects. `docs/testing.md` lists them.

use std::ffi::OsString;
use std::path::Path;

#[derive(Default)]
pub struct Directives {
    pub expected: Vec<Expectation>,
    pub mentions: Vec<String>,
    pub clsan_flags: Vec<String>,
    /// Environment variables for clsan.
    pub variables: Vec<(String, OsString)>,
    /// The tiers that a SYCL program also runs in, one after another.
    pub tiers: Vec<String>,
    pub arguments: Vec<String>,
    /// Optional parts of `scripts/cross windows`.
    pub needs: Vec<String>,
    pub compilers: Vec<String>,
    /// The program or DLL that a file other than `main` becomes.
    pub output: Option<String>,
    pub compiler_flags: Vec<String>,
    pub has_fixed_variant: bool,
    /// The text of a suppression file.
    pub suppressions: String,
    /// The speculative tier deoptimises on this kernel, even when the kernel is correct.
    pub deoptimises: bool,
    /// PoCL takes a second for each kernel, so only a sample runs on it by default. The rest run with `--ignored`.
    pub is_in_device_sample: bool,
    pub never_on_device: bool,
}

/// An `expect` directive: a finding must point at this line.
pub struct Expectation {
    /// The finding may have any one of these kinds.
    pub kinds: Vec<String>,
    pub line: u32,
    pub source: String,
    /// Set by a mode that does not always check for the kind.
    pub is_optional: bool,
}

/// The `name: value` comments on a line.
pub fn comments(line: &str) -> impl Iterator<Item = (&str, &str)> {
    let parts = line.split("// ").skip(1).chain(line.split("# ").skip(1));
    parts.filter_map(|part| part.split_once(": ")).map(|(name, value)| (name, value.trim()))
}

impl Directives {
    pub fn read(files: impl IntoIterator<Item = impl AsRef<Path>>) -> Self {
        let mut directives = Self::default();
        for file in files {
            directives.add(&String::from_utf8_lossy(&std::fs::read(file).unwrap()));
        }
        directives
    }

    fn add(&mut self, text: &str) {
        self.has_fixed_variant |= text.contains("FIXED");
        let lines: Vec<_> = text.trim_start_matches('\u{feff}').lines().collect();
        for (index, line) in lines.iter().enumerate() {
            for (name, value) in comments(line) {
                let words = || value.split([' ', '|']).filter(|word| !word.is_empty()).map(String::from);
                let expect_at = |index: usize| {
                    let source = lines[index].into();
                    Expectation { kinds: words().collect(), line: index as u32 + 1, source, is_optional: false }
                };
                match name {
                    "expect" => self.expected.push(expect_at(index)),
                    "expect next" => self.expected.push(expect_at(index + 1)),
                    "mention" => self.mentions.push(value.into()),
                    "clsan" => self.clsan_flags.extend(words()),
                    "suppress" => self.suppressions += &format!("[[suppress]]\n{}\n", value.replace("; ", "\n")),
                    "deoptimises" => self.deoptimises = true,
                    "device" if value == "sample" => self.is_in_device_sample = true,
                    "device" if value.starts_with("never") => self.never_on_device = true,
                    "cc" => self.compiler_flags.extend(words()),
                    "compiler" => self.compilers.extend(words()),
                    "output" => self.output = Some(value.into()),
                    "arguments" => self.arguments.extend(words()),
                    "tiers" => self.tiers.extend(words()),
                    "needs" => self.needs.extend(words()),
                    "environment" => {
                        let (name, value) = value.split_once('=').expect("`environment:` takes NAME=VALUE");
                        self.variables.push((name.into(), value.into()));
                    }
                    _ => {}
                }
            }
        }
    }
}
