//! Samplers.

use clsan_engine::image::{self, Addressing};
use clsan_runtime::handles;
use clsan_runtime::objects::Sampler;

use super::context;
use crate::level_zero::abi::{Descriptor, DeviceId, Id, check_enum};
use crate::level_zero::objects::Context;
use crate::level_zero::sys::SamplerDesc;

/// In the order of `ze_sampler_address_mode_t`.
const MODES: [Addressing; 5] =
    [Addressing::None, Addressing::Repeat, Addressing::ClampToEdge, Addressing::Clamp, Addressing::MirroredRepeat];

entry_points! {
    fn zeSamplerCreate(
        api, context: Id<Context>, device: DeviceId, descriptor: Descriptor<SamplerDesc>,
    ) -> Arc<Sampler> {
        const LINEAR: u32 = 1;
        let context = context::with_device(context, device)?.inner.clone();
        let SamplerDesc { address_mode, filter_mode, is_normalized } = descriptor.get(api)?;
        check_enum("addressMode", address_mode, MODES.len() as u32 - 1)?;
        check_enum("filterMode", filter_mode, LINEAR)?;
        let addressing = MODES[address_mode as usize];
        let settings = image::Sampler { normalized: is_normalized != 0, addressing, linear: filter_mode == LINEAR };
        Ok(handles::create(api.call(), |handle| Sampler { handle, context, settings, properties: Vec::new() }))
    }

    fn zeSamplerDestroy(_, sampler: Id<Sampler>) {
        sampler.release().map(drop)
    }
}
