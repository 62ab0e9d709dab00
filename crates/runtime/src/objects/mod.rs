//! The objects that a program creates through the API.

pub mod block;
mod context;
mod kernel;
mod kernel_threads;
mod memory;
mod program;
mod queue;

use std::sync::Arc;

use clsan_diagnostic::problem::host::ObjectKind;
use clsan_engine::image;
pub use context::{Context, DeviceType};
pub use kernel::{Argument, IndirectAccess, Kernel};
pub(crate) use memory::Placement;
pub use memory::{ImageLayout, Memory, MemoryDescriptor, View};
use parking_lot::Mutex;
pub use program::{Build, BuildStatus, Program, Request};
pub use queue::{Event, Queue, QueueOrder};

use crate::handles::{Handle, Object};
use crate::order::{Status, Task, callbacks, scheduler};

pub struct Sampler {
    pub handle: Handle,
    pub context: Arc<Context>,
    pub settings: image::Sampler,
    /// Kept as given, only to answer queries.
    pub properties: Vec<u64>,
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

objects!(Context, Queue, Memory, Sampler, Program, Kernel, Event);

/// The callbacks that the program wants when an object is destroyed.
#[derive(Default)]
pub struct Destructors(Mutex<Vec<Box<dyn FnOnce() + Send>>>);

impl Destructors {
    pub fn add(&self, callback: impl FnOnce() + Send + 'static) {
        self.0.lock().push(Box::new(callback));
    }

    fn is_empty(&self) -> bool {
        self.0.lock().is_empty()
    }

    /// Posts the callbacks, newest first. Running them synchronises the host with `users`.
    fn post(&mut self, users: impl IntoIterator<Item = Arc<Task>> + Send + 'static) {
        let destructors = std::mem::take(self.0.get_mut());
        if !destructors.is_empty() {
            callbacks::post(move || {
                for task in users.into_iter().filter(|task| task.status() >= Status::Running) {
                    scheduler::synchronise(&task);
                }
                destructors.into_iter().rev().for_each(|destructor| destructor());
            });
        }
    }
}
