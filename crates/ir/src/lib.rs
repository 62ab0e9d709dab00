//! A small typed SSA form for kernels, with source places.
//!
//! Every value is a scalar: front ends flatten vectors and structs into lanes, so an instruction has a list of
//! arguments and a list of results. A `half` is an `i16` that routines convert. Blocks take parameters instead of
//! holding phi nodes. Nothing here is undefined behaviour: arithmetic wraps, and what a kernel may not do is left
//! for the checks to find.

#![forbid(unsafe_code)]

pub mod abi;
mod builder;
mod fold;
mod function;
pub mod graph;
mod kernel;
mod locs;
mod module;
mod op;
pub mod text;
mod types;
mod verify;

pub use builder::Builder;
pub use cranelift_entity::EntityRef;
pub use function::{Block, BlockId, Constant, Edge, Function, Inst, Terminator, Value, Values};
pub use kernel::{ImageAccess, ImageKind, KernelInfo, Parameter, ParameterKind};
pub use locs::{SourceFile, SourceLoc, SourceLocs};
pub use module::{
    Container, EntryPoint, FunctionId, Module, Relocation, SourceLocId, SubObject, SubObjectId, SubObjectKind,
    Variable, VariableId,
};
pub use op::{
    Atomic, AtomicOp, Binary, Cast, Collective, Compare, ExecutionScope, ImageQuery, MemFlags, Op, PrintfArgument,
    Query, ReduceOp, RuntimeCall, SiteId, SyncOp, TexelType, Unary, memory_model,
};
pub use types::{Space, Type};
pub use verify::{VerifyError, verify};

/// Declares an enum whose variants have names in the text form.
macro_rules! named_enum {
    ($(#[$doc:meta])* $name:ident { $($(#[$variant_doc:meta])* $variant:ident = $text:literal,)* }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum $name {
            $($(#[$variant_doc])* $variant,)*
        }

        impl $name {
            pub const ALL: &[Self] = &[$(Self::$variant),*];

            pub fn name(self) -> &'static str {
                match self {
                    $(Self::$variant => $text,)*
                }
            }

            pub fn from_name(name: &str) -> Option<Self> {
                Self::ALL.iter().copied().find(|variant| variant.name() == name)
            }
        }
    };
}
pub(crate) use named_enum;
