//! What a kernel keeps between launches.

use clsan_codegen::CodegenError;
use clsan_passes::Variant;
use clsan_passes::prove::Proof;

use super::prover::Prover;
use super::tiers::Profile;
use crate::code::Code;
use crate::code::CodeCache;
use crate::{Argument, Launch, image, offload};

const MAX_SPECIALISATIONS: usize = 12;

#[derive(Default)]
pub struct State {
    pub careful: Option<Code>,
    /// Brisk code leaves images to the executor, which explains their faults.
    pub brisk: Optimised,
    pub specialisations: Specialisations,
    pub experience: Profile,
}

/// The code of one optimised tier.
#[derive(Default)]
pub struct Optimised {
    pub prover: Prover,
    variants: CodeCache<Variant, Result<Code, CodegenError>>,
}

impl Optimised {
    pub fn is_empty(&self) -> bool {
        self.variants.is_empty()
    }

    /// Code that serves a launch with this proof. `wanted` has all else.
    pub fn code(
        &mut self,
        kernel: &clsan_passes::PreparedKernel,
        wanted: Variant,
        proof: &Proof,
        experience: &mut Profile,
        sink: &dyn crate::api::Sink,
    ) -> Result<&Code, CodegenError> {
        let compile = |wanted: &Variant, proof| {
            experience.compiled();
            Code::new(kernel, Variant { proof, ..wanted.clone() }, sink)
        };
        self.variants.get_or_compile(wanted, proof, compile).as_ref().map_err(CodegenError::clone)
    }
}

/// A kernel with its images' formats and its samplers built in.
pub struct Specialisation {
    known: Vec<image::Known>,
    /// `None` when there was nothing to build in.
    pub kernel: Option<clsan_passes::PreparedKernel>,
    pub fast: Optimised,
    pub on_device: offload::Builds,
}

#[derive(Default)]
pub struct Specialisations(Vec<Specialisation>);

impl Specialisations {
    pub fn has_fast_code(&self) -> bool {
        self.0.iter().any(|special| !special.fast.is_empty())
    }

    pub fn for_launch(&mut self, prepared: &clsan_passes::PreparedKernel, launch: &Launch) -> &mut Specialisation {
        let known: Vec<_> = launch.arguments.iter().map(Argument::known).collect();
        let position = self.0.iter().position(|special| special.known == known).unwrap_or_else(|| {
            let images: Vec<_> = launch.arguments.iter().map(Argument::image).collect();
            let kernel = image::specialise(prepared, &known, &images);
            let (fast, on_device) = Default::default();
            self.0.truncate(MAX_SPECIALISATIONS - 1);
            self.0.insert(0, Specialisation { known, kernel, fast, on_device });
            0
        });
        &mut self.0[position]
    }
}
