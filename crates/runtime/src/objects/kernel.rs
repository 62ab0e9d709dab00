//! Kernel objects and their arguments.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Weak};

use clsan_diagnostic::problem::host::{AllocationKind, BlockFamily, UsmKind};
use clsan_engine::{self as engine, KernelInfo, image};
use parking_lot::Mutex;

use super::kernel_threads::KernelThreads;
use super::{Memory, Program, Sampler, View};
use crate::Call;
use crate::handles::{self, Handle, ObjectId};
use crate::memory::Storage;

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

    fn is_same(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Value(one), Self::Value(other)) => one == other,
            (Self::Memory { id: one, .. }, Self::Memory { id: other, .. })
            | (Self::Sampler { id: one, .. }, Self::Sampler { id: other, .. }) => one == other,
            (Self::Address(one), Self::Address(other)) | (Self::Local(one), Self::Local(other)) => one == other,
            _ => false,
        }
    }

    pub fn sampler(sampler: &Sampler) -> Self {
        Self::Sampler { id: sampler.handle.id(), settings: sampler.settings }
    }
}

/// The blocks that a kernel may reach through pointers in memory, beside those that are its arguments.
#[derive(Clone, Default)]
pub struct IndirectAccess {
    pub is_unlimited: bool,
    /// Whether it may reach all USM of each [`UsmKind`].
    kinds: [bool; 3],
    /// Addresses inside blocks, in order: one list for SVM and one for USM.
    listed: [Option<Arc<[usize]>>; 2],
}

impl IndirectAccess {
    pub fn allow(&mut self, kind: UsmKind, is_allowed: bool) {
        self.kinds[kind as usize] = is_allowed;
    }

    pub fn allows_all(&self, kind: UsmKind) -> bool {
        self.kinds[kind as usize]
    }

    /// Replaces the list for a family of blocks.
    pub fn list(&mut self, family: BlockFamily, mut addresses: Vec<usize>) {
        addresses.sort_unstable();
        self.listed[family as usize] = Some(addresses.into());
    }

    pub(crate) fn allows(&self, storage: &Storage) -> bool {
        let addresses = storage.record.addresses();
        let is_in = |list: &Arc<[usize]>| {
            list.get(list.partition_point(|&address| address < addresses.start))
                .is_some_and(|at| addresses.contains(at))
        };
        // Memory without a context is no block of the program's.
        self.is_unlimited
            || storage.context.get().is_none()
            || storage.is_resident.load(Relaxed)
            || matches!(storage.record.kind, AllocationKind::Usm(kind) if self.allows_all(kind))
            || self.listed.iter().flatten().any(is_in)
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
    pub indirect: Mutex<IndirectAccess>,
    pub(crate) threads: KernelThreads,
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
        let threads = KernelThreads::new(code.info().parameters.len());
        // The runtimes of SYCL and OpenMP declare what their kernels need, so their users cannot forget to.
        let has_runtime = code.info().is_sycl || code.info().is_target_region;
        let indirect = IndirectAccess { is_unlimited: has_runtime, ..IndirectAccess::default() }.into();
        let make = |handle| Self { handle, program, name, code, executable, arguments, indirect, threads, _counted };
        handles::create(call, make)
    }

    pub fn duplicate(&self, call: Call) -> Arc<Self> {
        let copy = Self::new(call, self.program.clone(), self.executable.clone(), self.code.clone());
        *copy.arguments.lock() = self.arguments.lock().clone();
        *copy.indirect.lock() = self.indirect.lock().clone();
        copy
    }

    pub fn set_argument(&self, index: usize, argument: Argument, call: impl FnOnce() -> Call) {
        let mut arguments = self.arguments.lock();
        self.threads.on_set(index, || arguments[index].as_ref().is_none_or(|old| !old.is_same(&argument)), call);
        let old = arguments[index].replace(argument);
        // The old value may be the last owner of some memory, so it is dropped outside the lock.
        drop((arguments, old));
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
