//! From raw host frames to the lines that the user wrote.

use clsan_diagnostic::{Frame, Location, Stack};

use super::frame_filter;
use crate::symbolize::Modules;

/// A frame, or a function inlined in one.
pub struct Step {
    /// Without debug information the line is 0, and the file reads `app+0x1234`.
    pub location: Location,
    owner: Owner,
}

/// Whose code a step is, from the most telling to the least.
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

impl Step {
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
    /// The user's module that would have given lines, had it been built with `-g`.
    pub lacks_lines: Option<String>,
}

pub fn steps(stack: &Stack, modules: &mut Modules) -> Vec<Step> {
    stack.0.iter().flat_map(|frame| steps_in(frame, modules)).collect()
}

fn steps_in(frame: &Frame, modules: &mut Modules) -> Vec<Step> {
    if let Some(location) = frame.as_script() {
        let owner =
            if frame_filter::is_users_source(&location.file) { Owner::UsersScript } else { Owner::InstalledScript };
        return vec![Step { location, owner }];
    }
    let file = format!("{}+{:#x}", frame_filter::file_name(&frame.module), frame.offset);
    let bare = |function, owner| vec![Step { location: Location { file, function, ..Location::default() }, owner }];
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
            |at: &Location| if frame_filter::is_users_source(&at.file) { Owner::UsersSource } else { Owner::Runtime };
        return lines.into_iter().map(|location| Step { owner: owner(&location), location }).collect();
    }
    let owner = match function.as_deref().is_none_or(frame_filter::is_users_function) {
        false => Owner::Runtime,
        true if frame_filter::is_installed(&frame.module) => Owner::InstalledModule,
        true => Owner::UsersModule,
    };
    bare(function, owner)
}

pub fn users_frames(stack: &Stack, modules: &mut Modules) -> UsersFrames {
    let steps = steps(stack, modules);
    let Some(best) = steps.iter().map(|step| step.owner).min() else { return UsersFrames::default() };
    let mut frames: Vec<_> = steps.into_iter().filter(|step| step.owner == best).map(|step| step.location).collect();
    if best > Owner::UsersScript {
        // Bare offsets and others' files say little, and what calls `main` says nothing.
        frames.truncate(1);
    }
    let module = frames[0].file.rsplit_once('+').map(|(module, _)| module.to_owned());
    UsersFrames { frames, lacks_lines: module.filter(|_| best == Owner::UsersModule) }
}
