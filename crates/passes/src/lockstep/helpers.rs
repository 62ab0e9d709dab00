//! Steps in the functions that were not inlined. Only the body can be split at sync points, so a helper that has steps
//! is inlined after all, once its checks are code.

use clsan_ir::{EntityRef, Function, Op};

use super::{SiteSet, is_step};
use crate::Code;
use crate::bounds::AccessCheck;
use crate::canonicalise::copy_body;
use crate::emit::rewrite_insts;

/// The size, before instrumentation, up to which a kernel may grow by that.
const MAX_SIZE: usize = 100_000;

/// What a helper does in lockstep, with all that it calls.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Callee {
    /// The order of its accesses cannot matter.
    Unordered,
    /// It only reads, so the whole call can be one step.
    Reads,
    HasSteps,
    /// It would need steps. The whole call is one, and a conflict inside it counts as a race.
    TooLarge,
}

fn callees(function: &Function) -> impl Iterator<Item = usize> {
    function.insts().filter_map(|inst| if let Op::Call(helper) = inst.op { Some(helper.index()) } else { None })
}

/// By helper.
pub fn classify(code: &Code, stepped: &SiteSet) -> Vec<Callee> {
    let mut known = vec![None; code.helpers.len()];
    let (_, size) = visit(code, stepped, &code.body, &mut known);
    let class = |(class, _)| if class == Callee::HasSteps && size > MAX_SIZE { Callee::TooLarge } else { class };
    known.into_iter().map(|helper| helper.map_or(Callee::Unordered, class)).collect()
}

/// The class of a function, and its size once the helpers with steps are inlined.
fn visit(
    code: &Code,
    stepped: &SiteSet,
    function: &Function,
    known: &mut [Option<(Callee, usize)>],
) -> (Callee, usize) {
    let sites = function.insts().filter_map(AccessCheck::of).map(|check| check.site);
    let class_of = |site| if code.sites.access(site).mode.writes() { Callee::HasSteps } else { Callee::Reads };
    let mut class = sites.filter(|site| stepped.contains(site)).map(class_of).max().unwrap_or(Callee::Unordered);
    let mut size = function.size();
    for helper in callees(function) {
        let callee = known[helper].unwrap_or_else(|| visit(code, stepped, &code.helpers[helper], known));
        known[helper] = Some(callee);
        class = class.max(callee.0);
        size = size.saturating_add(if callee.0 == Callee::HasSteps { callee.1 } else { 0 });
    }
    (class, size)
}

pub fn inline_helpers(code: &mut Code) {
    let has_steps: Vec<bool> = code.helpers.iter().map(|helper| helper.insts().any(is_step)).collect();
    if !has_steps.contains(&true) {
        return;
    }
    while callees(&code.body).any(|helper| has_steps[helper]) {
        rewrite_insts(&mut code.body, |b, inst, _| match inst.op {
            Op::Call(helper) if has_steps[helper.index()] => {
                copy_body(b, &inst, &code.helpers[helper.index()], |loc| loc)
            }
            _ => b.push(inst),
        });
    }
    // Calls name a helper by its position, so an empty one keeps the place.
    for (helper, _) in code.helpers.iter_mut().zip(has_steps).filter(|(_, has_steps)| *has_steps) {
        *helper = Function::new(std::mem::take(&mut helper.name), &[], Vec::new());
    }
}
