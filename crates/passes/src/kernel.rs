//! One kernel with everything that it calls, and the objects that it can name.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::sync::atomic::AtomicU8;

use clsan_diagnostic::problem::kernel::InvalidAtomic;
use clsan_ir::{
    Constant, EntityRef, Inst, KernelInfo, Module, Op, SourceLocId, SourceLocs, Space, Variable, VariableId,
    VariableRole,
};
use rustc_hash::FxHashSet;

use crate::canonicalise::Casts;
use crate::site::OverflowSites;
use crate::values::Variables;
use crate::{Code, Usage};

/// The padding between private variables, so that a pointer just past one is not inside the next.
const PRIVATE_GAP: u64 = 8;
/// The alignment of the largest type, `long16`. A variable is aligned for any access that fits in it.
pub const MAX_ALIGN: u64 = 128;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ObjectKind {
    Parameter,
    /// The object of a null or unknown pointer. It has no bytes.
    Nowhere,
    Private {
        variable: VariableId,
        offset: u64,
        size: u64,
    },
    /// A local, constant or global variable.
    Shared {
        variable: VariableId,
        size: u64,
    },
}

#[derive(Clone)]
pub struct PreparedKernel {
    pub code: Code,
    pub locs: SourceLocs,
    /// See [`Module::coverage`].
    pub coverage: Arc<[AtomicU8]>,
    /// The parameters, then [`ObjectKind::Nowhere`], then the variables in order. [`Constant::Object`] indexes this.
    pub objects: Vec<ObjectKind>,
    pub parameters: usize,
    /// The size of all private variables, which is also the distance from each to its shadow.
    pub private_bytes: u64,
    /// The greatest alignment among them.
    pub private_align: u64,
    pub usage: Usage,
    /// The sync points that work-items may reach in different iterations of a loop.
    pub divergent_sync_points: FxHashSet<SourceLocId>,
    pub invalid_atomics: Vec<(SourceLocId, InvalidAtomic)>,
    pub casts: Casts,
    pub is_sycl: bool,
    /// See [`clsan_ir::KernelInfo::has_one_memory_order`].
    pub has_one_memory_order: bool,
    pub is_esimd: bool,
    /// The objects with the role [`VariableRole::Vector`].
    pub vectors: Vec<u32>,
    /// As in [`clsan_ir::KernelInfo`].
    pub assumes_finite: bool,
    /// By function, in the order of [`Code::functions`].
    pub overflow_sites: Vec<OverflowSites>,
    /// By object: the element size, if it is a private array that vectorised code can interleave.
    pub interleaved: Vec<Option<u8>>,
    pub variables: Variables,
    /// It comes from [`crate::prepare_for_debugger`].
    pub is_debugged: bool,
    /// If so, the variables that a debugger shows, each with the index of its object.
    pub shown: Vec<(usize, Variable)>,
}

impl PreparedKernel {
    pub fn new(module: &Module, code: Code, locs: SourceLocs, info: Option<&KernelInfo>) -> Self {
        let parameters = code.body.params().len();
        let mut variables = BTreeSet::new();
        for function in code.functions() {
            let mirrored = |inst: &Inst| if let Op::Mirror(variable, _) = inst.op { Some(variable) } else { None };
            variables.extend(function.insts().filter_map(mirrored));
            for value in function.blocks.iter().flat_map(|block| block.uses()) {
                if let Some(Constant::Address(variable)) = function.constant(value) {
                    variables.insert(variable);
                }
            }
        }
        let mut objects = vec![ObjectKind::Parameter; parameters];
        objects.push(ObjectKind::Nowhere);
        let mut end = 0u64;
        let mut private_align = 1;
        objects.extend(variables.into_iter().map(|variable| {
            let &Variable { space, size, align, .. } = &module.variables[variable.index()];
            if space != Space::Private {
                return ObjectKind::Shared { variable, size };
            }
            let align = size.next_power_of_two().min(MAX_ALIGN).max(align);
            private_align = private_align.max(align);
            let offset = end.next_multiple_of(align);
            end = offset + size + PRIVATE_GAP;
            ObjectKind::Private { variable, offset, size }
        }));
        let private_bytes = end.next_multiple_of(8);
        let (usage, casts, divergent_sync_points, invalid_atomics, interleaved, overflow_sites) = Default::default();
        let is_sycl = info.is_some_and(|info| info.is_sycl);
        let is_esimd = info.is_some_and(KernelInfo::is_esimd);
        let is_vector = |&index: &u32| match objects[index as usize] {
            ObjectKind::Private { variable, .. } => module.variables[variable.index()].role == VariableRole::Vector,
            _ => false,
        };
        let vectors = (0..objects.len() as u32).filter(is_vector).collect();
        let assumes_finite = info.is_some_and(|info| info.assumes_finite);
        Self {
            code,
            locs,
            coverage: module.coverage.clone(),
            objects,
            parameters,
            private_bytes,
            private_align,
            usage,
            divergent_sync_points,
            invalid_atomics,
            casts,
            is_sycl,
            has_one_memory_order: info.is_some_and(|info| info.has_one_memory_order()),
            is_esimd,
            vectors,
            assumes_finite,
            overflow_sites,
            interleaved,
            variables: Variables::default(),
            is_debugged: false,
            shown: Vec::new(),
        }
    }

    /// Marks the kernel as one for a debugger, and lists the variables that it shows.
    pub(crate) fn show_variables(&mut self, module: &Module) {
        let objects = self.objects.iter().enumerate().filter_map(|(index, object)| match *object {
            ObjectKind::Private { variable, .. } | ObjectKind::Shared { variable, .. } => Some((index, variable)),
            _ => None,
        });
        let shown = objects.filter(|&(_, variable)| crate::mirrors::is_shown(module, &self.locs, variable));
        self.shown = shown.map(|(index, variable)| (index, module.variables[variable.index()].clone())).collect();
        self.is_debugged = true;
    }

    pub fn nowhere(&self) -> u32 {
        self.parameters as u32
    }

    /// The index of a variable that the code names.
    pub fn object_of(&self, wanted: VariableId) -> u32 {
        let position = self.objects.partition_point(|object| match *object {
            ObjectKind::Private { variable, .. } | ObjectKind::Shared { variable, .. } => variable < wanted,
            _ => true,
        });
        position as u32
    }
}
