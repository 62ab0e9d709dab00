//! Samplers.

use std::sync::Arc;

use clsan_engine::image::{self, Addressing};
use clsan_runtime::handles;
use clsan_runtime::objects::{Context, Sampler};
use opencl_sys::*;

use crate::opencl::abi::{Api, Id, In, Info, Out, Reply, unknown_query};
use crate::opencl::error::Result;

const MODES: [(cl_addressing_mode, Addressing); 5] = [
    (CL_ADDRESS_NONE, Addressing::None),
    (CL_ADDRESS_CLAMP_TO_EDGE, Addressing::ClampToEdge),
    (CL_ADDRESS_CLAMP, Addressing::Clamp),
    (CL_ADDRESS_REPEAT, Addressing::Repeat),
    (CL_ADDRESS_MIRRORED_REPEAT, Addressing::MirroredRepeat),
];

fn new_sampler(
    api: &Api,
    context: Id<Context>,
    [normalized, mode, filter]: [u64; 3],
    properties: Vec<u64>,
) -> Result<Arc<Sampler>> {
    let context = context.get()?;
    ensure!(normalized <= 1, CL_INVALID_VALUE, "`normalized_coords` is {normalized}, not CL_TRUE or CL_FALSE");
    let addressing = MODES.iter().find(|entry| u64::from(entry.0) == mode);
    let (_, addressing) = *addressing.ok_or_else(|| error!(CL_INVALID_VALUE, "{mode:#x} is not an addressing mode"))?;
    let linear = filter == u64::from(CL_FILTER_LINEAR);
    ensure!(linear || filter == u64::from(CL_FILTER_NEAREST), CL_INVALID_VALUE, "{filter:#x} is not a filter mode");
    let settings = image::Sampler { normalized: normalized == 1, addressing, linear };
    Ok(handles::create(api.call(), |handle| Sampler { handle, context, settings, properties }))
}

query!(clGetSamplerInfo(sampler: Id<Sampler>) = sampler_info);

fn sampler_info(sampler: Id<Sampler>, name: cl_uint) -> Result<Info> {
    let sampler = sampler.get()?;
    let image::Sampler { normalized, addressing, linear } = sampler.settings;
    Ok(match name {
        CL_SAMPLER_REFERENCE_COUNT => Info::uint(sampler.handle.references()),
        CL_SAMPLER_CONTEXT => Info::of(Id::of(&*sampler.context)),
        CL_SAMPLER_NORMALIZED_COORDS => Info::flag(normalized),
        CL_SAMPLER_ADDRESSING_MODE => {
            Info::uint(MODES.iter().find(|entry| entry.1 == addressing).map_or(0, |entry| entry.0))
        }
        CL_SAMPLER_FILTER_MODE => Info::uint(if linear { CL_FILTER_LINEAR } else { CL_FILTER_NEAREST }),
        CL_SAMPLER_PROPERTIES => Info::list(&sampler.properties),
        _ => return Err(unknown_query(name)),
    })
}

entry_points! {
    fn clCreateSampler(
        api, context: Id<Context>, normalized: cl_bool, mode: cl_addressing_mode, filter: cl_filter_mode,
    ) -> Arc<Sampler> {
        new_sampler(api, context, [normalized, mode, filter].map(u64::from), Vec::new())
    }

    fn clCreateSamplerWithProperties(api, context: Id<Context>, properties: In<u64>) -> Arc<Sampler> {
        let properties = properties.properties().map_err(|error| error.recode(code!(CL_INVALID_VALUE)))?;
        let names = [CL_SAMPLER_NORMALIZED_COORDS, CL_SAMPLER_ADDRESSING_MODE, CL_SAMPLER_FILTER_MODE].map(u64::from);
        let mut values = [CL_TRUE, CL_ADDRESS_CLAMP, CL_FILTER_NEAREST].map(u64::from);
        for pair in properties.chunks_exact(2) {
            let index = names.iter().position(|&name| name == pair[0]);
            values[index.ok_or_else(|| error!(CL_INVALID_VALUE, "there is no sampler property {:#x}", pair[0]))?] =
                pair[1];
        }
        new_sampler(api, context, values, properties)
    }

    fn clRetainSampler(_, sampler: Id<Sampler>) {
        sampler.retain()
    }

    fn clReleaseSampler(_, sampler: Id<Sampler>) {
        sampler.release().map(drop)
    }
}
