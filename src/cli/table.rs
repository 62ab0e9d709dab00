//! The options. Each is a flag, a key of `clsan.toml`, and an environment variable.

#[derive(Clone, Copy)]
pub struct OptionSpec {
    pub name: &'static str,
    pub kind: ValueKind,
    pub help: &'static str,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum ValueKind {
    /// No value, or `=0` to turn it off.
    Switch,
    /// One value, with its placeholder in the help.
    Value(&'static str),
    /// Any text, even one that starts with a dash.
    Text,
    /// Words joined by commas, which a configuration file may give as an array.
    List,
    /// A path. In a configuration file it is relative to that file.
    File,
    /// Likewise, but repeated values accumulate.
    Files,
    /// A directory's path, which is likewise relative.
    Directory,
}
use ValueKind::*;

pub const fn opt(name: &'static str, kind: ValueKind, help: &'static str) -> OptionSpec {
    OptionSpec { name, kind, help }
}

pub const CONFIG: OptionSpec = opt("config", File, "Read options from this file [default: the nearest clsan.toml]");
pub const STRICT: OptionSpec =
    opt("strict", Switch, "Count warnings as errors, and report what breaks a rule that devices tend to forgive");

pub const IMITATE: &str = "imitate";

pub const CHECKING: [OptionSpec; 16] = [
    opt(
        "checks",
        List,
        "Groups to run: memory, races, uninit, arithmetic, host, all, none, or floats, which is not in all [default: all]",
    ),
    opt("kernels", List, "Check only these kernels; * stands for any text, and ! leaves a name out"),
    STRICT,
    opt("halt-on-error", Switch, "Stop the program at the first error finding"),
    opt("wait-for-debugger", Switch, "Wait at the first OpenCL call for a debugger, which then stops at each error"),
    opt("portability", Switch, "Warn of what exceeds the least that mainstream GPUs offer"),
    opt("kernel-timeout", Value("TIME"), "Stop a launch after this long (30, 500ms, 2m), and show where it was"),
    opt("device", Text, "Run kernels on the installed device whose platform or own name contains this"),
    opt("compare", Text, "Also run each launch, unchecked, on the installed device so named, and compare the results"),
    opt(
        "compare-tolerance",
        Value("NUMBER"),
        "How far floats may differ, absolutely below 1 and relatively above [default: what rounding explains]",
    ),
    opt("threads", Value("N"), "Threads that run kernels [default: one per core]"),
    opt("capture", File, "Save the first launch that draws an error, for `clsan replay`"),
    opt("build-options", Text, "Add these options to every build of OpenCL C"),
    opt("coverage", File, "Write the kernels' lines and branches that ran, as an LCOV tracefile"),
    opt("save-sources", Directory, "Write the text and the options of each program that is built"),
    opt("use-sources", Directory, "Build the saved texts that were edited there, in place of the programs' own"),
];

pub const REPORTING: [OptionSpec; 11] = [
    opt("json", File, "Also write the report as JSON; in any report's name, %p is the process id and %h the host"),
    opt("sarif", File, "Also write the report as SARIF 2.1.0"),
    opt("html", File, "Also write the report as one HTML page"),
    opt("log", File, "Write the report's text here, and not to standard error"),
    opt("suppressions", Files, "Leave out the findings that this file lists; may be repeated"),
    opt("generate-suppressions", File, "Write an entry for each finding, for use with --suppressions"),
    opt("max-findings", Value("N"), "Print no more than N findings; the summary and the files still hold all"),
    opt("stats", Switch, "Print the launches, work-items, time and findings of each kernel, and why it ran slowly"),
    opt("error-exitcode", Value("N"), "Exit status after an error finding; 0 keeps the program's own [default: 1]"),
    opt("format", Value("NAME"), "How findings are printed: auto, text, or msbuild for Visual Studio [default: auto]"),
    opt("color", Value("WHEN"), "Colour the report: auto, always or never"),
];

pub const DEVICE: [OptionSpec; 8] = [
    opt(
        IMITATE,
        Value("NAME|FILE"),
        "Answer and behave as nvidia, amd, intel, apple, adreno or mali, or as the device in a file from `clinfo --json`",
    ),
    opt("max-work-group-size", Value("N"), "Work-items in a group, up to 4096 [default: 1024]"),
    opt("local-memory", Value("SIZE"), "Local memory of a group [default: 64K]"),
    opt("constant-memory", Value("SIZE"), "Largest constant buffer [default: 64K]"),
    opt("global-memory", Value("SIZE"), "Global memory [default: 8G]"),
    opt("max-allocation", Value("SIZE"), "Largest buffer or image [default: 2G]"),
    opt("compute-units", Value("N"), "Compute units reported [default: 8]"),
    opt("sub-buffer-alignment", Value("SIZE"), "Alignment of a sub-buffer's origin [default: 128]"),
];

/// The options that reach the driver.
pub fn settings() -> impl Iterator<Item = OptionSpec> {
    CHECKING.into_iter().chain(DEVICE)
}

pub fn all() -> impl Iterator<Item = OptionSpec> {
    settings().chain(REPORTING)
}

/// The option that a key or a variable is a misspelling of.
pub fn misspelt(name: &str) -> Option<&'static str> {
    clsan_ipc::pattern::misspelt(name, all().map(|option| option.name))
}

#[test]
fn the_defaults_in_the_help_are_the_real_ones() {
    use clsan_ipc::Settings;
    let stated = |option: &str| {
        let OptionSpec { help, .. } = DEVICE.iter().find(|known| known.name == option)?;
        Some(help.split_once("[default: ")?.1.trim_end_matches(']').to_owned())
    };
    assert_eq!(Settings::read(stated), Ok(Settings::default()));
}

#[test]
fn the_manual_has_every_option() {
    let manual = [include_str!("../../docs/usage.md"), include_str!("../../docs/device.md")].concat();
    for OptionSpec { name, .. } in all() {
        assert!(manual.contains(&format!("| `--{name}")), "{name}");
    }
}
