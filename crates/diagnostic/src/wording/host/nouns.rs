//! The names of objects, memory and commands. A driver uses the public ones in its reasons and notices.

use std::fmt::{self, Display, Formatter};

use crate::Interface;
use crate::problem::host::*;
use crate::problem::kernel::HostMemory;
use crate::wording::{self, Dialect, OPENCL, Text};

pub fn bytes(count: usize) -> String {
    wording::bytes(count as u64)
}

/// Help for a kernel that its `owner`, a program or a module, lacks.
pub fn list_kernels(owner: &str, names: &[&str]) -> String {
    const SHOWN: usize = 12;
    match names.len() {
        0 => format!("the {owner} has no kernels; a kernel is a function marked `kernel`"),
        1..=SHOWN => format!("the {owner} has: {}", names.join(", ")),
        count => format!("the {owner} has: {}, and {} more", names[..SHOWN].join(", "), count - SHOWN),
    }
}

impl Interface {
    pub fn name(self) -> &'static str {
        if self == Self::LevelZero { "Level Zero" } else { "OpenCL" }
    }
}

impl ObjectKind {
    pub fn noun(self) -> &'static str {
        match self {
            Self::Context => "context",
            Self::Queue => "command queue",
            Self::Memory => "memory object",
            Self::Sampler => "sampler",
            Self::Program => "program",
            Self::Kernel => "kernel",
            Self::Event => "event",
            Self::Module => "module",
            Self::BuildLog => "build log",
            Self::CommandList => "command list",
            Self::EventPool => "event pool",
            Self::Fence => "fence",
        }
    }

    pub fn a_noun(self) -> String {
        format!("{} {}", if matches!(self, Self::Event | Self::EventPool) { "an" } else { "a" }, self.noun())
    }
}

impl PointerClass {
    pub fn a_noun(self) -> &'static str {
        match self {
            Self::Svm => "an SVM pointer",
            Self::Usm => "a USM pointer",
            Self::MappedRegion => "a pointer into a mapped region",
            Self::Host(HostMemory::Stack) => "a pointer into the host's stack",
            Self::Host(HostMemory::Heap) => "a pointer into the host's heap",
            Self::Host(HostMemory::Static) => "a pointer to the host's static data",
            Self::Host(HostMemory::Mapped) => "a pointer to host memory",
        }
    }
}

impl AllocationKind {
    pub(super) fn a_noun(self) -> &'static str {
        match self {
            Self::Buffer => "a buffer",
            Self::Image => "an image",
            Self::CoarseSvm | Self::FineSvm => "an SVM block",
            Self::Usm(UsmKind::Host) => "a host USM block",
            Self::Usm(UsmKind::Device) => "a device USM block",
            Self::Usm(UsmKind::Shared) => "a shared USM block",
            Self::Staging => "a mapped region",
        }
    }

    /// The function that frees a block.
    pub(super) fn free_call(self, dialect: &Dialect) -> &'static str {
        if matches!(self, Self::Usm(_)) { dialect.usm_free } else { "clSVMFree" }
    }
}

impl BlockFamily {
    pub(super) fn noun(self) -> &'static str {
        if self == Self::Svm { "SVM" } else { "USM" }
    }
}

impl Access {
    pub(super) fn verb(self) -> &'static str {
        if self == Self::Read { "reads" } else { "writes" }
    }
}

impl CommandInfo {
    pub(super) fn noun(&self, dialect: &Dialect) -> String {
        self.kernel
            .as_ref()
            .map_or_else(|| format!("`{}`", dialect.call(&self.call.name)), |name| format!("kernel `{name}`"))
    }
}

impl Display for CommandInfo {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        f.write_str(&self.noun(&OPENCL))
    }
}

impl MemoryInfo {
    /// Whether the bounds are the object's own, and not just an upper bound.
    pub(super) fn is_exact(&self) -> bool {
        use MemoryClass::*;
        matches!(self.class, Device(_) | Heap | Stack(Some(_)) | Static(Some(_)))
    }

    /// `SVM` or `USM` for a block.
    pub(super) fn family(&self) -> Option<&'static str> {
        Some(self.class.allocation()?.family()?.noun())
    }

    /// Reads `a heap block of 16 bytes` or `` `values`, a stack variable of 16 bytes ``.
    pub(super) fn noun(&self) -> String {
        let size = bytes(self.bounds.len());
        match &self.class {
            MemoryClass::Device(kind) => format!("{} of {size}", kind.a_noun()),
            MemoryClass::Heap => format!("a heap block of {size}"),
            MemoryClass::Stack(Some(name)) => format!("`{name}`, a stack variable of {size}"),
            MemoryClass::Static(Some(name)) => format!("`{name}`, a static variable of {size}"),
            MemoryClass::Stack(None) => "a stack frame".into(),
            MemoryClass::Static(None) => "static data".into(),
            MemoryClass::ThreadLocal => "thread-local data".into(),
            MemoryClass::Mapped => "mapped memory".into(),
        }
    }

    /// What happened at its origin.
    pub(super) fn verb(&self) -> &'static str {
        match self.class {
            MemoryClass::Device(AllocationKind::Buffer | AllocationKind::Image) => "created",
            MemoryClass::Device(AllocationKind::Staging) => "mapped",
            MemoryClass::Device(_) | MemoryClass::Heap => "allocated",
            _ => "declared",
        }
    }

    /// Where the address lies: `8 bytes into`, `just past the end of` and so on.
    pub(super) fn position(&self) -> String {
        match self.bytes.start {
            address if address < self.bounds.start => format!("{} before", bytes(self.bounds.start - address)),
            address if address == self.bounds.start => "the start of".into(),
            address if address < self.bounds.end => format!("{} into", bytes(address - self.bounds.start)),
            address if address == self.bounds.end => "just past the end of".into(),
            address => format!("{} past the end of", bytes(address - self.bounds.end)),
        }
    }
}

impl Text {
    /// Adds a note that reads `{subject} a heap block of 16 bytes allocated at main.c:3`.
    pub(super) fn note_host_memory(self, subject: &str, memory: &MemoryInfo) -> Self {
        self.note_origin(format!("{subject} {}", memory.noun()), memory.verb(), &memory.origin.0)
    }

    pub(super) fn note_host_address(self, memory: &MemoryInfo) -> Self {
        self.note_host_memory(&format!("the address is {}", memory.position()), memory)
    }
}
