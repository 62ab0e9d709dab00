//! Notes which values the source's variables held, before promotion removes their loads and stores.

use clsan_ir::{EntityRef, Function, Mention, MentionKind, Module, Op, SourceLocId, SourceLocs, VariableId};
use rustc_hash::FxHashMap;

use super::KnownAddresses;

/// For the variables that stay in memory.
pub fn note_loads(module: &Module, locs: &SourceLocs, function: &mut Function) {
    let known = KnownAddresses::new(module, function);
    note(module, locs, function, &known, None);
}

/// `promoted` tells the variables whose every access is known. Without it, loads of all variables are noted.
pub fn note(
    module: &Module,
    locs: &SourceLocs,
    function: &mut Function,
    known: &KnownAddresses,
    promoted: Option<&dyn Fn(VariableId) -> bool>,
) {
    let mut users_files = FxHashMap::default();
    let mut is_users = |loc| *users_files.entry(locs.get(loc).file).or_insert_with(|| locs.is_users(loc));
    let users = first_users(function);
    for id in function.block_ids() {
        let mut mentions = Vec::new();
        for inst in &function.block(id).insts {
            let Some(at) = inst.args.first().and_then(|&pointer| known.get(pointer)) else { continue };
            let declared = &module.variables[at.variable.index()];
            let is_wanted = declared.layout.is_some()
                && promoted.is_none_or(|is_promoted| is_promoted(at.variable))
                && (is_users(declared.loc) || is_users(inst.loc));
            let mut add = |offset, kind| mentions.push(Mention { variable: at.variable, offset, loc: inst.loc, kind });
            match inst.op {
                _ if !is_wanted => {}
                Op::Load(_) if !function.ty(inst.results[0]).is_pointer() => {
                    for (lane, &value) in (0..).zip(&inst.results) {
                        let Some(used_at) = users[value.index()] else { continue };
                        let offset = at.offset.wrapping_add(lane * function.ty(value).bytes());
                        add(offset, MentionKind::Read { value, used_at, is_in_memory: promoted.is_none() });
                    }
                }
                Op::Store(_) | Op::MemMove(_) | Op::MemSet(_) if promoted.is_some() => {
                    add(at.offset, MentionKind::Write)
                }
                _ => {}
            }
        }
        function.block_mut(id).mentions.append(&mut mentions);
    }
}

/// By value: where it is first used.
fn first_users(function: &Function) -> Vec<Option<SourceLocId>> {
    let mut users = vec![None; function.value_count()];
    for block in &function.blocks {
        let by_insts = block.insts.iter().flat_map(|inst| inst.args.iter().map(|&arg| (arg, inst.loc)));
        for (value, loc) in by_insts.chain(block.end.uses().map(|value| (value, block.end_loc))) {
            users[value.index()].get_or_insert(loc);
        }
    }
    users
}
