//! The problems that only ESIMD kernels have, and advice in ESIMD's terms for those that all kernels share.

use super::Text;
use crate::problem::kernel::{
    ArithmeticFault, BlockRule, Execution, KernelProblem, MemoryObject, ObjectName, Offsets, Operation, Signals,
    UninitOrigin, VectorOperation, Violation,
};
use crate::wording::bytes;

const MINUS_ONE: &str = "the surface's width and pitch are in bytes and its height in rows, each given minus 1";

/// `None` where the usual advice holds.
pub fn advice(problem: &KernelProblem, execution: &Execution) -> Option<String> {
    let operation = execution.lanes.map(|lanes| lanes.operation);
    Some(match problem {
        KernelProblem::Access { violation: Violation::Overrun(_, _, offsets), object, .. } => {
            overrun(operation, object, offsets)?
        }
        KernelProblem::Access { violation: Violation::Misaligned { offset, align, .. }, operation: access, .. } => {
            misaligned(operation?, *access, *offset, *align)?
        }
        KernelProblem::Uninit(UninitOrigin::Memory(ObjectName::SharedLocalMemory, ..), _) => {
            "shared local memory is not cleared for a group; store every byte that is read, then call `esimd::barrier()`"
                .into()
        }
        KernelProblem::Arithmetic { fault: ArithmeticFault::DivisionByZero { .. }, .. } if operation.is_some() => {
            "`merge` another divisor into the lanes that have 0, before dividing; the compiler assumes that none has".into()
        }
        KernelProblem::Arithmetic { fault: ArithmeticFault::Conversion { .. }, .. } => {
            "convert with `esimd::saturate`, or clamp the value first".into()
        }
        _ => return None,
    })
}

fn overrun(operation: Option<VectorOperation>, object: &MemoryObject, offsets: &Offsets) -> Option<String> {
    let MemoryObject { name, size, .. } = object;
    let is_before = offsets.first < 0;
    let needed = offsets.span.end;
    Some(match (operation, name) {
        (_, ObjectName::Vector) => {
            "keep the offset of `select`, `replicate` or a subscript, and each index of `iselect`, so that all lanes lie \
             inside the vector"
                .into()
        }
        (_, ObjectName::SharedLocalMemory) if *size == 0 => {
            format!("the kernel reserves none; call `slm_init<{needed}>()` at its start")
        }
        (_, ObjectName::SharedLocalMemory) if is_before => {
            "offsets count bytes from 0; test for the edge before subtracting".into()
        }
        (_, ObjectName::SharedLocalMemory) => {
            format!("the accesses need {needed} bytes; `slm_init` takes the size in bytes, for the whole group")
        }
        (Some(VectorOperation::Block), _) if is_before => {
            "a block has no mask for its lanes; handle the first block with a masked `gather` or `scatter`".into()
        }
        (Some(VectorOperation::Block), _) => format!(
            "a block moves all its lanes; handle the tail with a masked `gather` or `scatter`, or pad {name} to {needed} bytes"
        ),
        (Some(VectorOperation::Scattered), _) => {
            format!("offsets are in bytes; pass a mask that switches off the lanes outside the {} of {name}", bytes(*size))
        }
        (Some(VectorOperation::Block2d), _) => {
            format!("the surface must lie inside {name}, since a block is clipped only to that; {MINUS_ONE}")
        }
        _ => return None,
    })
}

fn misaligned(operation: VectorOperation, access: Operation, offset: i64, align: u64) -> Option<String> {
    Some(match operation {
        VectorOperation::Scattered => {
            let functions = if access.is_atomic() { "an atomic" } else { "a gather or a scatter" };
            format!(
                "the offsets of {functions} are in bytes, not elements; multiply them by the element's size, {align}"
            )
        }
        VectorOperation::Block => format!(
            "this block promises an address aligned to {align} bytes, and offsets are in bytes; align it, or promise \
             less with `properties{{alignment<{}>}}`",
            1u64 << offset.trailing_zeros().min(align.ilog2())
        ),
        _ => return None,
    })
}

pub fn broken_rule(rule: BlockRule, bytes: i64) -> Text {
    let of_surface = |fault: &str| Text::new(format!("the surface of this 2D block {fault}"));
    let text = match rule {
        BlockRule::BaseAlignment => of_surface("does not start at a multiple of 64 bytes")
            .label(format!("it starts {bytes} bytes past one"))
            .help("pass the start of the whole matrix, aligned to 64 bytes, and choose the block with x and y"),
        BlockRule::LeastWidth => of_surface("is less than 64 bytes wide")
            .label(format!("its width is {bytes} bytes"))
            .help(format!("{MINUS_ONE}; for narrower rows use a gather or a scatter")),
        BlockRule::WidthAlignment => of_surface("has a width that is not a multiple of 4 bytes")
            .label(format!("its width is {bytes} bytes"))
            .help(MINUS_ONE),
        BlockRule::PitchAlignment => of_surface("has a pitch that is not a multiple of 8 bytes")
            .label(format!("its pitch is {bytes} bytes"))
            .help(format!("{MINUS_ONE}; pad the rows if they are not aligned")),
        BlockRule::LeastPitch => of_surface("has a pitch that is less than its width")
            .label(format!("its pitch is {bytes} bytes"))
            .help(MINUS_ONE),
        BlockRule::ColumnAlignment => Text::new("this 2D block does not start at a multiple of 4 bytes in its row")
            .label(format!("it starts at byte {bytes}"))
            .help("x counts elements; round it down to whole 4-byte words, and `select` the columns that are wanted"),
        BlockRule::MediaColumnAlignment => {
            Text::new("this media block is not stored at a multiple of 4 bytes in its row")
                .label(format!("it starts at byte {bytes}"))
                .help("x counts bytes, not pixels; store blocks whose x is a multiple of 4")
        }
    };
    text.note("a GPU's result for such a block is undefined")
}

pub fn unsignalled_barrier(id: Option<u64>, producers: Signals, consumers: Signals) -> Text {
    let (signals, role) =
        if producers.arrived < producers.expected { (producers, "producers") } else { (consumers, "consumers") };
    let Signals { arrived, expected } = signals;
    let text = match id {
        None => Text::new(format!("only {arrived} of the {expected} work-items of a group signal this split barrier"))
            .help("all work-items of a group must signal it equally often, each before it waits"),
        Some(id) => Text::new(format!("only {arrived} of the {expected} {role} signal named barrier {id}")).help(
            "give `named_barrier_signal` the numbers of work-items that signal in each role; mode 0 is both roles, 1 a \
             producer and 2 a consumer",
        ),
    };
    text.label("this waits for ever")
}
