//! IR to IR.
//!
//! [`prepare`] cuts one kernel out of its module, gives it a plain [`shape`] and finds each pointer's object.
//! [`prove`] finds the checks that one launch can do without. [`instrument`] adds the other [`checks`] of one
//! [`Variant`], plans the [`lanes`] of fast code, and makes the result ready for a back end.

#![forbid(unsafe_code)]

pub mod checks;
pub mod finish;
mod kernel;
pub mod lanes;
mod loops;
pub mod prove;
pub mod provenance;
pub mod shape;
mod site;
mod usage;
mod variant;
mod waits;

use clsan_ir::{FunctionId, Module};
pub use finish::{Executable, SyncPoint};
pub use kernel::{Code, Kernel, MAX_ALIGN, ObjectKind};
pub use site::{AccessSite, Decision, Mode, Site, SiteKind, Sites};
pub use usage::{ObjectUse, Usage};
pub use variant::{Tier, Variant, Watch};

/// `entry` is a kernel's function, or a constructor.
pub fn prepare(module: &Module, entry: FunctionId) -> Kernel {
    let mut kernel = Kernel::new(module, shape::inline(module, entry));
    let info = module.kernels.iter().find(|kernel| kernel.function == entry).map(|kernel| &kernel.info);
    let sub_groups = info.and_then(|info| info.required_sub_groups);
    kernel.code.rewrite(|function, _, _| shape::fix_sub_groups(function, sub_groups));
    kernel.is_sycl = info.is_some_and(|info| info.is_sycl);
    if kernel.is_sycl {
        shape::add_partial_barriers(&mut kernel.code.body);
    }
    provenance::add_guards(module, &mut kernel);
    kernel.usage = usage::find(&kernel);
    kernel.columns = lanes::columns::find(&kernel);
    kernel
}

pub fn instrument(kernel: &Kernel, variant: &Variant) -> Executable {
    let mut code = kernel.code.clone();
    checks::loops::add_polls(&mut code);
    waits::add_yields(&mut code.body, variant.tier);
    let taints = checks::taint::track(&mut code, kernel, variant);
    if variant.unwritten || variant.arithmetic {
        checks::unwritten::track(&mut code, kernel, variant, &taints);
    }
    checks::arithmetic::add_checks(&mut code, kernel, variant, &taints);
    if variant.races && variant.tier.makes_findings() && kernel.usage.synchronizes {
        checks::ordering::add_hooks(&mut code);
    }
    if variant.races && variant.tier.makes_findings() {
        checks::exchange::add_hooks(&mut code, variant);
    }
    checks::bounds::lower_guards(&mut code, kernel, variant);
    finish::finish(code, kernel, variant.lanes)
}
