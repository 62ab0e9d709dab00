//! Scalar replacement of aggregates, as in LLVM's SROA: a private variable becomes SSA values, one for each scalar in
//! it, if every access to it is statically valid.

use std::collections::BTreeMap;

use clsan_ir::{
    Constant, EntityRef, Function, Inst, MemFlags, Module, Op, SourceLocs, Type, Value, VariableId, VariableRole,
};
use fixedbitset::FixedBitSet;

use super::{KnownAddresses, mentions, registers_to_ssa};
use crate::emit::rewrite_insts;
use crate::mirrors::is_shown;

/// The scalars in a variable, by offset: their types and registers.
type Pieces = BTreeMap<u64, (Type, u32)>;

/// A longer copy is left whole, and its target in memory.
const MAX_SPLIT_COPY: u64 = 512;

/// Returns whether any variable was promoted. `is_debugged` asks for [mirrors](crate::mirrors).
pub fn promote(module: &Module, locs: &SourceLocs, function: &mut Function, is_debugged: bool) -> bool {
    let known = KnownAddresses::new(module, function);
    remove_unused_loads(function, &known);
    let mut variables = find_promotable(module, function, &known);
    let is_mirrored = |variable| is_debugged && is_shown(module, locs, variable);
    // A copy's target would get only the parts that the code goes on to use.
    for inst in function.insts().filter(|inst| matches!(inst.op, Op::MemMove(_) | Op::MemSet(_))) {
        if let Some(target) = known.get(inst.args[0]).filter(|target| is_mirrored(target.variable)) {
            variables.remove(&target.variable);
        }
    }
    if variables.is_empty() {
        return false;
    }
    mentions::note(module, locs, function, &known, Some(&|variable| variables.contains_key(&variable)));
    let mut registers = Vec::new();
    for (&variable, pieces) in &mut variables {
        for (&offset, (ty, register)) in pieces {
            *register = registers.len() as u32;
            registers.push(function.add_constant(*ty, Constant::Uninit(Some((variable, offset as u32)))));
        }
    }
    rewrite_insts(function, |b, inst, aliases| {
        let address = inst.args.first().and_then(|&pointer| known.get(pointer));
        let Some((start, pieces)) = address.and_then(|at| Some((at.offset, variables.get(&at.variable)?))) else {
            return b.push(inst);
        };
        let from_here = pieces.range(start..).map(|(_, &piece)| piece);
        match inst.op {
            Op::LifetimeStart => {
                from_here.for_each(|(_, register)| b.effect(Op::DefVar(register), &[registers[register as usize]]))
            }
            Op::MemSet(_) => from_here.for_each(|(ty, register)| {
                let zero = b.int(ty, 0);
                b.effect(Op::DefVar(register), &[zero]);
            }),
            Op::MemMove(access) => {
                let mut source = inst.args[1];
                let bytes = b.bits(inst.args[2]).unwrap_or(0);
                // The whole source is still loaded, so that an overrun is reported with its full size.
                if !known.get(source).is_some_and(|known| known.admits(access, bytes)) {
                    source = b.container_of(source, bytes);
                    let ty = if bytes.is_multiple_of(4) { Type::I32 } else { Type::I8 };
                    b.load(access, source, ty, (bytes / ty.bytes()) as usize);
                }
                for (&offset, &(ty, register)) in pieces.range(start..start + bytes) {
                    let source = b.ptr_add_imm(source, offset - start);
                    let value = b.load(MemFlags::aligned(1), source, ty, 1)[0];
                    b.effect(Op::DefVar(register), &[value]);
                }
            }
            Op::Load(_) => from_here.zip(&inst.results).for_each(|((ty, register), &result)| {
                let value = b.value(Op::UseVar(register), &[], ty);
                aliases.set(result, b.bitcast(value, b.ty(result)));
            }),
            Op::Store(_) => from_here.zip(&inst.args[1..]).for_each(|((ty, register), &lane)| {
                let value = b.bitcast(lane, ty);
                b.effect(Op::DefVar(register), &[value]);
            }),
            _ => {}
        }
        // A load is mirrored too, so that a line such as `return sum;` has code to stop at.
        if let (Op::Load(_) | Op::Store(_), Some(at)) = (&inst.op, address.filter(|at| is_mirrored(at.variable))) {
            for (index, &lane) in (0..).zip(lanes_of(&inst)) {
                b.effect(Op::Mirror(at.variable, (start + index * b.ty(lane).bytes()) as u32), &[lane]);
            }
        }
    });
    registers_to_ssa(function, &registers);
    true
}

