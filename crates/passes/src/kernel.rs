//! One kernel with everything it calls, and the memory it can name.

use std::collections::BTreeSet;

use clsan_ir::{Constant, EntityRef, Function, Module, SourceLocs, Space, Value, VariableId};

use crate::canonicalise::Inlined;
use crate::{Sites, Usage};

/// Private variables keep this far apart, so that a pointer just past one is not inside the next.
const PRIVATE_GAP: u64 = 8;
/// Each variable starts where any access that fits in it is aligned.
pub const MAX_ALIGN: u64 = 128;

/// The functions of a kernel. [`clsan_ir::Op::Call`] indexes `helpers`.
#[derive(Clone, Debug)]
pub struct Code {
    pub body: Function,
    pub helpers: Vec<Function>,
    pub sites: Sites,
}

impl Code {
    /// The helpers, then the body.
    pub fn functions(&self) -> impl Iterator<Item = &Function> {
        self.helpers.iter().chain([&self.body])
    }

    /// Runs `pass` on each function, and tells it whether that is the body.
    #[track_caller]
    pub fn rewrite(&mut self, mut pass: impl FnMut(&mut Function, &mut Sites, bool)) {
        self.helpers.iter_mut().for_each(|helper| pass(helper, &mut self.sites, false));
        pass(&mut self.body, &mut self.sites, true);
        for function in self.functions() {
            debug_verify(function);
        }
    }
}

/// In a debug build, panics at the caller's line if the pass there has left malformed IR.
#[track_caller]
pub fn debug_verify(function: &Function) {
    if cfg!(debug_assertions)
        && let Err(error) = clsan_ir::verify(function)
    {
        panic!("the pass at {} made malformed IR {error}", std::panic::Location::caller());
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ObjectKind {
    Parameter,
    /// What a null or unknown pointer belongs to. It has no bytes.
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
    /// The parameters, then nowhere, then the variables in order. [`Constant::Object`] indexes this.
    pub objects: Vec<ObjectKind>,
    pub parameters: usize,
    /// The size of all private variables, which is also the distance to their written-state.
    pub private_bytes: u64,
    /// The greatest alignment among them.
    pub private_align: u64,
    pub usage: Usage,
    pub is_sycl: bool,
    /// By object: the size of its elements, if it can be laid out by lanes.
    pub interleaved: Vec<Option<u8>>,
}

impl PreparedKernel {
    pub fn new(module: &Module, Inlined { body, helpers, locs }: Inlined) -> Self {
        let parameters = body.params().len();
        let code = Code { body, helpers, sites: Sites::default() };
        let mut variables = BTreeSet::new();
        for function in code.functions() {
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
            let &clsan_ir::Variable { space, size, align, .. } = &module.variables[variable.index()];
            if space != Space::Private {
                return ObjectKind::Shared { variable, size };
            }
            let align = size.next_power_of_two().min(MAX_ALIGN).max(align);
            private_align = private_align.max(align);
            let offset = end.next_multiple_of(align);
            end = offset + size + PRIVATE_GAP;
            ObjectKind::Private { variable, offset, size }
        }));
        Self {
            code,
            locs,
            objects,
            parameters,
            private_bytes: end.next_multiple_of(8),
            private_align,
            usage: Usage::default(),
            is_sycl: false,
            interleaved: Vec::new(),
        }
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

/// The index of the object that `value` stands for, if that is known.
pub fn known_object(function: &Function, value: Value) -> Option<u32> {
    match function.constant(value)? {
        Constant::Object(index) => Some(index),
        _ => None,
    }
}
