//! Kernel objects and their arguments.

use std::sync::{Arc, Weak};

use clsan_engine::{self as engine, KernelInfo, image};
use parking_lot::Mutex;

use super::{Memory, Program, Sampler, View};
use crate::Call;
use crate::handles::{self, Handle, ObjectId};

/// Setting an argument does not retain its object. Enough is kept here to run a launch after the object's release.
#[derive(Clone)]
pub enum Argument {
    /// A copy of the bytes of a by-value argument.
    Value(Vec<u8>),
    /// A buffer or an image.
    Memory { object: Weak<Memory>, id: ObjectId, view: Arc<View> },
    /// An SVM or USM pointer, or null. It is looked up at each launch.
    Address(usize),
    /// This many bytes of local memory.
    Local(usize),
    /// A sampler object.
    Sampler { id: ObjectId, settings: image::Sampler },
}

impl Argument {
    pub fn memory(memory: &Arc<Memory>) -> Self {
        Self::Memory { object: Arc::downgrade(memory), id: memory.handle.id(), view: memory.view.clone() }
    }

    /// The views among `arguments` that alias SVM or USM.
    pub(crate) fn shared_views(arguments: &[Self]) -> Vec<Arc<View>> {
        let shared = |argument: &Self| match argument {
            Self::Memory { view, .. } if view.is_shared() => Some(view.clone()),
            _ => None,
        };
        arguments.iter().filter_map(shared).collect()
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
    _counted: Arc<()>,
}

impl Kernel {
    pub fn new(
        call: Call,
        program: Arc<Program>,
        executable: Arc<engine::Program>,
        code: Arc<engine::LinkedKernel>,
    ) -> Arc<Self> {
        let _counted = program.kernel_counter.clone();
        let name = code.info().name.as_str().into();
        let arguments = vec![None; code.info().parameters.len()].into();
        handles::create(call, |handle| Self { handle, program, name, code, executable, arguments, _counted })
    }

    pub fn duplicate(&self, call: Call) -> Arc<Self> {
        let copy = Self::new(call, self.program.clone(), self.executable.clone(), self.code.clone());
        *copy.arguments.lock() = self.arguments.lock().clone();
        copy
    }

    pub fn info(&self) -> &KernelInfo {
        self.code.info()
    }

    /// All the arguments, or a sentence that names those which have not been set.
    pub fn complete_arguments(&self) -> Result<Vec<Argument>, String> {
        let arguments = self.arguments.lock();
        arguments.iter().cloned().collect::<Option<_>>().ok_or_else(|| {
            let unset = self.info().parameters.iter().enumerate().filter(|(index, _)| arguments[*index].is_none());
            let unset: Vec<_> =
                unset.map(|(index, parameter)| format!("argument {index} (`{}`)", parameter.name)).collect();
            format!("kernel `{}` has no value for {}", self.name, unset.join(", "))
        })
    }

    /// Bytes of local memory that a work-group takes with these arguments.
    pub fn local_bytes<'a>(&self, arguments: impl IntoIterator<Item = &'a Argument>) -> u64 {
        arguments.into_iter().fold(self.code.usage().local_bytes, |sum, argument| match argument {
            Argument::Local(size) => sum.saturating_add(*size as u64),
            _ => sum,
        })
    }
}
