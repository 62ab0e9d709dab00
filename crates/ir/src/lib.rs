//! clsan's intermediate representation: a small, typed, scalar SSA form for kernels.
//!
//! A [`Module`] holds [`Function`]s, which hold [`Block`]s of [`Inst`]s. [`Op`] lists what an instruction can do,
//! [`Builder`] appends instructions, and [`text`] prints and parses modules.
//!
//! - **Every value is a scalar.** The front ends flatten a vector or a struct into a list of scalars, its *lanes*,
//!   so an instruction may have several results. A `half` is an `i16`, which library calls convert.
//! - **Blocks take parameters** in place of phi nodes, as in Cranelift. A constant is a value that no instruction
//!   defines.
//! - **Nothing is undefined behaviour.** Arithmetic wraps, and an uninitialised value reads as 0. What the source
//!   language forbids stays visible in the code, for the checks to find.
//!
//! # What the verifier guarantees
//!
//! In a function that passes [`verify`], for every block that the entry reaches:
//!
//! - No edge leads to the entry block.
//! - Each value has one definition, which dominates its uses.
//! - An edge's arguments have the types of its target's parameters, and a `return` those of the function's results.
//! - A branch tests an `i1`. A switch tests an integer, and has an edge for each case and a default.
//! - An instruction has the arguments and results that its [`Op`] documents. No load or store moves an `i1`.
//!
//! It sees one function, so it does not check ids that refer to the module. Nor does it check the operands of
//! [`Op::Call`], [`Op::LibCall`], [`Op::Sync`] and [`Op::RuntimeCall`], how many an atomic or a hook takes, or that
//! an arithmetic opcode suits integers rather than floats.

#![forbid(unsafe_code)]

pub mod abi;
mod builder;
pub mod control;
mod entities;
mod fold;
mod function;
pub mod graph;
mod kernel;
mod macros;
mod module;
mod op;
mod source_loc;
pub mod text;
mod types;
mod verify;

pub use builder::Builder;
pub use cranelift_entity::EntityRef;
pub use entities::{BlockId, FunctionId, SiteId, SourceLocId, SubObjectId, Value, VariableId};
pub use fold::{can_evaluate, evaluate};
pub use function::{Block, Constant, Edge, Function, Inst, Mention, MentionKind, Terminator, Values};
pub use kernel::{ImageAccess, ImageKind, KernelInfo, Parameter, ParameterKind};
pub(crate) use macros::named_enum;
pub use module::{Container, EntryPoint, Module, Relocation, SubObject, SubObjectKind, Variable, VariableRole};
pub use op::{
    Atomic, AtomicOp, Binary, Cast, Collective, Compare, DeviceCheck, ExecutionScope, ImageQuery, MemFlags, Op,
    Precondition, PrintfArgument, Query, ReduceOp, RuntimeCall, SyncOp, TexelType, Unary, memory_model, named_barrier,
};
pub use source_loc::{SourceFile, SourceLoc, SourceLocs, SourceRange};
pub use types::{Space, Type};
pub use verify::{VerifyError, verify};
