//! Marks the stores that accumulate, as in `count[bin] += 1`.
//!
//! When a sub-group does that to one place in lockstep, all read the old value and all store the same new one. Stores of
//! one value are otherwise harmless, but these have lost all updates but one.

use clsan_ir::{Binary, Function, Inst, Op, Value};
use rustc_hash::{FxHashMap, FxHashSet};

use super::SiteSet;
use crate::Sites;
use crate::bounds::AccessCheck;

/// How deep two addresses are compared.
const MAX_DEPTH: u32 = 12;

pub fn mark(function: &Function, sites: &mut Sites, stepped: &SiteSet) {
    let results = function.insts().flat_map(|inst| inst.results.iter().map(move |&result| (result, inst)));
    let definitions = Definitions(results.collect());
    let site_of = |store: &Inst| AccessCheck::of(definitions.0.get(&store.args[0])?).map(|check| check.site);
    for store in function.insts().filter(|inst| matches!(inst.op, Op::Store(_))) {
        if let Some(site) = site_of(store).filter(|site| stepped.contains(site) && definitions.accumulates(store)) {
            sites.mark_accumulating(site);
        }
    }
}

struct Definitions<'a>(FxHashMap<Value, &'a Inst>);

impl Definitions<'_> {
    /// Whether the stored value is computed from what its address held, in a way that changes it each time.
    fn accumulates(&self, store: &Inst) -> bool {
        let mut pending = store.args[1..].to_vec();
        let mut seen: FxHashSet<Value> = pending.iter().copied().collect();
        while let Some(value) = pending.pop() {
            let Some(inst) = self.0.get(&value) else { continue };
            match inst.op {
                Op::Load(_) if !store.args.contains(&value) && self.is_same(inst.args[0], store.args[0], MAX_DEPTH) => {
                    return true;
                }
                Op::Binary(Binary::And | Binary::Or | Binary::FMin | Binary::FMax) => {}
                Op::Binary(Binary::SMin | Binary::SMax | Binary::UMin | Binary::UMax) => {}
                Op::Binary(_) | Op::Cast(_) | Op::MulAdd { .. } | Op::UndefinedIf(_) => {
                    pending.extend(inst.args.iter().filter(|&&arg| seen.insert(arg)));
                }
                _ => {}
            }
        }
        false
    }

    /// Whether two values are computed alike. The code is unoptimised, so `a[i] = a[i] + 1` computes its address twice.
    fn is_same(&self, one: Value, other: Value, depth: u32) -> bool {
        if one == other {
            return true;
        }
        let (Some(a), Some(b), Some(depth)) = (self.0.get(&one), self.0.get(&other), depth.checked_sub(1)) else {
            return false;
        };
        let lane = |inst: &Inst, value| inst.results.iter().position(|&result| result == value);
        match (&a.op, &b.op) {
            (Op::CheckAccess(_), Op::CheckAccess(_)) => self.is_same(a.args[0], b.args[0], depth),
            (Op::Atomic(_) | Op::Call(_) | Op::Sync(_) | Op::RuntimeCall(_), _) => false,
            _ => {
                a.op == b.op
                    && lane(a, one) == lane(b, other)
                    && a.args.iter().zip(&b.args).all(|(&a, &b)| self.is_same(a, b, depth))
            }
        }
    }
}
