//! From raw host frames to the lines that the user wrote.

use clsan_diagnostic::{Frame, Location, Stack};
use clsan_os::library;

use super::{Modules, frame_filter};

/// A frame, or a function inlined in one.
pub struct ResolvedFrame {
    /// Without debug information the line is 0, and the file reads `app+0x1234`.
    pub location: Location,
    owner: Owner,
}

/// Whose code a frame is, from the most useful to show to the least.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Owner {
    UsersSource,
    UsersScript,
    UsersModule,
    InstalledScript,
    InstalledModule,
    Runtime,
    OpenCl,
}

impl ResolvedFrame {
    pub fn is_opencl(&self) -> bool {
        self.owner == Owner::OpenCl
    }

    pub fn is_users(&self) -> bool {
        self.owner <= Owner::UsersModule
    }

    pub fn is_runtime(&self) -> bool {
        self.owner >= Owner::Runtime
    }
}

/// The part of a stack to show, innermost first.
#[derive(Default)]
pub struct UsersFrames {
    pub frames: Vec<Location>,
    /// When the first frame is a Python package's: the frame that would be first if packages were passed over.
    pub outside_package: Option<Location>,
    /// The user's module that would have given lines, had it been built with `-g`.
    pub lacks_lines: Option<String>,
}

pub fn resolve(stack: &Stack, modules: &mut Modules) -> Vec<ResolvedFrame> {
    stack.0.iter().flat_map(|frame| resolve_frame(frame, modules)).collect()
}

fn resolve_frame(frame: &Frame, modules: &mut Modules) -> Vec<ResolvedFrame> {
    if let Some(location) = frame.as_script() {
        let owner = if library::is_users_source(&location.file) { Owner::UsersScript } else { Owner::InstalledScript };
        return vec![ResolvedFrame { location, owner }];
    }
    let file = format!("{}+{:#x}", library::file_name(&frame.module), frame.offset);
    let bare =
        |function, owner| vec![ResolvedFrame { location: Location { file, function, ..Location::default() }, owner }];
    if frame_filter::is_opencl(&frame.module) {
        return bare(None, Owner::OpenCl);
    }
    let module = modules.open(&frame.module);
    let function = module.as_ref().and_then(|module| module.function(frame.offset));
    if frame_filter::is_runtime(&frame.module) {
        return bare(function, Owner::Runtime);
    }
    let lines = module.map(|module| module.lines(frame.offset)).unwrap_or_default();
    if !lines.is_empty() {
        let owner =
            |at: &Location| if library::is_users_source(&at.file) { Owner::UsersSource } else { Owner::Runtime };
        return lines.into_iter().map(|location| ResolvedFrame { owner: owner(&location), location }).collect();
    }
    let owner = match function.as_deref().is_none_or(frame_filter::is_users_function) {
        false => Owner::Runtime,
        true if frame_filter::is_installed(&frame.module) => Owner::InstalledModule,
        true => Owner::UsersModule,
    };
    bare(function, owner)
}

pub fn users_frames(stack: &Stack, modules: &mut Modules) -> UsersFrames {
    let resolved = resolve(stack, modules);
    let Some(best) = resolved.iter().map(|frame| frame.owner).min() else { return UsersFrames::default() };
    let in_package = frames_in_package(&resolved, best);
    let mut frames: Vec<_> =
        resolved.into_iter().filter(|frame| frame.owner == best).map(|frame| frame.location).collect();
    if best > Owner::UsersScript {
        // Callers without lines, or in others' files, would not help the user.
        frames.truncate(1);
    }
    if !in_package.is_empty() {
        let outside_package = frames.first().cloned();
        let users = frames.into_iter().filter(|_| best == Owner::UsersScript);
        return UsersFrames {
            frames: in_package.into_iter().chain(users).collect(),
            outside_package,
            lacks_lines: None,
        };
    }
    if best >= Owner::Runtime {
        // A runtime's signatures run over several lines.
        frames[0].function = frames[0].function.as_deref().and_then(|name| name.split('(').next()).map(String::from);
    }
    let module = frames[0].file.rsplit_once('+').map(|(module, _)| module.to_owned());
    // A module whose PDB is missing was built with debug information, and the summary gives the right repair.
    let mut is_explained = |name: &str| {
        let frame = stack.0.iter().find(|frame| library::file_name(&frame.module) == name);
        frame.and_then(|frame| modules.open(&frame.module)).is_some_and(|module| module.has_notice())
    };
    let lacks_lines = module.filter(|name| best == Owner::UsersModule && !is_explained(name));
    UsersFrames { frames, outside_package: None, lacks_lines }
}

/// The frames to show of the installed Python package that made a call, if one did. Its callers within the package
/// are left out when the user's script can be shown instead.
fn frames_in_package(frames: &[ResolvedFrame], best: Owner) -> Vec<Location> {
    let count = match best {
        Owner::UsersScript => 1,
        Owner::InstalledScript => usize::MAX,
        _ => 0,
    };
    let inner = frames.iter().take_while(|frame| frame.owner != Owner::UsersScript);
    let scripts = inner.filter(|frame| frame.owner == Owner::InstalledScript).map(|frame| &frame.location);
    let Some(package) = scripts.clone().find_map(|at| frame_filter::package(&at.file)) else { return Vec::new() };
    scripts.filter(|at| frame_filter::package(&at.file) == Some(package)).take(count).cloned().collect()
}
