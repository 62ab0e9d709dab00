//! Source files: their lines, and the names to show for them.

use std::collections::{HashMap, VecDeque};
use std::path::{Path, PathBuf};

use clsan_diagnostic::Location;
use clsan_os::files::input;
use clsan_os::path::{self, below};

const MAX_FILE_SIZE: u64 = 32 << 20;
pub const KERNEL_EXTENSIONS: [&str; 5] = ["cl", "clcpp", "ocl", "opencl", "clh"];
/// Finding a kernel's file only improves its name, so the search stops early in a large tree.
const MAX_ENTRIES_SEARCHED: usize = 5000;
pub const HASH_DIGITS: usize = 12;

pub struct Sources {
    working_directory: PathBuf,
    files: HashMap<PathBuf, Vec<String>>,
    /// The name to show for each file.
    names: HashMap<String, String>,
    /// The kernel files under each directory that was searched.
    kernel_files: HashMap<PathBuf, Vec<PathBuf>>,
    /// Holds the source that launched the current kernel, if the working directory does not.
    project: Option<PathBuf>,
}

/// Whether this is a name such as `<program 1>`, made up for a kernel that was built from a string.
pub fn is_synthetic(file: &str) -> bool {
    file.starts_with('<') && file.ends_with('>')
}

/// The hash in a name such as `blur-3fa2c81b90de.cl`, under which clsan saves a program's text.
pub fn saved_hash(file: &str) -> Option<&str> {
    let (_, hash) = file.strip_suffix(".cl").or(file.strip_suffix(".h"))?.rsplit_once('-')?;
    (hash.len() == HASH_DIGITS && hash.bytes().all(|digit| matches!(digit, b'0'..=b'9' | b'a'..=b'f'))).then_some(hash)
}

pub fn is_saved_source(file: &str) -> bool {
    saved_hash(file).is_some()
}

/// Whether an editor could show this place.
pub fn is_in_file(at: &Location) -> bool {
    at.line > 0 && !is_synthetic(&at.file)
}

/// The directory from which a report's relative paths start.
pub fn working_directory() -> PathBuf {
    path::normalise(&std::env::current_dir().unwrap_or_default())
}

/// The directory that holds both a source file and the working directory, as a checkout holds `src` and `build`.
pub fn project_directory(working_directory: &Path, file: &str) -> Option<PathBuf> {
    let shared = working_directory.ancestors().find(|directory| below(&directory.to_string_lossy(), file).is_some())?;
    // These hold many unrelated projects.
    let is_too_wide = shared.parent().is_none() || clsan_os::fs::SHARED_DIRECTORIES.map(Path::new).contains(&shared);
    (!is_too_wide).then(|| shared.into())
}

impl Sources {
    pub fn new() -> Self {
        Self::under(working_directory())
    }

    fn under(working_directory: PathBuf) -> Self {
        Self {
            working_directory,
            files: HashMap::new(),
            names: HashMap::new(),
            kernel_files: HashMap::new(),
            project: None,
        }
    }

    /// Tells where the next kernels were launched, since their files may lie near there.
    pub fn launched_at(&mut self, location: Option<&Location>) {
        self.project = location.and_then(|at| project_directory(&self.working_directory, &at.file));
    }

    /// Adds the line's text, and gives the file the name that the user knows it by.
    pub fn complete(&mut self, mut location: Location) -> Location {
        location.text = None;
        if location.line == 0 {
            return location;
        }
        let path = self.working_directory.join(&location.file);
        let known = location.source.as_ref().map(|line| input::text(line.as_bytes()).trim_end_matches('\n').to_owned());
        location.source = known.or_else(|| self.line(&path, location.line).map(str::to_owned));
        self.rename(&mut location);
        location
    }

    /// Names the file from the working directory if it lies there, and a kernel's string by the file that it came from.
    pub fn rename(&mut self, location: &mut Location) {
        if is_in_file(location) {
            let name = self.names.get(&location.file).cloned().unwrap_or_else(|| self.name_of(&location.file));
            self.names.insert(std::mem::replace(&mut location.file, name.clone()), name);
        } else if let Some(path) = (location.line > 0).then(|| self.file_of_kernel(location)).flatten() {
            location.file = self.name_of(&path.to_string_lossy());
        }
    }

    /// A relative name has forward slashes on every system, so that reports from all of them agree.
    fn name_of(&self, file: &str) -> String {
        let file = path::without_verbatim_prefix(file);
        let mut here = self.working_directory.join(&*file);
        if !Path::new(&*file).is_absolute() && (path::is_unc(&file) || !here.exists()) {
            if path::is_absolute(&file) {
                // The path is another system's.
                return file.into();
            }
            here = self.working_directory.join(file.replace('\\', "/"));
        }
        let here = path::normalise(&here);
        let here = here.to_string_lossy();
        below(&self.working_directory.to_string_lossy(), &here)
            .unwrap_or_else(|| path::without_verbatim_prefix(&here).into())
    }

