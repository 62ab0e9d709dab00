//! IR to IR.
//!
//! [`prepare`] cuts one kernel out of its module, gives it a plain [`shape`] and finds each pointer's object.
//! [`prove`] finds the checks that one launch can do without. [`instrument`] adds the other [`checks`] of one
//! [`Variant`], plans the [`lanes`] of fast code, and makes the result ready for a back end.

#![forbid(unsafe_code)]

pub mod canonicalise;
pub mod instrument;
mod kernel;
mod loops;
pub mod lower;
pub mod prove;
pub mod provenance;
mod site;
mod usage;
mod variant;
pub mod vectorise;
mod waits;

use clsan_ir::{FunctionId, Module};
pub use kernel::{Code, MAX_ALIGN, ObjectKind, PreparedKernel};
pub use lower::{Executable, SyncPoint};
pub use site::{AccessSite, Decision, Mode, Site, SiteKind, Sites};
pub use usage::{ObjectUse, Usage};
pub use variant::{Tier, TrackingFlags, Variant};

/// `entry` is a kernel's function, or a constructor.
pub fn prepare(module: &Module, entry: FunctionId) -> PreparedKernel {
    let mut kernel = PreparedKernel::new(module, canonicalise::inline(module, entry));
    let info = module.kernels.iter().find(|kernel| kernel.function == entry).map(|kernel| &kernel.info);
    let sub_groups = info.and_then(|info| info.required_sub_groups);
    kernel.code.rewrite(|function, _, _| canonicalise::fix_sub_groups(function, sub_groups));
    kernel.is_sycl = info.is_some_and(|info| info.is_sycl);
    if kernel.is_sycl {
        canonicalise::add_partial_barriers(&mut kernel.code.body);
    }
    provenance::add_guards(module, &mut kernel);
    kernel.usage = usage::find(&kernel);
    kernel.interleaved = vectorise::interleaved::find(&kernel);
    kernel
}

pub fn instrument(kernel: &PreparedKernel, variant: &Variant) -> Executable {
    let mut code = kernel.code.clone();
    instrument::loops::add_polls(&mut code);
    waits::add_yields(&mut code.body, variant.tier);
    let taints = instrument::taint::track(&mut code, kernel, variant);
    if variant.uninit || variant.arithmetic {
        instrument::uninit::track(&mut code, kernel, variant, &taints);
    }
    instrument::arithmetic::add_checks(&mut code, kernel, variant, &taints);
    if variant.races && variant.tier.makes_findings() && kernel.usage.synchronizes {
        instrument::ordering::add_hooks(&mut code);
    }
    if variant.races && variant.tier.makes_findings() {
        instrument::exchange::add_hooks(&mut code, variant);
    }
    instrument::bounds::lower_guards(&mut code, kernel, variant);
    lower::finish(code, kernel, variant.lanes)
}
