//! Parses one file and runs the rules on it.

use std::path::{Path, PathBuf};

use clsan_diagnostic::problem::Detail;
use clsan_diagnostic::problem::lint::LintProblem;
use clsan_diagnostic::{Diagnostic, Layout, Location};
use clsan_ipc::KernelLayouts;

use crate::clang::{CompileError, Library};
use crate::command_line::{CommandLine, SourceFile};
use crate::error::LintError;
use crate::user_code::UserCode;
use crate::{layouts, rules};

#[derive(Default)]
pub struct LintOutput {
    pub diagnostics: Vec<Diagnostic>,
    pub notices: Vec<String>,
    pub sycl_kernels: usize,
    /// The kernels of an OpenCL C file.
    pub kernels: Vec<KernelLayouts>,
    /// The structs of a host file.
    pub records: Vec<Layout>,
}

pub struct Linter {
    library: Library,
    clang: PathBuf,
}

impl Linter {
    /// Panics if the process has started a thread.
    pub fn new() -> Result<Self, LintError> {
        let clang = clsan_toolchain::find_clang()?;
        let library = Library::load(&clsan_toolchain::find_libclang(&clang)?)?;
        // Clang finds its own headers beside its real file.
        Ok(Self { library, clang: clang.path.canonicalize().unwrap_or(clang.path) })
    }

    pub fn lint(&self, source: &SourceFile) -> Result<LintOutput, LintError> {
        let flags = CommandLine::new(&self.clang, source)?;
        let mut output = LintOutput { notices: flags.notices.clone(), ..LintOutput::default() };
        let Some(unit) = self.library.parse(&flags.words) else {
            // This is a finding and not an error, so that the other files are still checked.
            let file = source.path.display().to_string();
            let problem = LintProblem::NotParsed { file, command: Detail(flags.words.join(" ")) };
            output.diagnostics.push(rules::report(whole_file(&source.path), problem));
            return Ok(output);
        };
        let code = UserCode::read(unit.root());
        output.sycl_kernels = code.kernels.len();
        report_errors(unit.errors(), &source.path, flags.lacks_system_headers(), &mut output);
        if source.is_opencl() {
            output.kernels = layouts::kernels(&code);
        } else {
            output.diagnostics.extend(rules::check(&code));
            output.records = layouts::records(&code);
        }
        Ok(output)
    }
}

/// Clang leaves what it cannot compile out of the AST, so every error is reported.
fn report_errors(errors: Vec<CompileError>, path: &Path, lacks_system_headers: bool, output: &mut LintOutput) {
    let is_about_a_flag = |error: &CompileError| {
        error.location.is_none()
            && ["unknown argument", "unsupported option"].iter().any(|s| error.message.starts_with(s))
    };
    let (flags, errors): (Vec<_>, Vec<_>) = errors.into_iter().partition(is_about_a_flag);
    output.notices.extend(flags.iter().map(|error| format!("clang left out a flag: {}", error.message)));

    let missing: Vec<_> = errors.iter().filter_map(|error| error.message.strip_suffix(" file not found")).collect();
    let lacks_sycl = missing.iter().any(|header| header.contains("sycl"));
    if lacks_system_headers && !missing.is_empty() && !lacks_sycl {
        let headers = missing.join(", ");
        output.notices.push(format!("the target's {headers} could not be found, so what needs them was not read"));
        return;
    }
    let Some(first) = errors.first() else { return };
    let problem = LintProblem::CompileErrors {
        file: path.file_name().unwrap_or_default().display().to_string(),
        first: first.message.clone(),
        count: Detail(errors.len()),
        lacks_sycl_headers: Detail(lacks_sycl),
    };
    output.diagnostics.push(rules::report(first.location.clone().unwrap_or_else(|| whole_file(path)), problem));
}

fn whole_file(path: &Path) -> Location {
    Location { file: path.display().to_string(), ..Location::default() }
}
