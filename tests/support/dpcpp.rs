//! Test programs that Intel's compilers build: those in SYCL, and those with OpenMP offload.

use std::ffi::OsString;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use libtest_mimic::{Failed, Trial};

use super::directives::Directives;
use super::snapshot::Snapshot;
use super::system::is_cpp;
use super::verify::{self, Run, Variant};
use crate::support;

/// The programs in one directory of `tests`.
#[derive(Clone, Copy)]
pub struct Suite {
    pub directory: &'static str,
    /// The compiler options that all of them need.
    pub flags: &'static [&'static str],
    /// The header in `tests/support` that they share.
    pub header: &'static str,
    /// The variable that selects a back end, unless a program's directives set it.
    pub selector: &'static str,
    /// Its values. The findings must be the same for both, and the snapshots hold their text for the first.
    pub back_ends: [&'static str; 2],
}

impl Suite {
    pub fn sources(self) -> Vec<PathBuf> {
        let entries = fs::read_dir(support::tests_directory().join(self.directory)).unwrap();
        let directories = entries.map(|entry| entry.unwrap().path());
        let mains = directories.flat_map(|directory| ["main.c", "main.cpp"].map(|name| directory.join(name)));
        let mut sources: Vec<_> = mains.filter(|source| source.exists()).collect();
        sources.sort();
        sources
    }

    /// One test for each build of a program.
    pub fn trials(self, source: &Path) -> Vec<Trial> {
        let text = fs::read_to_string(source).unwrap();
        let builds = text.lines().find_map(|line| line.strip_prefix("// builds: ")).unwrap_or("-g -O0");
        let trial = |flags: &str| {
            let name = format!("{}{}", source.parent().unwrap().file_name().unwrap().display(), flags.replace(' ', ""));
            let source = source.to_owned();
            let flags = flags.to_owned();
            let trial = Trial::test(name.clone(), move || self.case(&name, &source, &flags));
            trial.with_ignored_flag(env::var_os("WITHOUT_DPCPP").is_some())
        };
        builds.split(" | ").map(trial).collect()
    }

    fn case(self, name: &str, source: &Path, flags: &str) -> Result<(), Failed> {
        let directory = source.parent().unwrap();
        let scratch = support::scratch(&format!("{}/{name}", self.directory));
        let directives = Directives::read([source]);
        let all_flags = flags.split(' ').chain(directives.compiler_flags.iter().map(String::as_str));
        let program = self.build(name, source, all_flags)?;
        // A correct program prints the same however it was built.
        let suffix = if directives.expected.is_empty() { String::new() } else { flags.replace(' ', "") };
        let snapshot = Snapshot::new(directory.join(format!("report{suffix}.txt")));
        let run = |directives: &Directives, variant: Variant| {
            let command: Vec<&Path> = [&*program].into_iter().chain(variant.define().map(Path::new)).collect();
            Run::new(directory, directives, &command, &scratch)
        };
        let on = |back_end: &str| {
            let mut directives = Directives::read([source]);
            let loader = installed("LEVEL_ZERO_PREFIX", "level-zero").join("lib");
            let defaults = [(self.selector.into(), back_end.into()), ("LD_LIBRARY_PATH".into(), loader.into())];
            directives.variables.splice(..0, defaults);
            directives
        };
        let [first, second] = self.back_ends;
        for tier in [None].into_iter().chain(directives.tiers.iter().map(Some)) {
            let mut directives = on(first);
            directives.variables.extend(tier.map(|tier| ("CLSAN_TIER".into(), tier.into())));
            verify::verify(&directives, &snapshot, |variant| run(&directives, variant))?;
        }
        let directives = on(second);
        verify::check_expectations(&directives, |variant| run(&directives, variant))
            .map_err(|failure| format!("with {}={second}: {}", self.selector, failure.message().unwrap_or_default()))?;
        Ok(())
    }

    /// Compiles only what has changed, since a program may take the compiler many seconds.
    fn build<'a>(self, name: &str, source: &Path, flags: impl Iterator<Item = &'a str>) -> Result<PathBuf, Failed> {
        let prefix = installed("DPCPP_PREFIX", "dpcpp");
        let compiler = prefix.join(if is_cpp(source) { "bin/icpx" } else { "bin/icx" });
        let libraries = prefix.join("lib");
        let headers = support::tests_directory().join("support");
        let mut options: Vec<OsString> = self.flags.iter().map(Into::into).chain(flags.map(Into::into)).collect();
        let rpath = format!("-Wl,-rpath,{}", libraries.display());
        options.extend(["-I".into(), headers.clone().into(), "-L".into(), libraries.into(), rpath.into()]);
        let library = source.with_file_name("library.cpp");
        let mut hasher = DefaultHasher::new();
        (&compiler, &options, source, fs::read(source)?, fs::read(headers.join(self.header))?, fs::read(&library).ok())
            .hash(&mut hasher);
        let directory = Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("{}-builds/{name}", self.directory));
        let program = directory.join(format!("{:016x}/program", hasher.finish()));
        let compile = |source: &Path, target: &Path, more: &[&str]| -> Result<(), Failed> {
            let output = Command::new(&compiler).arg(source).args(&options).args(more).arg("-o").arg(target).output();
            let output = output
                .map_err(|error| format!("cannot run {}: {error}; scripts/test installs it", compiler.display()))?;
            if output.status.success() { Ok(()) } else { Err(String::from_utf8_lossy(&output.stderr).into()) }
        };
        if !program.exists() {
            if directory.exists() {
                fs::remove_dir_all(&directory)?;
            }
            fs::create_dir_all(program.parent().unwrap())?;
            if library.exists() {
                compile(&library, &program.with_file_name("library.so"), &["-shared", "-fPIC"])?;
            }
            compile(source, &program, &[])?;
        }
        Ok(program)
    }
}

/// Where `scripts/test` installs a package.
fn installed(variable: &str, name: &str) -> PathBuf {
    let home = || Path::new(&env::var_os("HOME").unwrap_or_default()).join(".cache");
    let cache = env::var_os("XDG_CACHE_HOME").map_or_else(home, PathBuf::from);
    env::var_os(variable).map_or_else(|| cache.join("clsan-tests").join(name), PathBuf::from)
}
