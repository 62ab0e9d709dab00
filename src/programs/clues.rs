//! What a build tells of where its source may lie.

use std::path::{Path, PathBuf};
use std::rc::Rc;

use clsan_diagnostic::Stack;
use clsan_os::library::{is_in_system_directory, is_users_source};
use clsan_os::path::{is_unc, split_package};
use clsan_source_map::Evidence;

use crate::symbolize::sources::{project_directory, working_directory};
use crate::symbolize::{Modules, frame_filter, stacks};

#[derive(Clone)]
pub struct Clues {
    /// The process's working directory.
    pub directory: PathBuf,
    /// The calls that created and built the program.
    pub calls: Vec<Stack>,
    /// The files that the process opened since its previous build, and before that.
    pub just_read: Vec<Rc<Path>>,
    pub read_earlier: Rc<[Rc<Path>]>,
    /// The files that the program includes, or names in `#line`.
    pub named: Rc<[PathBuf]>,
}

impl Clues {
    /// Returns whether any of the files is new.
    pub fn add_just_read(&mut self, paths: &[Rc<Path>]) -> bool {
        let new: Vec<_> = paths.iter().filter(|path| !self.just_read.contains(path)).cloned().collect();
        let adds = !new.is_empty() && self.just_read.len() < super::MAX_OPENED;
        self.just_read.extend(new.into_iter().filter(|_| adds));
        adds
    }

    /// The source files of the calls, innermost first.
    pub fn frames(&self, modules: &mut Modules) -> Vec<PathBuf> {
        let frames = self.calls.iter().flat_map(|stack| stacks::resolve(stack, modules)).map(|frame| frame.location);
        let mut files: Vec<_> =
            frames.filter(|at| at.line > 0 && !is_unc(&at.file)).map(|at| self.directory.join(at.file)).collect();
        files.dedup();
        files
    }

    /// The files that had a part in the build, those with the best evidence first.
    pub fn involved_files<'a>(&'a self, frames: &'a [PathBuf]) -> impl Iterator<Item = (&'a Path, Evidence)> {
        let just_read = self.just_read.iter().rev().map(|path| (&**path, Evidence::JustRead));
        let others = frames
            .iter()
            .chain(&*self.named)
            .map(PathBuf::as_path)
            .chain(self.read_earlier.iter().rev().map(|path| &**path));
        just_read.chain(others.map(|path| (path, Evidence::Involved)))
    }

    /// The directories to search, the likeliest first.
    pub fn directories(&self, frames: &[PathBuf]) -> Vec<PathBuf> {
        let (own, foreign): (Vec<_>, Vec<_>) = frames.iter().partition(|file| is_users_source(&file.to_string_lossy()));
        let mut near = Vec::new();
        for file in own {
            near.extend(project_directory(&self.directory, &file.to_string_lossy()));
            // Kernels lie beside the host's source, or in a sibling of its directory, but not in another checkout.
            let is_below_top = |directory: &&Path| *directory != self.directory && !directory.join(".git").exists();
            near.extend(file.parent().map(PathBuf::from));
            near.extend(file.parent().filter(is_below_top).and_then(Path::parent).map(PathBuf::from));
        }
        near.extend(
            self.named.iter().chain(foreign).filter_map(|file| package(file).or(file.parent().map(PathBuf::from))),
        );
        let frames = self.calls.iter().flat_map(|stack| stack.0.iter());
        for module in frames.filter(|frame| !frame.is_script() && !frame_filter::is_runtime(&frame.module)) {
            near.extend(resource_directories(Path::new(&*module.module)));
        }
        near.retain(|directory| !is_too_wide(directory));
        let current = [self.directory.clone(), working_directory()];
        current.into_iter().filter(|directory| directory.parent().is_some()).chain(near).collect()
    }
}

/// The directory of the Python package that holds a file.
fn package(file: &Path) -> Option<PathBuf> {
    let file = file.to_str()?;
    let (packages, inside) = split_package(file)?;
    Some(Path::new(packages).join(inside.split(['/', '\\']).next()?))
}

/// Where an executable or a library may have its data.
fn resource_directories(module: &Path) -> impl Iterator<Item = PathBuf> {
    let directory = module.parent().filter(|_| !is_in_system_directory(&module.to_string_lossy()));
    let shared =
        module.ancestors().nth(2).zip(module.file_stem()).map(|(prefix, name)| prefix.join("share").join(name));
    package(module).or(directory.map(PathBuf::from)).into_iter().chain(shared)
}

/// Whether a directory holds unrelated things, as `/usr/include` and a home directory do.
fn is_too_wide(directory: &Path) -> bool {
    let is_shared = |directory: &Path| clsan_os::fs::SHARED_DIRECTORIES.map(Path::new).contains(&directory);
    let depth = directory.ancestors().count() - 1;
    depth == 0
        || is_shared(directory)
        || depth <= 2 && is_in_system_directory(&directory.join("").to_string_lossy())
        || std::env::home_dir().is_some_and(|home| home == directory)
}
