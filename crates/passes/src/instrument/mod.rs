//! Lowers every check to IR, with one pass for each kind of check. [`OnFailure`] says what a failed check does.
//!
//! To add a check, write a pass here, call it from [`for_cpu`], and give it a [`clsan_ir::abi::Hook`] into the engine.

mod accesses;
mod arithmetic;
pub mod device;
mod discards;
mod floats;
pub(crate) mod iterations;
mod loops;
mod narrow_bounds;
mod overflow;
mod races;
mod stored_values;
mod taint;
mod uninit;

use clsan_ir::Binary;

use crate::variant::OnFailure;
use crate::{Code, PreparedKernel, Variant};

pub fn for_cpu(kernel: &PreparedKernel, variant: &Variant) -> Code {
    let on_failure = variant.tier.on_failure();
    let mut code = kernel.code.clone();
    if !kernel.coverage.is_empty() {
        code.rewrite(|function, _, _| crate::coverage::remove_reached(function, &kernel.coverage));
    }
    if variant.races && on_failure == OnFailure::CallRuntime {
        code.rewrite(|function, sites, is_body| discards::mark_reads(function, sites, is_body, kernel, variant));
    }
    code.rewrite(|function, sites, _| loops::add_polls(function, sites));
    code.rewrite_body(|body, _| loops::add_yields(body, on_failure));
    crate::lockstep::add_steps(&mut code, kernel, &variant.stepped);
    if on_failure == OnFailure::Deoptimise {
        overflow::add_deopts(&mut code, kernel, variant);
        floats::add_deopts(&mut code, kernel, variant);
    }
    if kernel.is_debugged && variant.races && on_failure == OnFailure::CallRuntime {
        code.rewrite(|function, _, _| crate::mirrors::announce_writes(function));
    }
    let taints = taint::track(&mut code, kernel, variant);
    if on_failure == OnFailure::CallRuntime {
        crate::values::add_keeps(&mut code, &kernel.variables);
    }
    if variant.uninit || variant.arithmetic {
        uninit::track(&mut code, kernel, variant, &taints);
    }
    let is_deferred = |op: Binary| op.is_division() && uninit::reports_quotient_on_use(kernel, variant);
    arithmetic::add_checks(&mut code, on_failure, &taints, |op| variant.arithmetic && !is_deferred(op));
    if variant.races && (on_failure == OnFailure::CallRuntime || variant.announces_order) {
        code.rewrite(|function, sites, _| races::add_hooks(function, sites, kernel, variant));
    }
    code.rewrite(|function, sites, is_body| accesses::lower_checks(function, sites, is_body, kernel, variant));
    code.rewrite_body(|body, sites| loops::add_yield_states(body, sites));
    code
}
