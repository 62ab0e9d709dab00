use std::sync::Arc;

use clsan_diagnostic::{Diagnostic, Kind, wording};
use clsan_engine::{Argument, LinkedKernel, NdRange, Outcome, Tier, TierOverrides};
use fastrand::Rng;

pub use crate::support::{buffer, build, launch, region};

pub const BASELINE: TierOverrides = TierOverrides { tier: Some(Tier::Baseline), proofs: true, lanes: None };

pub fn optimised(proofs: bool) -> TierOverrides {
    TierOverrides { tier: Some(Tier::Optimised), proofs, lanes: None }
}

pub fn speculative(proofs: bool, lanes: usize) -> TierOverrides {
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
        let kernels = build(&source, "-cl-std=CL3.0 -w");
        cases.into_iter().zip(kernels).map(|((case, text), kernel)| (case, text, kernel))
    })
}

pub fn pick<T: Copy>(rng: &mut Rng, choices: &[T]) -> T {
    choices[rng.usize(..choices.len())]
}

pub fn range(global: [u64; 2], local: [u64; 2]) -> NdRange {
    NdRange { dimensions: 2, offset: [0; 3], global: [global[0], global[1], 1], local: [local[0], local[1], 1] }
}

#[derive(Debug, PartialEq)]
pub struct Observed {
    pub findings: Vec<(Kind, String, u64, Option<String>)>,
    /// The bytes of each buffer and image afterwards.
    pub memory: Vec<Vec<u8>>,
}

impl Observed {
    pub fn has(&self, kind: Kind) -> bool {
        self.findings.iter().any(|finding| finding.0 == kind)
    }
}

/// Also tells whether speculative code finished it without a deopt.
pub fn run(
    kernel: &LinkedKernel,
    range: NdRange,
    arguments: &[Argument],
    overrides: TierOverrides,
) -> (Observed, bool) {
    let outcome = launch(kernel, range, arguments, overrides);
    let observed = observe(&outcome, arguments);
    assert!(!observed.has(Kind::Unsupported), "{}: {:?}", kernel.info().name, observed.findings);
    (observed, outcome.was_speculative)
}

pub fn observe(outcome: &Outcome, arguments: &[Argument]) -> Observed {
    let describe = |finding: &Diagnostic| {
        let text = wording::text(finding, &wording::OPENCL);
        (finding.kind, text.message, finding.count, text.label)
    };
    let memory = arguments.iter().filter_map(Argument::region).map(|region| region.bytes().to_vec()).collect();
    Observed { findings: outcome.findings.iter().map(describe).collect(), memory }
}

/// Runs the launch in another tier, which must find what baseline code found. Tells whether speculative code finished
/// it.
pub fn agrees(
    baseline: &Observed,
    text: &str,
    kernel: &LinkedKernel,
    range: NdRange,
    arguments: &[Argument],
    overrides: TierOverrides,
) -> bool {
    let (observed, was_speculative) = run(kernel, range, arguments, overrides);
    assert_eq!(observed.findings, baseline.findings, "{overrides:?} {range:?}\n{text}");
    let may_differ = !observed.findings.is_empty() && overrides.tier == Some(Tier::Speculative);
    assert!(observed.memory == baseline.memory || may_differ, "results differ: {overrides:?} {range:?}\n{text}");
    was_speculative
}

/// Asserts that at most one in ten correct launches had a spurious deopt.
pub fn assert_mostly_speculative(was_speculative: &[bool]) {
    let deopts = was_speculative.iter().filter(|&&was| !was).count();
    assert!(deopts * 10 <= was_speculative.len(), "{deopts} of {}", was_speculative.len());
}