    /// The lines of a file by the name that a report has for it. One that cannot be read has none.
    pub fn text_of(&mut self, name: &str) -> &[String] {
        self.lines(&self.working_directory.join(name))
    }

    fn lines(&mut self, path: &Path) -> &[String] {
        self.files.entry(path.into()).or_insert_with(|| {
            let readable = path.metadata().is_ok_and(|file| file.is_file() && file.len() <= MAX_FILE_SIZE);
            let bytes = readable.then(|| std::fs::read(path).ok()).flatten().unwrap_or_default();
            input::text(&bytes).lines().map(str::to_owned).collect()
        })
    }

    fn line(&mut self, path: &Path, number: u32) -> Option<&str> {
        self.lines(path).get(number as usize - 1).map(String::as_str)
    }

    fn file_of_kernel(&mut self, location: &Location) -> Option<PathBuf> {
        let directories = [Some(self.working_directory.clone()), self.project.clone()];
        directories.into_iter().flatten().find_map(|directory| self.file_under(directory, location))
    }

    /// The nearest kernel file that has this very line, unless another as near has it too.
    fn file_under(&mut self, directory: PathBuf, location: &Location) -> Option<PathBuf> {
        let wanted = location.source.as_deref()?;
        let function = location.function.as_deref().unwrap_or_default();
        let files = self.kernel_files.entry(directory).or_insert_with_key(|directory| kernel_files(directory)).clone();
        let mut found = files.into_iter().filter(|path| {
            self.line(path, location.line) == Some(wanted)
                && self.lines(path).iter().any(|line| line.contains(function))
        });
        let nearest = found.next()?;
        found.next().is_none_or(|other| other.iter().count() > nearest.iter().count()).then_some(nearest)
    }
}

/// The kernel files under a directory, nearest first.
fn kernel_files(root: &Path) -> Vec<PathBuf> {
    let mut found = Vec::new();
    let mut directories = VecDeque::from([root.to_owned()]);
    let mut budget = MAX_ENTRIES_SEARCHED;
    while let Some(directory) = directories.pop_front().filter(|_| budget > 0) {
        for entry in directory.read_dir().into_iter().flatten().flatten().take(budget) {
            budget -= 1;
            let path = entry.path();
            if entry.file_type().is_ok_and(|kind| kind.is_dir()) {
                directories.extend((!entry.file_name().to_string_lossy().starts_with('.')).then_some(path));
            } else if KERNEL_EXTENSIONS
                .iter()
                .any(|known| path.extension().is_some_and(|own| own.eq_ignore_ascii_case(known)))
                && !is_saved_source(&path.to_string_lossy())
            {
                found.push(path);
            }
        }
    }
    found
}

#[cfg(test)]
mod tests {
    use super::*;

    fn complete(files: &[(&str, &str)], file: &str, source: Option<&str>) -> (String, Option<String>) {
        let directory = tempfile::tempdir().unwrap();
        std::fs::create_dir(directory.path().join("sub")).unwrap();
        files.iter().for_each(|(name, text)| std::fs::write(directory.path().join(name), text).unwrap());
        let location = Location { file: file.into(), line: 1, source: source.map(Into::into), ..Location::default() };
        let location = Sources::under(dunce::canonicalize(directory.path()).unwrap()).complete(location);
        (location.file, location.source)
    }

    #[test]
    fn a_bom_and_crlf_are_not_part_of_a_line() {
        let files = [("a.c", "\u{feff}int x;\r\nint y;\r\n")];
        assert_eq!(complete(&files, "./sub/../a.c", None), ("a.c".into(), Some("int x;".into())));
    }

    #[test]
    fn paths_from_another_system_keep_their_meaning() {
        let name = |file| complete(&[], file, Some("x")).0;
        assert_eq!(name(r".\sub\k.cl"), "sub/k.cl");
        assert_eq!(name(r"\\?\Q:\my app\k.cl"), r"Q:\my app\k.cl");
        assert_eq!(name("/nowhere/k.cl"), "/nowhere/k.cl");
    }

    #[test]
    fn a_kernel_string_takes_the_name_of_the_one_file_that_matches() {
        let name = |files: &[(&str, &str)]| complete(files, "<program 1>", Some("x = 1;\r")).0;
        assert_eq!(name(&[("a.cl", "x = 2;"), ("sub/B.CL", "x = 1;")]), "sub/B.CL");
        assert_eq!(name(&[("a.cl", "x = 1;"), ("sub/b.cl", "x = 1;")]), "a.cl");
        assert_eq!(name(&[("a.cl", "x = 1;"), ("b.cl", "x = 1;")]), "<program 1>");
        assert_eq!(name(&[("a.cl", "\nx = 1;")]), "<program 1>");
    }
}
