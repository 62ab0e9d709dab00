//! The objects that Level Zero has beyond the runtime's. An image is the runtime's `Memory`, and a sampler its own.
//!
//! The API counts no references, so an object may be destroyed while others still point to it.

use std::collections::BTreeMap;
use std::ffi::CString;
use std::sync::{Arc, Weak};

use clsan_diagnostic::Kind;
use clsan_diagnostic::problem::host::{ObjectKind, Subject};
use clsan_engine::Unit;
use clsan_engine::spirv::Linkage;
use clsan_os::heap::LentText;
use clsan_runtime::findings::detail;
use clsan_runtime::handles::{Handle, Object, ObjectRecord};
use clsan_runtime::objects as runtime;
use clsan_runtime::order::LastUses;
use parking_lot::Mutex;

use super::error::Result;
use super::submission::{Command, Signal, Stream};
use super::sys::{EventDesc, QueueDesc};

pub struct Context {
    pub handle: Handle,
    pub inner: Arc<runtime::Context>,
}

pub struct Queue {
    pub handle: Handle,
    pub context: Arc<Context>,
    pub descriptor: QueueDesc,
    pub stream: Arc<Stream>,
}

pub struct CommandList {
    pub handle: Handle,
    pub context: Arc<Context>,
    pub ordinal: u32,
    pub mode: ListMode,
}

pub enum ListMode {
    Immediate { index: u32, stream: Arc<Stream> },
    Recorded { is_in_order: bool, recording: Mutex<Recording> },
}

#[derive(Default)]
pub struct Recording {
    pub commands: Vec<Arc<Command>>,
    pub is_closed: bool,
    /// The submitted copies of those commands that use memory.
    pub uses: Arc<LastUses>,
}

pub struct EventPool {
    pub handle: Handle,
    pub context: Arc<Context>,
    pub flags: u32,
    pub count: u32,
    pub is_counter_based: bool,
    /// The latest event at each index.
    pub events: Mutex<BTreeMap<u32, Weak<Event>>>,
}

pub struct Event {
    pub handle: Handle,
    pub pool: Arc<EventPool>,
    pub descriptor: EventDesc,
    /// A counter-based event gets a new one for each command that signals it.
    pub signal: Mutex<Arc<Signal>>,
}

pub struct Fence {
    pub handle: Handle,
    pub queue: Arc<Queue>,
    pub signal: Arc<Signal>,
}

pub struct Module {
    pub handle: Handle,
    pub context: Arc<Context>,
    pub units: Vec<Unit>,
    pub kernel_names: Vec<LentText>,
    pub linkages: Vec<Linkage>,
    /// Modules that are linked dynamically come to share one.
    pub program: Mutex<Arc<runtime::Program>>,
    /// The imports that no module has supplied yet.
    pub unresolved: Mutex<Vec<String>>,
    pub uses: LastUses,
}

pub struct BuildLog {
    pub handle: Handle,
    pub text: String,
}

pub struct Kernel {
    pub handle: Handle,
    pub module: Arc<Module>,
    pub inner: Arc<runtime::Kernel>,
    pub group_size: Mutex<Option<[u64; 3]>>,
    pub offset: Mutex<[u64; 3]>,
    pub attributes: CString,
}

macro_rules! objects {
    ($($name:ident),*) => {$(
        impl Object for $name {
            const KIND: ObjectKind = ObjectKind::$name;

            fn handle(&self) -> &Handle {
                &self.handle
            }
        }
    )*};
}

objects!(Context, Queue, CommandList, EventPool, Event, Fence, Module, BuildLog, Kernel);

/// What is known of an object, if the program has destroyed it.
pub fn destroyed(object: &impl Object) -> Option<ObjectRecord> {
    object.handle().id().record().filter(|record| record.references == 0)
}

/// Checks the object that a `child` was made from, and cannot be used without.
pub fn check_parent<T: Object>(child: ObjectKind, parent: &T) -> Result {
    let Some(record) = destroyed(parent) else { return Ok(()) };
    let error = error!(INVALID_ARGUMENT, "{} is used after its {} was destroyed", child.a_noun(), T::KIND.noun());
    let subject = Subject::Object { created: detail(record.created.stack), released: record.released.map(detail) };
    Err(error.kind(Kind::InvalidHandle).about(subject))
}

impl Context {
    /// `kind` is that of the object which has the `other` context.
    pub fn check_same(&self, other: &runtime::Context, kind: ObjectKind) -> Result {
        ensure!(std::ptr::eq(&*self.inner, other), INVALID_ARGUMENT, "the {} belongs to another context", kind.noun());
        Ok(())
    }
}

impl Event {
    pub fn current(&self) -> Arc<Signal> {
        self.signal.lock().clone()
    }
}
