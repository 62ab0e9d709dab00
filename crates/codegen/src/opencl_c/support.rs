//! What has no form in OpenCL C 1.2, or needs the engine while the kernel runs.

use clsan_ir::graph::reverse_postorder;
use clsan_ir::memory_model::RELAXED;
use clsan_ir::{BlockId, ExecutionScope, Function, Inst, Op, RuntimeCall, Space, SyncOp, Type};
use clsan_passes::Code;

use crate::CodegenError;

/// The routines whose builtin takes a pointer.
const WITH_POINTER_RESULT: &[&str] = &["frexp", "lgamma_sign", "remquo_quotient"];

/// Whether a kernel can be lowered for a device. The error is a clause about the kernel, as in "it calls `printf`".
pub fn check_support(code: &Code) -> Result<(), CodegenError> {
    if !code.helpers.is_empty() {
        return Err(CodegenError::Unsupported("it has functions that are too large to inline".into()));
    }
    check_function(&code.body)
}

pub fn check_function(function: &Function) -> Result<(), CodegenError> {
    let mut insts = reverse_postorder(function, BlockId::ENTRY).into_iter().flat_map(|id| &function.block(id).insts);
    insts.find_map(|inst| why_unsupported(function, inst)).map_or(Ok(()), |why| Err(CodegenError::Unsupported(why)))
}

fn why_unsupported(function: &Function, inst: &Inst) -> Option<String> {
    let why = match &inst.op {
        Op::CallHook(_) => "it follows pointers that it reads from memory or makes from integers",
        Op::Sync(SyncOp::Barrier(ExecutionScope::WorkGroup)) | Op::RuntimeCall(RuntimeCall::Trap(_)) => return None,
        Op::Sync(SyncOp::AsyncCopy { .. } | SyncOp::WaitEvents) => "it makes asynchronous copies",
        Op::Sync(_) => "it calls sub-group or collective functions",
        Op::RuntimeCall(RuntimeCall::Printf(_)) => "it calls `printf`",
        Op::RuntimeCall(RuntimeCall::Unsupported(what)) => return Some(format!("it has {what}")),
        Op::RuntimeCall(RuntimeCall::SpaceOf) => "it asks which space a pointer is in",
        Op::RuntimeCall(_) => "it uses an image that is partly unwritten, or holds halves or sRGB",
        Op::LibCall(name) if WITH_POINTER_RESULT.iter().any(|start| name.starts_with(start)) => {
            "it calls `frexp`, `lgamma_r` or `remquo`"
        }
        Op::LibCall(name) if name.starts_with("quotient128") => "it divides 128-bit integers",
        Op::Atomic(atomic)
            if function.ty(*inst.results.first().or(inst.args.last())?).bits() < 32
                || function.ty(inst.args[0]) == Type::Ptr(Space::Private)
                || !atomic.is_opencl1 && function.bits(inst.args[1]) != Some(RELAXED) =>
        {
            "it has atomics that OpenCL 1.2 cannot express"
        }
        _ => return None,
    };
    Some(why.into())
}
