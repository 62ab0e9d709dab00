use std::sync::Arc;

use clsan_diagnostic::{Checks, Kind};
use clsan_engine::{
    AddressMap, Allocation, Argument, Launch, LinkedKernel, Located, NdRange, Program, Region, RegionKind, RunOptions,
    Tier, TierOverrides, compile,
};
use fastrand::Rng;

pub const CAREFUL: TierOverrides = TierOverrides { tier: Some(Tier::Baseline), proofs: true, lanes: None };

pub fn brisk(proofs: bool) -> TierOverrides {
    TierOverrides { tier: Some(Tier::Optimised), proofs, lanes: None }
}

pub fn fast(proofs: bool, lanes: usize) -> TierOverrides {
    TierOverrides { tier: Some(Tier::Speculative), proofs, lanes: Some(lanes) }
}

/// The cases of each round, with a kernel for each. `make` gives a case and the text after `kernel void name`.
pub fn cases<T>(
    count: u64,
    make: impl Fn(&mut Rng) -> (T, String),
) -> impl Iterator<Item = (T, String, Arc<LinkedKernel>)> {
    let rounds = std::env::var("CLSAN_TEST_ROUNDS").map_or(1, |rounds| rounds.parse().unwrap());
    (0..rounds).flat_map(move |round| {
        let cases = (round * count..(round + 1) * count).map(|seed| (seed, make(&mut Rng::with_seed(seed))));
        let cases: Vec<_> =
            cases.map(|(seed, (case, text))| (case, format!("kernel void seed{seed}{text}\n"))).collect();
        let source: String = cases.iter().map(|(_, text)| text.as_str()).collect();
        let unit =
            compile(source.as_bytes(), "-cl-std=CL3.0 -w", &[]).unwrap_or_else(|error| panic!("{}", error.log)).unit;
        let kernels = Program::link(&[unit]).unwrap().kernels().to_vec();
        cases.into_iter().zip(kernels).map(|((case, text), kernel)| (case, text, kernel))
    })
}

pub fn pick<T: Copy>(rng: &mut Rng, choices: &[T]) -> T {
    choices[rng.usize(..choices.len())]
}

pub fn range(global: [u64; 2], local: [u64; 2]) -> NdRange {
    NdRange { dimensions: 2, offset: [0; 3], global: [global[0], global[1], 1], local: [local[0], local[1], 1] }
}

/// Memory whose first `written` bytes count as written.
pub fn region(bytes: &[u8], written: usize) -> Region {
    let allocation = Arc::new(Allocation::new(bytes.len()).unwrap());
    let size = bytes.len();
    // SAFETY: the allocation is new and of this size.
    unsafe { allocation.as_ptr().copy_from(bytes.as_ptr(), size) };
    allocation.mark_written(0..written);
    let kind = RegionKind::Buffer;
    let created = Default::default();
    Region { allocation, offset: 0, size, kind, readable: true, writable: true, created, released: None }
}

pub fn buffer(bytes: &[u8], written: usize) -> Argument {
    Argument::Pointer { region: region(bytes, written), offset: 0 }
}

struct NoMemory;

impl clsan_engine::Sink for NoMemory {}

impl AddressMap for NoMemory {
    fn locate(&self, _: u64) -> Located {
        Located::Nothing
    }
}

#[derive(Debug, PartialEq)]
pub struct Seen {
    pub findings: Vec<(Kind, String, u64, Option<String>)>,
    /// The bytes of each buffer and image afterwards.
    pub memory: Vec<Vec<u8>>,
}

impl Seen {
    pub fn has(&self, kind: Kind) -> bool {
        self.findings.iter().any(|finding| finding.0 == kind)
    }
}

pub fn outcome(
    kernel: &LinkedKernel,
    range: NdRange,
    arguments: &[Argument],
    overrides: TierOverrides,
) -> clsan_engine::Outcome {
    let options = RunOptions { checks: Checks::ALL, strict: false, timeout: None, threads: 3, exact_footprint: false };
    let launch =
        Launch { range, arguments, enqueued: Default::default(), addresses: &NoMemory, sink: &NoMemory, options };
    kernel.run_with_overrides(&launch, overrides)
}

/// Also tells whether fast code had no doubt.
pub fn run(kernel: &LinkedKernel, range: NdRange, arguments: &[Argument], overrides: TierOverrides) -> (Seen, bool) {
    let outcome = outcome(kernel, range, arguments, overrides);
    let regions = arguments.iter().filter_map(|argument| match argument {
        Argument::Pointer { region, .. } => Some(region),
        Argument::Image(image) => Some(&image.region),
        _ => None,
    });
    // SAFETY: the launch is over, and each region covers its allocation.
    let bytes =
        |region: &Region| unsafe { std::slice::from_raw_parts(region.allocation.as_ptr(), region.size).to_vec() };
    let findings = outcome
        .findings
        .into_iter()
        .map(|diagnostic| (diagnostic.kind, diagnostic.message, diagnostic.count, diagnostic.label));
    let seen = Seen { findings: findings.collect(), memory: regions.map(bytes).collect() };
    assert!(!seen.has(Kind::Unsupported), "{}: {:?}", kernel.info().name, seen.findings);
    (seen, outcome.was_speculative)
}

/// Runs the launch in optimised code, which must find what careful code found. Tells whether fast code had no doubt.
pub fn agrees(
    careful: &Seen,
    text: &str,
    kernel: &LinkedKernel,
    range: NdRange,
    arguments: &[Argument],
    overrides: TierOverrides,
) -> bool {
    let (seen, was_speculative) = run(kernel, range, arguments, overrides);
    assert_eq!(seen.findings, careful.findings, "{overrides:?} {range:?}\n{text}");
    let may_differ = !seen.findings.is_empty() && overrides.tier == Some(Tier::Speculative);
    assert!(seen.memory == careful.memory || may_differ, "results differ: {overrides:?} {range:?}\n{text}");
    was_speculative
}
