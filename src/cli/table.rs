//! The options. Each is a flag, a key of `clsan.toml`, and a variable.

/// Its name, what its value is called (nothing for a switch), and its help.
pub type Opt = (&'static str, Option<&'static str>, &'static str);

/// The value that is a path, which a configuration file gives from its own folder.
pub const FILE: Option<&str> = Some("FILE");

pub const STRICT: Opt = ("strict", None, "Count warnings as errors, and report racing writes of one value");

pub const CHECKING: [Opt; 10] = [
    ("checks", Some("LIST"), "Groups to run: memory, races, uninit, arithmetic, host; or all (the default), or none"),
    ("kernels", Some("LIST"), "Check only these kernels; * stands for any text, and ! leaves a name out"),
    STRICT,
    ("halt-on-error", None, "Stop the program at the first error finding"),
    ("portability", None, "Warn of what exceeds the least that mainstream GPUs offer"),
    ("kernel-timeout", Some("TIME"), "Stop a launch that runs longer than this, and show where it was (30, 500ms, 2m)"),
    ("device", Some("TEXT"), "Run kernels on the installed device whose platform or own name contains this"),
    ("threads", Some("N"), "Threads that run kernels [default: one per core]"),
    ("capture", FILE, "Save the first launch that draws an error, for `clsan replay`"),
    ("build-options", Some("TEXT"), "Add these options to every build of OpenCL C"),
];

pub const REPORTING: [Opt; 9] = [
    ("json", FILE, "Also write the report as JSON; in any report's name, %p is the process id and %h the host"),
    ("sarif", FILE, "Also write the report as SARIF 2.1.0"),
    ("html", FILE, "Also write the report as one HTML page"),
    ("log", FILE, "Write the report's text here, and not to standard error"),
    ("suppressions", FILE, "Leave out the findings that this file lists; may be repeated"),
    ("generate-suppressions", FILE, "Write an entry for each finding, for use with --suppressions"),
    ("max-findings", Some("N"), "Print no more than N findings; the summary and the files still hold all"),
    ("error-exitcode", Some("N"), "Exit status after an error finding; 0 keeps the program's own [default: 1]"),
    ("color", Some("WHEN"), "Colour the report: auto, always or never"),
];

pub const DEVICE: [Opt; 7] = [
    ("max-work-group-size", Some("N"), "Work-items in a group, up to 4096 [default: 1024]"),
    ("local-memory", Some("SIZE"), "Local memory of a group [default: 64K]"),
    ("constant-memory", Some("SIZE"), "Largest constant buffer [default: 64K]"),
    ("global-memory", Some("SIZE"), "Global memory [default: 8G]"),
    ("max-allocation", Some("SIZE"), "Largest buffer or image [default: 2G]"),
    ("compute-units", Some("N"), "Compute units reported [default: 8]"),
    ("sub-buffer-alignment", Some("SIZE"), "Alignment of a sub-buffer's origin [default: 128]"),
];

/// The options that reach the driver.
pub fn settings() -> impl Iterator<Item = Opt> {
    CHECKING.into_iter().chain(DEVICE)
}

pub fn all() -> impl Iterator<Item = Opt> {
    settings().chain(REPORTING)
}

#[test]
fn the_defaults_in_the_help_are_the_real_ones() {
    use clsan_report::Settings;
    let stated = |option: &str| {
        let (.., help) = DEVICE.iter().find(|(name, ..)| *name == option)?;
        Some(help.split_once("[default: ").unwrap().1.trim_end_matches(']').to_owned())
    };
    assert_eq!(Settings::read(stated), Ok(Settings::default()));
}

#[test]
fn the_manual_has_every_option() {
    let manual = include_str!("../../docs/usage.md");
    all().for_each(|(name, ..)| assert!(manual.contains(&format!("| `--{name}")), "{name}"));
}
