//! The memory that a kernel's problem is about.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::problem::openmp::MapClause;
use crate::{Detail, Layout, Location, Shape, Stack};

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct MemoryObject {
    pub name: ObjectName,
    pub binding: Binding,
    pub kind: MemoryKind,
    pub size: u64,
    /// The offset of a sub-buffer in its buffer.
    pub start: usize,
    /// Where the host created it. `None` for memory that the kernel's source declares, and if no call of the user's did.
    pub created: Option<Stack>,
    /// The OpenMP clause that put it on the device.
    pub clause: Option<Arc<MapClause>>,
    /// The type of the whole object, or of the elements that a parameter points to.
    pub layout: Detail<Option<Arc<Layout>>>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum ObjectName {
    /// An identifier or an expression of the source, such as `view.data`.
    Source(String),
    Argument(usize),
    Temporary,
    Constant,
    /// A vector of an ESIMD kernel.
    Vector,
    /// What an ESIMD kernel reserves with `slm_init` and `slm_allocator`.
    SharedLocalMemory,
    /// Reached through an unknown field of the struct argument of this name.
    BehindPointerIn(String),
    /// Data of an OpenMP program without debug information.
    Mapped,
    Unnamed(MemoryKind),
}

/// How the kernel came by an object.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Binding {
    /// As the argument of this index.
    Parameter(usize),
    /// By declaring it, in the address space of this name.
    Variable { space: String, size: u64, declared: Option<Location> },
    /// Through a pointer that was loaded from memory or made from an integer.
    Indirect,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum RegionKind {
    Buffer,
    SubBuffer,
    Image,
    Svm,
    Usm,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum MemoryKind {
    /// Global or constant memory.
    Region(RegionKind),
    Local,
    /// An argument that is passed by value.
    Value,
    /// Private memory, host memory, or none.
    Other,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum HostMemory {
    Stack,
    Heap,
    /// Data of an executable or library.
    Static,
    /// Any other mapping.
    Mapped,
}

/// A part of an object.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Part {
    /// As the source would write it, such as `rays[3].origin`.
    Path(String),
    Pixel(Vec<u64>, ObjectName),
    Byte(u64, ObjectName),
}

impl MemoryObject {
    pub fn is_variable(&self) -> bool {
        matches!(self.binding, Binding::Variable { .. })
    }

    pub fn is_global(&self) -> bool {
        matches!(self.kind, MemoryKind::Region(_))
    }

    pub fn layout(&self) -> Option<&Layout> {
        self.layout.0.as_deref()
    }

    /// The type that the object is an array of.
    pub fn element(&self) -> Option<&Layout> {
        let mut layout = self.layout()?;
        let is_pointee = matches!(self.binding, Binding::Parameter(_)) && self.kind != MemoryKind::Value;
        let is_array = is_pointee || matches!(layout.shape, Shape::Array { .. });
        while let Shape::Array { element, .. } = &layout.shape {
            layout = element;
        }
        Some(layout).filter(|layout| is_array && layout.size > 0)
    }

    /// The lengths of a variable that is a multidimensional array, from the outermost.
    pub fn array_lengths(&self) -> Option<Vec<u64>> {
        let mut layout = self.layout()?;
        let mut lengths = Vec::new();
        while let Shape::Array { element, .. } = &layout.shape {
            lengths.push(layout.size.checked_div(element.size).filter(|&length| length > 0)?);
            layout = element;
        }
        Some(lengths).filter(|lengths| lengths.len() > 1 && self.is_variable())
    }
}
