//! Runs the programs in `tests/cases` and `examples`, the kernels in `tests/kernels`, the sources in
//! `tests/lint`, and the examples of `clsan explain`. See `docs/testing.md`.

mod judge;
mod kernel_host;
mod manual;
mod marks;
mod snapshot;
#[path = "../support/mod.rs"]
mod support;
mod ways;

use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};

use clsan_diagnostic::Kind;
use judge::{Form, Run};
use libtest_mimic::{Arguments, Failed, Trial};
use marks::Marks;
use ways::Way;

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
        for way in Way::all_for(&name, &Marks::read([&path])) {
            let name = format!("{}{name}", way.prefix());
            let path = path.clone();
            let trial = Trial::test(name.clone(), move || kernel(&name, &path, way));
            trials.push(trial.with_ignored_flag(way == Way::OnDeviceSlowly));
        }
    }
    for path in files_under(&tests.join("lint"))
        .into_iter()
        .filter(|path| ["c", "cpp"].iter().any(|e| path.extension().unwrap() == *e))
    {
        let name = name(&path);
        trials.push(Trial::test(name.clone(), move || lint(&name, &path)));
    }
    // No program can show an internal error, so it has no example.
    for kind in Kind::ALL.into_iter().filter(|kind| *kind != Kind::InternalError) {
        let name = format!("explain/{kind}");
        trials.push(Trial::test(name.clone(), move || manual::example(&name, kind)));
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
    let marks = Marks::read(files_under(directory).iter().filter(|path| **path != snapshot));
    judge::judge(&marks, &snapshot, |form| {
        let command: Vec<OsString> = if main.extension().unwrap() == "py" {
            ["/usr/bin/python3", "-B", "main.py"].into_iter().chain(form.define()).map(Into::into).collect()
        } else {
            vec![build(main, &marks, form, &scratch).into()]
        };
        Run::new(directory, &marks, &command, &scratch)
    })
}

fn kernel(name: &str, path: &Path, way: Way) -> Result<(), Failed> {
    // Alone in a directory, the file is the only one that its lines can be taken for.
    let file = path.file_name().unwrap().to_str().unwrap();
    let scratch = support::scratch(name);
    fs::copy(path, scratch.join(file))?;
    let trace = scratch.join("trace");
    let marks = way.adapt(Marks::read([path]), &trace);
    let host = scratch.join("host.c");
    fs::write(&host, kernel_host::generate(file, &fs::read_to_string(path)?, marks.has_fixed_form)?)?;
    let printed = judge::meets_marks(&marks, |form| {
        fs::write(&trace, "").unwrap();
        let run = Run::new(&scratch, &marks, &[build(&host, &marks, form, &scratch).into()], &scratch);
        let is_correct = run.report.findings.is_empty() && run.report.summary.suppressed == 0;
        // A racy kernel may compute anything on a device.
        let may_be_wrong = way == Way::OnDeviceSlowly && form == Form::AsWritten && !marks.expected.is_empty();
        assert!(may_be_wrong || !run.outcome.stderr.contains("wrong result"), "{}", run.outcome.stderr);
        way.assert_taken(&run, &fs::read_to_string(&trace).unwrap(), is_correct && !marks.leaves_speculative_code);
        run
    })?;
    match way {
        Way::OnDeviceSlowly => Ok(()),
        _ => snapshot::compare(&path.with_extension("txt"), &Way::without_notices(&printed), way == Way::Plain),
    }
}

/// A host file, with the kernel file of the same name if there is one.
fn lint(name: &str, path: &Path) -> Result<(), Failed> {
    let files: Vec<_> = [path.into(), path.with_extension("cl")].into_iter().filter(|path| path.exists()).collect();
    let marks = Marks::read(&files);
    let scratch = support::scratch(name);
    judge::judge(&marks, &path.with_extension("txt"), |form| {
        let flags: Vec<_> = marks.compiler_flags.iter().map(String::as_str).chain(form.define()).collect();
        Run::lint(&files, &flags, &scratch)
    })
}

fn build(source: &Path, marks: &Marks, form: Form, scratch: &Path) -> PathBuf {
    let program = scratch.join(if form == Form::Fixed { "fixed" } else { "program" });
    let flags: Vec<_> = marks.compiler_flags.iter().map(String::as_str).chain(form.define()).collect();
    support::compile(source, &flags, &program);
    program
}
