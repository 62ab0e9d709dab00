//! Kernel objects and their arguments.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Weak};

use clsan_engine::{self as engine, KernelInfo, image};
use parking_lot::Mutex;

use super::{Memory, Program, Sampler, View};
use crate::Call;
use crate::handles::{self, Handle, ObjectId};

/// Setting an argument does not retain its object. Enough is kept here to run a launch after the object's release.
#[derive(Clone)]
pub enum Argument {
    Value(Vec<u8>),
    Memory {
        object: Weak<Memory>,
        id: ObjectId,
        view: Arc<View>,
    },
    /// Shared virtual memory, or null. It is looked up at each launch.
    Address(usize),
    Local(usize),
    Sampler {
        id: ObjectId,
        settings: image::Sampler,
    },
}

impl Argument {
    pub fn memory(memory: &Arc<Memory>) -> Self {
        Self::Memory { object: Arc::downgrade(memory), id: memory.handle.id(), view: memory.view.clone() }
    }

    /// The views among `arguments` that alias SVM or USM.
    pub(crate) fn shared_views(arguments: &[Self]) -> Vec<Arc<View>> {
        let views =
            arguments.iter().filter_map(|given| if let Self::Memory { view, .. } = given { Some(view) } else { None });
        views.filter(|view| view.is_shared()).cloned().collect()
    }

    pub fn sampler(sampler: &Sampler) -> Self {
        Self::Sampler { id: sampler.handle.id(), settings: sampler.settings }
    }
}

pub struct Kernel {
    pub handle: Handle,
    pub program: Arc<Program>,
    pub name: Arc<str>,
    pub code: Arc<engine::LinkedKernel>,
    /// Owns what the kernels of a program share, such as its global variables.
    pub(crate) executable: Arc<engine::Program>,
    pub arguments: Mutex<Vec<Option<Argument>>>,
}

impl Kernel {
    pub fn new(
        call: Call,
        program: Arc<Program>,
        executable: Arc<engine::Program>,
        code: Arc<engine::LinkedKernel>,
    ) -> Arc<Self> {
        program.kernel_objects.fetch_add(1, Relaxed);
        let name = code.info().name.as_str().into();
        let arguments = vec![None; code.info().parameters.len()].into();
        handles::create(call, |handle| Self { handle, program, name, code, executable, arguments })
    }

    pub fn duplicate(&self, call: Call) -> Arc<Self> {
        let copy = Self::new(call, self.program.clone(), self.executable.clone(), self.code.clone());
        *copy.arguments.lock() = self.arguments.lock().clone();
        copy
    }

    pub fn info(&self) -> &KernelInfo {
        self.code.info()
    }

    /// Bytes of local memory that a work-group takes with these arguments.
    pub fn local_bytes<'a>(&self, arguments: impl IntoIterator<Item = &'a Argument>) -> u64 {
        arguments.into_iter().fold(self.code.usage().local_bytes, |sum, argument| match argument {
            Argument::Local(size) => sum.saturating_add(*size as u64),
            _ => sum,
        })
    }
}

impl Drop for Kernel {
    fn drop(&mut self) {
        self.program.kernel_objects.fetch_sub(1, Relaxed);
    }
}
