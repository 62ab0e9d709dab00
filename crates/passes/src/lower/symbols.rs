//! Computes the kernel's arguments and the addresses of its variables and objects from the context.

use std::mem::offset_of;

use clsan_ir::abi::{Context, Object};
use clsan_ir::{BlockId, Builder, Constant, Function, Op, Value};

use super::frame_address;
use crate::emit::{Aliases, context_pointer, object_field};
use crate::{ObjectKind, PreparedKernel};

/// Replaces each of `values` with what `make` computes at the start of the function.
fn define_at_entry(
    function: &mut Function,
    values: Vec<Value>,
    mut make: impl FnMut(&mut Builder, usize, Value) -> Value,
) {
    let mut aliases = Aliases::new(function);
    let b = &mut Builder::new(function, BlockId::ENTRY);
    let rest = b.take(BlockId::ENTRY);
    values.into_iter().enumerate().for_each(|(index, value)| aliases.set(value, make(b, index, value)));
    rest.into_iter().for_each(|inst| b.push(inst));
    aliases.apply(function);
}

pub fn load_arguments(body: &mut Function) {
    let params = std::mem::take(&mut body.block_mut(BlockId::ENTRY).params);
    define_at_entry(body, params, |b, index, param| {
        let arguments = context_pointer(b, offset_of!(Context, arguments));
        let address = b.ptr_add_imm(arguments, 8 * index as u64);
        b.value(Op::UncheckedLoad, &[address], b.ty(param))
    });
}

pub fn bind(function: &mut Function, kernel: &PreparedKernel) {
    let uses = function.blocks.iter().flat_map(|block| block.uses());
    let is_symbol =
        |&value: &Value| matches!(function.constant(value), Some(Constant::Address(_) | Constant::Object(_)));
    let mut symbols: Vec<Value> = uses.filter(is_symbol).collect();
    symbols.sort_unstable();
    symbols.dedup();
    define_at_entry(function, symbols, |b, _, symbol| {
        let address = match b.function.constant(symbol) {
            Some(Constant::Address(variable)) => {
                let index = kernel.object_of(variable);
                match kernel.objects[index as usize] {
                    ObjectKind::Private { offset, .. } => frame_address(b, offset),
                    _ => {
                        let object = object_address(b, index);
                        object_field(b, object, offset_of!(Object, base))
                    }
                }
            }
            Some(Constant::Object(index)) => object_address(b, index),
            _ => symbol,
        };
        b.bitcast(address, b.ty(symbol))
    });
}

fn object_address(b: &mut Builder, index: u32) -> Value {
    let table = context_pointer(b, offset_of!(Context, objects));
    b.ptr_add_imm(table, u64::from(index) * size_of::<Object>() as u64)
}
