//! Builds and launches kernels without a runtime.

use std::sync::Arc;

use clsan_diagnostic::Checks;
use clsan_engine::{
    AddressMap, Allocation, Argument, Launch, LinkedKernel, Located, NdRange, Outcome, Program, Region, RegionKind,
    RunOptions, Sink, Target, TierOverrides, compile,
};

pub fn build(source: &str, options: &str) -> Vec<Arc<LinkedKernel>> {
    let unit =
        compile(source.as_bytes(), options, &[], &Target::OWN).unwrap_or_else(|error| panic!("{}", error.log)).unit;
    Program::link(&[unit], &Target::OWN).unwrap().kernels().to_vec()
}

/// Memory whose first `written` bytes are initialised.
pub fn region(bytes: &[u8], written: usize) -> Region {
    let size = bytes.len();
    let allocation = Arc::new(Allocation::new(size).unwrap());
    allocation.bytes().write(bytes);
    allocation.mark_written(0..written);
    let kind = RegionKind::Buffer;
    let created = Default::default();
    Region { allocation, offset: 0, size, kind, readable: true, writable: true, created, clause: None, released: None }
}

pub fn buffer(bytes: &[u8], written: usize) -> Argument {
    Argument::Pointer { region: region(bytes, written), offset: 0 }
}

struct NoHost;

impl Sink for NoHost {}

impl AddressMap for NoHost {
    fn locate(&self, _: u64) -> Located {
        Located::Nothing
    }
}

pub const OPTIONS: RunOptions = RunOptions {
    checks: Checks::ALL,
    strict: false,
    lockstep: false,
    timeout: None,
    threads: 3,
    exact_footprint: false,
};

pub fn launch(kernel: &LinkedKernel, range: NdRange, arguments: &[Argument], overrides: TierOverrides) -> Outcome {
    launch_with(kernel, range, arguments, overrides, OPTIONS)
}

pub fn launch_with(
    kernel: &LinkedKernel,
    range: NdRange,
    arguments: &[Argument],
    overrides: TierOverrides,
    options: RunOptions,
) -> Outcome {
    let launch = Launch { range, arguments, enqueued: Default::default(), addresses: &NoHost, sink: &NoHost, options };
    kernel.run_with_overrides(&launch, overrides)
}
