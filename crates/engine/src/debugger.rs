//! Under a debugger, kernels run in baseline code with source lines and variables, and stop at the first work-item of each error.

use std::cell::RefCell;
use std::io::Write;
use std::path::Path;
use std::sync::OnceLock;
use std::sync::atomic::AtomicU8;
use std::sync::atomic::Ordering::Relaxed;

use clsan_codegen::{Debugging, RegionFn, Storage};
use clsan_ir::abi::Context;
use clsan_ir::{SourceFile, SourceLoc, SourceLocId, SourceLocs};
use clsan_passes::{ObjectKind, PreparedKernel};
use rustc_hash::FxHashMap;

use crate::api::Sink;

/// When this is set, generated code clears it and traps as soon as the running hook returns.
static PAUSE: AtomicU8 = AtomicU8::new(0);

/// Only gdb and lldb read the lines of generated code. Other debuggers stop after the launch, as the finding is sent.
pub fn is_attached() -> bool {
    static ATTACHED: OnceLock<bool> = OnceLock::new();
    *ATTACHED.get_or_init(|| {
        clsan_os::debugger::tracer_name().is_some_and(|name| name.contains("gdb") || name.contains("lldb"))
    })
}

pub fn debugging<'a>(
    prepared: &'a PreparedKernel,
    sink: &dyn Sink,
    place_of: &'a dyn Fn(SourceLocId) -> (String, u32),
) -> Debugging<'a> {
    let storage = |index: usize| match prepared.objects[index] {
        ObjectKind::Private { offset, .. } => Storage::Frame(offset),
        _ => Storage::Object(index),
    };
    let own_text = "/* clsan runs the work-items of a group in turn. `step` goes into the next one. */\n";
    Debugging {
        locs: &prepared.locs,
        variables: prepared.shown.iter().map(|(index, variable)| (variable, storage(*index))).collect(),
        place_of,
        own_file: save(&sink.source_directory(), "work-items.c", own_text),
        pause_flag: PAUSE.as_ptr() as u64,
    }
}

pub fn pause(why: &str) {
    announce(why);
    PAUSE.store(1, Relaxed);
}

/// Stops on the line of a sync point, with the variables of a work-item in the group that `context` describes.
/// `region` is the one that follows the sync point, in code that was compiled with [`debugging`].
pub fn visit(why: &str, region: RegionFn, context: &Context, item: u32) {
    announce(why);
    let mut context = Context { is_visit: 1, ..context.clone() };
    // SAFETY: on a visit the region only reads the context's fields and sets its `item`, and calls no hook.
    unsafe { region(&mut context, item.into(), u64::from(item) + 1) }
}

fn announce(why: &str) {
    // The stop itself says enough if nobody reads this.
    let _ =
        writeln!(std::io::stderr(), "clsan: stopped for {why}; `continue` goes on, and the finding follows the launch");
}

/// Stops for a finding that was made while no generated code was running.
pub fn pause_here_if_asked() {
    if PAUSE.swap(0, Relaxed) != 0 {
        clsan_os::debugger::stop_here();
    }
}

/// Finds the file and the line at which a debugger shows each location.
pub struct Places<'a> {
    locs: &'a SourceLocs,
    sink: &'a dyn Sink,
    /// By file and line.
    known: RefCell<FxHashMap<(u32, u32), (String, u32)>>,
}

impl<'a> Places<'a> {
    pub fn new(locs: &'a SourceLocs, sink: &'a dyn Sink) -> Self {
        Self { locs, sink, known: RefCell::default() }
    }

    pub fn of(&self, id: SourceLocId) -> (String, u32) {
        let &SourceLoc { file, line, .. } = self.locs.get(id);
        let find = || match self.sink.locate(self.locs.own_location(id)) {
            Some(place) => (place.file, place.line),
            None => (self.path_of(self.locs.file(id)), line),
        };
        self.known.borrow_mut().entry((file, line)).or_insert_with(find).clone()
    }

    /// A source that came from a string is saved for as long as the run lasts.
    fn path_of(&self, file: &SourceFile) -> String {
        if file.text.is_empty() || Path::new(&file.name).is_file() {
            return file.name.clone();
        }
        let name = format!("program-{:08x}.cl", crc32fast::hash(file.text.as_bytes()));
        save(&self.sink.source_directory(), &name, &file.text)
    }
}

fn save(directory: &Path, name: &str, text: &str) -> String {
    let path = directory.join(name);
    // Without the file the debugger still shows line numbers.
    let _ = std::fs::File::create_new(&path).and_then(|mut saved| saved.write_all(text.as_bytes()));
    path.to_string_lossy().into_owned()
}
