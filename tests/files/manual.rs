//! The examples that `clsan explain` prints: the faulty form draws its kind, and the repaired form nothing.

use std::ffi::OsString;
use std::fs;
use std::path::Path;

use clsan_diagnostic::Kind;
use libtest_mimic::Failed;

use crate::judge::{
    Form, Run, {self},
};
use crate::marks::Marks;
use crate::{build, kernel_host, support};

pub fn example(name: &str, kind: Kind) -> Result<(), Failed> {
    let scratch = support::scratch(name);
    let explained = support::run(support::clsan(&scratch).args(["explain", &kind.to_string()])).stdout;
    let (_, diff) = explained.split_once("its repair:\n\n").ok_or("there is no example")?;
    let form = |dropped| {
        diff.lines()
            .filter(|line| !line.starts_with(dropped))
            .map(|line| format!("{}\n", &line[1..]))
            .collect::<String>()
    };

    let faulty = run(&form('+'), &scratch)?;
    if !faulty.report.findings.iter().any(|finding| finding.kind == kind) {
        return Err(faulty.failure(format!("the faulty form draws no {kind}")));
    }
    let repaired = run(&form('-'), &scratch)?;
    judge::correct(&repaired).map_err(|reason| repaired.failure(format!("the repaired form: {reason}")))
}

fn run(code: &str, scratch: &Path) -> Result<Run, Failed> {
    let write = |name: &str, text: &str| fs::write(scratch.join(name), text).map(|()| scratch.join(name));
    let (marks, host) = if code.contains("sycl::") {
        let headers = "#include <sycl/sycl.hpp>\n#include <cstdlib>\n#include <random>";
        let source = write(
            "main.cpp",
            &format!("{headers}\nvoid f(sycl::queue &queue, sycl::buffer<int> &cells) {{\n{code}}}\n"),
        )?;
        return Ok(Run::lint(&[source], &[], scratch));
    } else if code.contains("// run:") {
        (Marks::read([write("kernel.cl", code)?]), kernel_host::generate("kernel.cl", code, false)?)
    } else {
        (Marks::default(), format!("#include \"snippet.h\"\nstatic void snippet(void) {{\n{code}}}\n"))
    };
    let program: OsString = build(&write("host.c", &host)?, &marks, Form::AsWritten, scratch).into();
    Ok(Run::new(scratch, &marks, &[program], scratch))
}