/// Removes valid, unused loads of private memory. Splitting a copy leaves such a load, which would block promotion of
/// its source.
fn remove_unused_loads(function: &mut Function, known: &KnownAddresses) {
    let mut used = FixedBitSet::with_capacity(function.value_count());
    function.blocks.iter().flat_map(|block| block.uses()).for_each(|value| used.insert(value.index()));
    for id in function.block_ids() {
        let mut insts = std::mem::take(&mut function.block_mut(id).insts);
        insts.retain(|inst| {
            let Op::Load(access) = inst.op else { return true };
            let bytes = inst.results.len() as u64 * function.ty(inst.results[0]).bytes();
            inst.results.iter().any(|result| used[result.index()])
                || !known.get(inst.args[0]).is_some_and(|at| at.admits(access, bytes))
        });
        function.block_mut(id).insts = insts;
    }
}

fn find_promotable(module: &Module, function: &Function, known: &KnownAddresses) -> BTreeMap<VariableId, Pieces> {
    let mut variables: BTreeMap<VariableId, Option<Pieces>> = BTreeMap::new();
    let mut copy_ends = Vec::new();
    for block in &function.blocks {
        for inst in block.insts.iter().filter(|inst| !known.is_step(inst)) {
            for (position, address) in inst.args.iter().enumerate().filter_map(|(at, &arg)| Some((at, known.get(arg)?)))
            {
                let entry = variables.entry(address.variable).or_insert_with(|| Some(Pieces::new()));
                let size = module.variables[address.variable.index()].size;
                let mut fits = |pieces: &mut Pieces| match inst.op {
                    Op::LifetimeStart => true,
                    Op::MemSet(_) => {
                        address.offset == 0 && [1, 2].map(|at| function.bits(inst.args[at])) == [Some(0), Some(size)]
                    }
                    Op::MemMove(access) => function.bits(inst.args[2]).is_some_and(|bytes| {
                        copy_ends.extend(
                            [address.offset, address.offset.wrapping_add(bytes)].map(|end| (address.variable, end)),
                        );
                        (1..=MAX_SPLIT_COPY).contains(&bytes) && address.admits(access, bytes) && !access.volatile
                    }),
                    Op::Load(access) | Op::Store(access) => {
                        let ty = function.ty(lanes_of(inst)[0]);
                        let lanes = lanes_of(inst).len() as u64;
                        address.admits(access, lanes * ty.bytes())
                            && (0..lanes).all(|lane| add_piece(pieces, address.offset + lane * ty.bytes(), ty))
                    }
                    _ => false,
                };
                if position != 0 || !entry.as_mut().is_some_and(&mut fits) {
                    *entry = None;
                }
            }
        }
        for address in block.end.uses().filter_map(|value| known.get(value)) {
            variables.insert(address.variable, None);
        }
    }
    for (variable, end) in copy_ends {
        let is_cut = |pieces: &mut Pieces| {
            pieces.range(..end).next_back().is_some_and(|(start, (ty, _))| start + ty.bytes() > end)
        };
        variables.entry(variable).or_default().take_if(is_cut);
    }
    // Other functions use these too.
    variables.retain(|variable, _| module.variables[variable.index()].role != VariableRole::PrivateGlobal);
    variables.into_iter().filter_map(|(variable, pieces)| Some((variable, pieces?))).collect()
}

fn lanes_of(inst: &Inst) -> &[Value] {
    if inst.results.is_empty() { &inst.args[1..] } else { &inst.results }
}

/// Fails when the piece overlaps a different one.
fn add_piece(pieces: &mut Pieces, offset: u64, ty: Type) -> bool {
    match pieces.range_mut(..offset + ty.bytes()).next_back() {
        Some((&start, (known, _))) if start + known.bytes() > offset => {
            // As an integer, a pointer would lose its provenance.
            let same = start == offset && known.bytes() == ty.bytes();
            if same && ty.is_pointer() {
                *known = ty;
            }
            same
        }
        _ => pieces.insert(offset, (ty, 0)).is_none(),
    }
}
