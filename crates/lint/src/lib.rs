//! Mistakes that show in source, found on clang's syntax tree.
//!
//! `program` finds the user's code and the SYCL kernels in it, each module in `rules` judges one kind, and `layouts`
//! describes structs for the launcher to compare.

// libclang's constants keep their C names.
#![allow(non_upper_case_globals)]

mod clang;
mod flags;
mod headers;
mod layouts;
mod program;
mod rules;

use std::path::{Path, PathBuf};

use clang::{CompileError, Library};
use clsan_diagnostic::{Diagnostic, Kind, Layout, Location, Site};
use clsan_ipc::KernelLayouts;
use flags::Flags;
use program::Program;

/// A file to read, and how it is compiled.
#[derive(Clone, Debug, PartialEq)]
pub struct Source {
    pub path: PathBuf,
    /// What relative paths in the flags start from.
    pub directory: PathBuf,
    /// The compiler that the project uses, if known. Its SYCL headers lie beside it.
    pub compiler: Option<PathBuf>,
    pub flags: Vec<String>,
}

impl Source {
    pub fn is_opencl(&self) -> bool {
        ["cl", "clcpp", "ocl", "opencl", "clh"].iter().any(|known| known.eq_ignore_ascii_case(self.extension()))
    }

    fn extension(&self) -> &str {
        self.path.extension().and_then(|extension| extension.to_str()).unwrap_or_default()
    }
}

#[derive(Default)]
pub struct Results {
    pub diagnostics: Vec<Diagnostic>,
    pub notices: Vec<String>,
    pub sycl_kernels: usize,
    /// The kernels of an OpenCL C file.
    pub kernels: Vec<KernelLayouts>,
    /// The structs of a host file.
    pub records: Vec<Layout>,
}

#[derive(Debug, thiserror::Error)]
pub enum LintError {
    #[error(transparent)]
    NoClang(#[from] clsan_toolchain::Missing),
    #[error(transparent)]
    NoLibclang(#[from] clsan_toolchain::NoLibclang),
    #[error("{0}")]
    Load(String),
    #[error("cannot write temporary headers: {0}")]
    Temporary(#[from] std::io::Error),
}

pub struct Linter {
    library: Library,
    clang: PathBuf,
    temporary: PathBuf,
    /// Tells the user's files from those of compilers and runtimes.
    is_users: fn(&str) -> bool,
}

impl Linter {
    /// # Safety
    /// No other thread may be running.
    pub unsafe fn new(is_users: fn(&str) -> bool, temporary: &Path) -> Result<Self, LintError> {
        let clang = clsan_toolchain::find_clang()?;
        // SAFETY: the caller's promise.
        let library = unsafe { Library::load(&clsan_toolchain::find_libclang(&clang)?) }?;
        // Clang finds its own headers beside its real file.
        Ok(Self {
            library,
            clang: clang.path.canonicalize().unwrap_or(clang.path),
            temporary: temporary.into(),
            is_users,
        })
    }

    pub fn lint(&self, source: &Source) -> Result<Results, LintError> {
        let flags = Flags::new(&self.clang, source, &self.temporary)?;
        // One file that cannot be read must not cost the findings in all the others.
        let Some(unit) = self.library.parse(&flags.words) else {
            let file = source.path.display().to_string();
            let message = format!("clang gave up on `{file}`, so it was not checked");
            let diagnostic =
                Diagnostic::new(Kind::Unsupported, Site::Source(Location { file, ..Location::default() }), message);
            let diagnostics = vec![diagnostic.note(format!("the command was `{}`", flags.words.join(" ")))];
            return Ok(Results { diagnostics, notices: flags.notices, ..Results::default() });
        };

        let program = Program::read(unit.root(), self.is_users);
        let mut results =
            Results { sycl_kernels: program.kernels.len(), notices: flags.notices.clone(), ..Results::default() };
        judge_errors(unit.errors(), &source.path, flags.lacks_system_headers(), &mut results);
        if source.is_opencl() {
            results.kernels = layouts::kernels(&program);
        } else {
            results.diagnostics.extend(rules::check(&program));
            results.records = layouts::records(&program);
        }
        Ok(results)
    }
}

/// Clang drops what it cannot compile, so no error may pass in silence.
fn judge_errors(errors: Vec<CompileError>, path: &Path, lacks_system_headers: bool, results: &mut Results) {
    let is_about_a_flag = |error: &CompileError| {
        error.location.is_none()
            && ["unknown argument", "unsupported option"].iter().any(|s| error.message.starts_with(s))
    };
    let (flags, errors): (Vec<_>, Vec<_>) = errors.into_iter().partition(is_about_a_flag);
    results.notices.extend(flags.iter().map(|error| format!("clang left out a flag: {}", error.message)));

    let missing: Vec<_> = errors.iter().filter_map(|error| error.message.strip_suffix(" file not found")).collect();
    let lacks_sycl = missing.iter().any(|header| header.contains("sycl"));
    if lacks_system_headers && !missing.is_empty() && !lacks_sycl {
        let headers = missing.join(", ");
        results.notices.push(format!("the target's {headers} could not be found, so what needs them was not read"));
        return;
    }
    let Some(first) = errors.first() else { return };
    let site = first.location.clone().unwrap_or(Location { file: path.display().to_string(), ..Location::default() });
    let name = path.file_name().unwrap_or_default().display();
    let message = format!("clang cannot compile `{name}`, so it was checked only in part: {}", first.message);
    let mut diagnostic = Diagnostic::new(Kind::Unsupported, Site::Source(site), message).help(if lacks_sycl {
        "name the directory of the SYCL headers, as in `-- -I /opt/intel/oneapi/compiler/latest/include`"
    } else {
        "give the flags that the file is built with after `--`, or give a compile_commands.json"
    });
    if errors.len() > 1 {
        diagnostic = diagnostic.note(format!("this is the first of {} errors", errors.len()));
    }
    results.diagnostics.push(diagnostic);
}
