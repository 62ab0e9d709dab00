//! A whole program: functions, variables, kernels and their source.

use std::sync::Arc;
use std::sync::atomic::AtomicU8;

use clsan_diagnostic::{Layout, Shape};
use indexmap::IndexSet;
use rustc_hash::FxBuildHasher;

use crate::{
    EntityRef, Function, FunctionId, KernelInfo, SourceLocId, SourceLocs, SourceRange, Space, SubObjectId, VariableId,
};

/// A global or an `alloca`. Kernels cannot recurse, so a private variable has one static slot in each work-item.
#[derive(Clone, Debug)]
pub struct Variable {
    /// Empty for what the compiler made, such as a temporary or a string.
    pub name: String,
    pub space: Space,
    pub size: u64,
    pub align: u64,
    pub loc: SourceLocId,
    pub layout: Option<Arc<Layout>>,
    /// The first bytes of a global or constant variable's initialiser. The rest are zero.
    pub initial: Vec<u8>,
    pub relocations: Vec<Relocation>,
    pub role: VariableRole,
    /// The block that declares a private variable, in unoptimised code.
    pub scope: Option<SourceRange>,
    /// The number of a function's parameter, from 1.
    pub parameter: Option<u32>,
    /// What a pointer points to.
    pub pointee: Option<Arc<Layout>>,
}

/// What a variable stands for. Only ESIMD kernels have any but plain ones.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum VariableRole {
    #[default]
    Plain,
    /// A copy of a vector's lanes, so that code can index them. One function uses it, and reads only what it has stored.
    Vector,
    /// It has no memory, and is the origin of the lanes that a read's mask switched off. Its offsets count lanes.
    MaskedLanes,
    /// See [`KernelInfo::shared_local_memory`].
    SharedLocalMemory,
    /// A private variable at program scope, which a work-item's functions share.
    PrivateGlobal,
}

impl Variable {
    pub fn new(name: impl Into<String>, space: Space, size: u64, align: u64) -> Self {
        let loc = SourceLocId::default();
        let role = VariableRole::Plain;
        Self {
            name: name.into(),
            space,
            size,
            align,
            loc,
            layout: None,
            initial: vec![],
            relocations: vec![],
            role,
            scope: None,
            parameter: None,
            pointee: None,
        }
    }

    pub fn is_pointer(&self) -> bool {
        self.layout.as_ref().is_some_and(|layout| matches!(layout.shape, Shape::Pointer(_)))
    }

    /// The space that pointers to it must name, or `Generic` for any. A private temporary may stand for one of SPIR-V's
    /// built-in variables, which DPC++ reads as global memory.
    pub fn required_space(&self) -> Space {
        if self.space == Space::Private && self.name.is_empty() { Space::Generic } else { self.space }
    }
}

/// A pointer within a variable's initial value.
#[derive(Clone, Copy, Debug)]
pub struct Relocation {
    pub offset: u64,
    pub target: VariableId,
    pub addend: i64,
}

/// A part of an object with bounds of its own, such as an array inside a struct.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct SubObject {
    pub kind: SubObjectKind,
    pub name: String,
    pub size: u64,
    pub element_size: u64,
    /// Only a [`SubObjectKind::Field`] has one.
    pub container: Option<Container>,
    pub loc: SourceLocId,
}

/// The struct that holds a sub-object.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Container {
    /// The sub-object's offset in the struct.
    pub offset: u64,
    pub size: u64,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum SubObjectKind {
    /// An array inside the struct of this name.
    Field(String),
    /// An inner array of a multi-dimensional array.
    Row,
    /// An inner array whose elements are arrays too.
    Plane,
    /// The range of a SYCL accessor along this dimension.
    Range(u8),
    /// The empty bounds of a pointer to a variable whose function has returned.
    Expired,
    /// The empty bounds of an access to a variable from outside its block.
    OutOfScope,
    /// The empty bounds of an access through a pointer to another address space than its object's.
    WrongSpace,
}

impl SubObject {
    pub const fn unnamed(kind: SubObjectKind, size: u64, element_size: u64) -> Self {
        Self { kind, name: String::new(), size, element_size, container: None, loc: SourceLocId(0) }
    }
}

impl SubObjectId {
    /// The one [`SubObjectKind::Expired`], which is not stored in [`Module::sub_objects`].
    pub const EXPIRED: Self = Self((1 << crate::abi::sub_object_tag::SHIFT) - 1);
    /// Likewise the one [`SubObjectKind::OutOfScope`] and the one [`SubObjectKind::WrongSpace`].
    pub const OUT_OF_SCOPE: Self = Self(Self::EXPIRED.0 - 1);
    pub const WRONG_SPACE: Self = Self(Self::EXPIRED.0 - 2);
}

/// A kernel. Its function takes one value for each parameter; a parameter passed by value arrives as a pointer to
/// its bytes.
#[derive(Clone, Debug)]
pub struct EntryPoint {
    pub function: FunctionId,
    pub info: KernelInfo,
}

#[derive(Clone, Debug, Default)]
pub struct Module {
    pub functions: Vec<Function>,
    pub variables: Vec<Variable>,
    pub sub_objects: IndexSet<SubObject, FxBuildHasher>,
    pub kernels: Vec<EntryPoint>,
    /// Functions to run once, on one work-item, before any kernel.
    pub constructors: Vec<FunctionId>,
    /// The variables that the host can read and write, by the names it uses.
    pub host_variables: Vec<(String, VariableId)>,
    pub locs: SourceLocs,
    /// The flags of the coverage probes, if it has any. Flag 0 is set together with every other.
    pub coverage: Arc<[AtomicU8]>,
}

impl Module {
    pub fn sub_object(&self, id: SubObjectId) -> &SubObject {
        static EXPIRED: SubObject = SubObject::unnamed(SubObjectKind::Expired, 0, 1);
        static OUT_OF_SCOPE: SubObject = SubObject::unnamed(SubObjectKind::OutOfScope, 0, 1);
        static WRONG_SPACE: SubObject = SubObject::unnamed(SubObjectKind::WrongSpace, 0, 1);
        match id {
            SubObjectId::EXPIRED => &EXPIRED,
            SubObjectId::OUT_OF_SCOPE => &OUT_OF_SCOPE,
            SubObjectId::WRONG_SPACE => &WRONG_SPACE,
            _ => &self.sub_objects[id.index()],
        }
    }

    pub fn add_function(&mut self, function: Function) -> FunctionId {
        self.functions.push(function);
        FunctionId::new(self.functions.len() - 1)
    }

    pub fn add_variable(&mut self, variable: Variable) -> VariableId {
        self.variables.push(variable);
        VariableId::new(self.variables.len() - 1)
    }

    pub fn add_sub_object(&mut self, sub_object: SubObject) -> SubObjectId {
        SubObjectId::new(self.sub_objects.insert_full(sub_object).0)
    }
}
