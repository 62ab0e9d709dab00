//! Lowers the `asm` statements of an imitated device: NVIDIA's PTX and AMD's GCN.
//!
//! Each instruction becomes the IR that OpenCL C would give for it, so that every check applies. Registers are SSA
//! values. There are guards, but no labels.

mod gcn;
mod ptx;
mod registers;
mod syntax;
#[cfg(test)]
mod tests;

use clsan_ir::{Builder, Type, Value};
use clsan_profile::Assembly;
use registers::Registers;
pub use registers::Scratch;

use crate::error::Result;

/// An `asm` statement as LLVM has it.
pub struct InlineAssembly<'a> {
    pub code: &'a str,
    pub constraints: &'a str,
    pub inputs: &'a [Vec<Value>],
    pub results: &'a [Type],
}

/// Gives the outputs. It may end in another block than it starts in.
pub fn lower(
    b: &mut Builder,
    language: Assembly,
    statement: &InlineAssembly,
    scratch: &mut Scratch,
) -> Result<Vec<Value>> {
    let mut registers = Registers::new(b, statement, scratch)?;
    for line in syntax::instructions(statement.code, language) {
        let (name, lowered) = match language {
            Assembly::Ptx => ("PTX", ptx::lower(b, &mut registers, &line)),
            Assembly::Amdgcn => ("GCN", gcn::lower(b, &mut registers, &line)),
        };
        if lowered.is_none() {
            return Err(unsupported!("the {name} instruction `{}`", syntax::as_written(&line)));
        }
    }
    Ok(registers.outputs(b, statement.results))
}
