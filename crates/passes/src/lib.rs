//! The passes, from IR to IR.
//!
//! 1. [`prepare`] runs once for a kernel: it [`canonicalise`]s the code, and [`provenance`] puts an abstract check
//!    before each access.
//! 2. [`prove`] finds the checks that one launch does not need, and [`invariance`] those that need to pass only once.
//! 3. For the CPU, [`instrument()`] turns the checks of one [`Variant`] into code, and [`lower`] splits the kernel at
//!    its barriers and plans how to [`vectorise`] it. For a vendor's device, [`instrument::device`] does the first.
//!
//! A back end only prints the result. In a debug build, the IR is verified after every pass.

#![forbid(unsafe_code)]

mod alignment;
mod analysis;
pub mod barrier_places;
pub mod bounds;
pub mod canonicalise;
mod code;
pub mod coverage;
mod divergent_loops;
pub mod emit;
pub mod instrument;
pub mod invariance;
mod kernel;
pub mod lockstep;
pub mod lower;
mod mirrors;
pub mod numbers;
pub mod perturb;
pub mod prove;
pub mod provenance;
mod site;
pub mod unspecified;
pub mod values;
mod variant;
pub mod vectorise;

pub use analysis::usage::{ObjectUse, Usage};
use clsan_ir::{FunctionId, Module};
pub use code::Code;
pub use kernel::{MAX_ALIGN, ObjectKind, PreparedKernel};
pub use lower::{Executable, SyncPoint};
pub use site::{AccessSite, Decision, Discarded, Mode, Site, SiteKind, Sites};
pub use variant::{Tier, TrackingFlags, Variant};

/// `entry` is a kernel's function, or a constructor.
pub fn prepare(module: &Module, entry: FunctionId) -> PreparedKernel {
    prepare_with(module, entry, false)
}

/// The same, with each of the user's variables in memory, where a debugger can read it.
pub fn prepare_for_debugger(module: &Module, entry: FunctionId) -> PreparedKernel {
    prepare_with(module, entry, true)
}

fn prepare_with(module: &Module, entry: FunctionId, is_debugged: bool) -> PreparedKernel {
    let info = module.kernels.iter().find(|kernel| kernel.function == entry).map(|kernel| &kernel.info);
    let (mut code, locs, casts) = canonicalise::inline(module, entry, is_debugged);
    let signed_results = analysis::overflow::take_nsw(&mut code);
    code.rewrite_body(|body, _| canonicalise::if_convert_after_shuffles(module, &locs, body));
    if let Some(info) = info.filter(|info| info.is_esimd()) {
        code.rewrite_body(|body, _| canonicalise::resolve_addresses(body, module, info));
    }
    let mut kernel = PreparedKernel::new(module, code, locs, info);
    if is_debugged {
        kernel.show_variables(module);
    }
    // An optimiser changes the types of accesses itself.
    kernel.casts =
        if info.is_some_and(|info| !info.is_optimised && !info.is_esimd()) { casts } else { Default::default() };
    kernel.code.rewrite(|function, _, _| canonicalise::fold_sub_group_size(function, info));
    if kernel.is_sycl {
        kernel.code.rewrite_body(|body, _| canonicalise::add_partial_barriers(body));
    }
    provenance::insert_checks(module, &mut kernel);
    kernel.variables = values::Variables::take(module, &kernel.locs, &mut kernel.code);
    kernel.overflow_sites = analysis::overflow::add_sites(&mut kernel.code, &signed_results);
    kernel.usage = analysis::usage::find(&kernel.code, kernel.objects.len());
    // OpenMP allows any order on any atomic.
    if !info.is_some_and(|info| info.is_target_region) {
        kernel.invalid_atomics = analysis::invalid_atomics::find(&kernel.code, kernel.is_sycl);
    }
    // The hardware that runs ESIMD only counts the threads at a barrier.
    if !kernel.is_esimd {
        let is_optimised = info.is_some_and(|info| info.is_optimised);
        kernel.divergent_sync_points = divergent_loops::find(&kernel, is_optimised);
    }
    kernel.interleaved = vectorise::interleaved::find(&kernel);
    kernel
}

pub fn instrument(kernel: &PreparedKernel, variant: &Variant) -> Executable {
    lower::lower(instrument::for_cpu(kernel, variant), kernel, variant.lanes)
}
