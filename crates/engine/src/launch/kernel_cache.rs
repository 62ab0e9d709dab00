//! What a kernel keeps between launches: its compiled code, its proofs and its profile.

use clsan_codegen::CodegenError;
use clsan_passes::prove::Proof;
use clsan_passes::{PreparedKernel, Variant};

use super::prover::Prover;
use crate::api::{Argument, Launch, Sink};
use crate::code::{Code, CodeCache};
use crate::exec::{Monitor, hook_table};
use crate::tiering::Profile;
use crate::{image, offload};

const MAX_SPECIALISATIONS: usize = 12;

#[derive(Default)]
pub struct KernelCache {
    pub baseline: Option<Code>,
    /// It is not specialised: it leaves images to the executor, which reports their faults.
    pub optimised: TierCache,
    pub specialisations: Specialisations,
    pub profile: Profile,
    pub hotness: super::hotness::Hotness,
    pub precision: crate::speculate::Precision,
    pub lockstep: super::lockstep::LockstepCache,
    pub suspicions: super::types::Suspicions,
    /// By host call: the launches whose arguments might have overlapped.
    pub overlapping_launches: rustc_hash::FxHashMap<clsan_diagnostic::Stack, u64>,
    pub has_reported_casts: bool,
}

/// The code of the optimised or the speculative tier.
#[derive(Default)]
pub struct TierCache {
    pub prover: Prover,
    variants: CodeCache<Variant, Result<Code, CodegenError>>,
}

impl TierCache {
    pub fn is_empty(&self) -> bool {
        self.variants.is_empty()
    }

    /// Code that is valid for a launch with this proof, and otherwise as `wanted`.
    pub fn code<M: Monitor>(
        &mut self,
        kernel: &PreparedKernel,
        wanted: Variant,
        proof: &Proof,
        profile: &mut Profile,
        sink: &dyn Sink,
    ) -> Result<&Code, CodegenError> {
        let compile = |wanted: &Variant, proof| {
            profile.compiled();
            Code::new(kernel, Variant { proof, ..wanted.clone() }, hook_table::<M>(), sink)
        };
        self.variants.get_or_compile(wanted, proof, compile).as_ref().map_err(CodegenError::clone)
    }
}

/// A kernel with its images' formats and its samplers built in.
pub struct Specialisation {
    known: Vec<image::Known>,
    /// `None` when there was nothing to build in.
    pub kernel: Option<PreparedKernel>,
    pub speculative: TierCache,
    pub device_builds: offload::Builds,
}

#[derive(Default)]
pub struct Specialisations(Vec<Specialisation>);

impl Specialisations {
    pub fn has_speculative_code(&self) -> bool {
        self.0.iter().any(|specialisation| !specialisation.speculative.is_empty())
    }

    pub fn for_launch(&mut self, prepared: &PreparedKernel, launch: &Launch) -> &mut Specialisation {
        let known: Vec<_> = launch.arguments.iter().map(Argument::known).collect();
        let position = self.0.iter().position(|specialisation| specialisation.known == known).unwrap_or_else(|| {
            let images: Vec<_> = launch.arguments.iter().map(Argument::image).collect();
            let kernel = image::specialise(prepared, &known, &images);
            let new =
                Specialisation { known, kernel, speculative: Default::default(), device_builds: Default::default() };
            self.0.truncate(MAX_SPECIALISATIONS - 1);
            self.0.insert(0, new);
            0
        });
        &mut self.0[position]
    }
}
