//! Runs the programs in `tests/cases` and `examples`, the kernels in `tests/kernels`, the sources in
//! `tests/lint`, and the examples of `clsan explain`. See `docs/testing.md`.

mod explain;
mod kernel_host;
mod modes;
#[path = "../support/mod.rs"]
mod support;

use std::fs;
use std::path::{Path, PathBuf};

use clsan_diagnostic::Kind;
use libtest_mimic::{Arguments, Failed, Trial};
use modes::Mode;
use support::directives::Directives;
use support::snapshot;
use support::verify::{self, Run, Variant};

fn main() {
    let tests = support::tests_directory();
    let root = tests.parent().unwrap();
    let name = |path: &Path| {
        let name = path.strip_prefix(&tests).or(path.strip_prefix(root)).unwrap();
        name.with_extension("").to_str().unwrap().to_owned()
    };
    let programs = [files_under(&tests.join("cases")), files_under(&root.join("examples"))].concat();
    let mut trials = Vec::new();
    for path in programs.into_iter().filter(|path| path.file_stem().unwrap() == "main") {
        let name = name(path.parent().unwrap());
        trials.push(Trial::test(name.clone(), move || case(&name, &path)));
    }
    for path in files_under(&tests.join("kernels")).into_iter().filter(|path| path.extension().unwrap() == "cl") {
        let name = name(&path);
        for mode in Mode::all_for(&name, &Directives::read([&path])) {
            let name = format!("{}{name}", mode.prefix());
            let path = path.clone();
            let trial = Trial::test(name.clone(), move || kernel(&name, &path, mode));
            trials.push(trial.with_ignored_flag(mode == Mode::DeviceSlow));
        }
    }
    let is_host_source = |path: &PathBuf| ["c", "cpp"].iter().any(|known| path.extension().unwrap() == *known);
    for path in files_under(&tests.join("lint")).into_iter().filter(is_host_source) {
        let name = name(&path);
        trials.push(Trial::test(name.clone(), move || lint(&name, &path)));
    }
    // No program can show an internal error, so it has no example.
    for kind in Kind::ALL.into_iter().filter(|kind| *kind != Kind::InternalError) {
        let name = format!("explain/{kind}");
        trials.push(Trial::test(name.clone(), move || explain::example(&name, kind)));
    }
    libtest_mimic::run(&Arguments::from_args(), trials).exit()
}

fn files_under(directory: &Path) -> Vec<PathBuf> {
    let mut paths: Vec<_> = fs::read_dir(directory).unwrap().map(|entry| entry.unwrap().path()).collect();
    paths.sort();
    let files = paths.into_iter().flat_map(|path| if path.is_dir() { files_under(&path) } else { vec![path] });
    files.filter(|path| path.extension().is_some()).collect()
}

fn case(name: &str, main: &Path) -> Result<(), Failed> {
    let directory = main.parent().unwrap();
    let scratch = support::scratch(name);
    let snapshot = directory.join("report.txt");
    let directives = Directives::read(files_under(directory).iter().filter(|path| **path != snapshot));
    verify::verify(&directives, &snapshot, |variant| {
        let command: Vec<PathBuf> = if main.extension().unwrap() == "py" {
            ["/usr/bin/python3", "-B", "main.py"].into_iter().chain(variant.define()).map(Into::into).collect()
        } else {
            vec![build(main, &directives, variant, &scratch)]
        };
        Run::new(directory, &directives, &command, &scratch)
    })
}

fn kernel(name: &str, path: &Path, mode: Mode) -> Result<(), Failed> {
    // clsan finds a kernel's file by the text of its lines. Alone in a directory, this file is the only candidate.
    let file = path.file_name().unwrap().to_str().unwrap();
    let scratch = support::scratch(name);
    fs::copy(path, scratch.join(file))?;
    let trace = scratch.join("trace");
    let directives = mode.adapt(Directives::read([path]), &trace);
    let host = scratch.join("host.c");
    fs::write(&host, kernel_host::generate(file, &fs::read_to_string(path)?, directives.has_fixed_variant)?)?;
    let printed = verify::check_expectations(&directives, |variant| {
        fs::write(&trace, "").unwrap();
        let run = Run::new(&scratch, &directives, &[build(&host, &directives, variant, &scratch)], &scratch);
        let is_correct = run.report.findings.is_empty() && run.report.summary.suppressed == 0;
        // A racy kernel may compute anything on a device.
        let may_be_wrong = mode == Mode::DeviceSlow && variant == Variant::Original && !directives.expected.is_empty();
        assert!(may_be_wrong || !run.outcome.stderr.contains("wrong result"), "{}", run.outcome.stderr);
        mode.assert_used(&run, &fs::read_to_string(&trace).unwrap(), is_correct && !directives.deoptimises);
        run
    })?;
    match mode {
        Mode::DeviceSlow => Ok(()),
        _ => snapshot::compare(&path.with_extension("txt"), &Mode::without_notices(&printed), mode == Mode::Default),
    }
}

/// Lints a host file, with the kernel file of the same name if there is one.
fn lint(name: &str, path: &Path) -> Result<(), Failed> {
    let files: Vec<_> = [path.into(), path.with_extension("cl")].into_iter().filter(|path| path.exists()).collect();
    let directives = Directives::read(&files);
    let scratch = support::scratch(name);
    let run = |variant: Variant| Run::lint(&files, &variant.compiler_flags(&directives), &scratch);
    verify::verify(&directives, &path.with_extension("txt"), run)
}

fn build(source: &Path, directives: &Directives, variant: Variant, scratch: &Path) -> PathBuf {
    let program = scratch.join(if variant == Variant::Fixed { "fixed" } else { "program" });
    support::compile(source, &variant.compiler_flags(directives), &program);
    program
}
