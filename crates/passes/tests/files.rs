//! IR in, IR out. `files/NAME.ir` starts with a comment that names a stage, and `NAME.out` holds what that stage
//! makes of its first kernel. `UPDATE_SNAPSHOTS=1` rewrites those.

use std::path::Path;

use clsan_ir::text::{parse, print_function};
use clsan_ir::{Module, ParameterKind, verify};
use clsan_passes::instrument::device::{DeviceMemory, DeviceTarget, MemoryKind, for_device};
use clsan_passes::prove::{LaunchFacts, ObjectFacts, Sharing, prove};
use clsan_passes::vectorise::{Lanes, Widening};
use clsan_passes::{ObjectKind, PreparedKernel, Tier, TrackingFlags, Variant, instrument, prepare};

/// 1024 work-items in groups of 64, buffers of 4000 bytes, and 1000 for each number.
fn launch_facts(module: &Module, kernel: &PreparedKernel) -> LaunchFacts {
    let facts_of = |(first, object): (usize, &ObjectKind)| {
        let sized = |size, shared| ObjectFacts { readable: size, writable: size, shared, ..ObjectFacts::default() };
        match *object {
            ObjectKind::Parameter
                if matches!(module.kernels[0].info.parameters[first].kind, ParameterKind::Value { .. }) =>
            {
                ObjectFacts { value: 1000u32.to_le_bytes().into(), ..sized(4, None) }
            }
            ObjectKind::Parameter => sized(4000, Some(Sharing::Global { first, offset: 0 })),
            ObjectKind::Shared { size, .. } => sized(size, Some(Sharing::Local)),
            ObjectKind::Private { size, .. } => sized(size, None),
            ObjectKind::Nowhere => sized(0, None),
        }
    };
    let objects = kernel.objects.iter().enumerate().map(facts_of).collect();
    LaunchFacts { dimensions: 1, offset: [0; 3], global: [1024, 1, 1], local: [64, 1, 1], objects, strict: Some(false) }
}

fn run(stage: &str, module: &Module) -> String {
    let kernel = prepare(module, module.kernels[0].function);
    let proof = prove(&kernel, &launch_facts(module, &kernel));
    let has = |word| stage.split(' ').any(|found| found == word);
    let baseline = Variant::baseline(has("races"), has("uninit"), has("arithmetic"));
    let functions = match stage.split(' ').next() {
        Some("prepare") => kernel.code.functions().cloned().collect(),
        Some("baseline") => instrument(&kernel, &baseline).regions,
        Some("speculative") => {
            let lanes = Lanes { width: 8, widening: Widening::Proved, is_forced: true, ..Lanes::SCALAR };
            let tracking = vec![TrackingFlags { races: true, ..TrackingFlags::default() }; kernel.objects.len()];
            instrument(&kernel, &Variant { tier: Tier::Speculative, tracking, proof, lanes, ..baseline }).regions
        }
        Some("device") => {
            let memories = [(MemoryKind::Descriptor, 0), (MemoryKind::Global, 0), (MemoryKind::Descriptor, 1)];
            let memories = memories.map(|(kind, object)| DeviceMemory { kind, object }).into();
            let target =
                DeviceTarget { memories, proof, local_size: [64, 1, 1], dimensions: 1, checks_divisions: true };
            vec![for_device(&kernel, &target).function]
        }
        Some("prove") => {
            let sites = kernel.code.sites.iter().zip(proof.sites);
            return sites
                .map(|(site, proved)| format!("line {}: {proved:?}\n", kernel.locs.get(site.loc).line))
                .collect();
        }
        _ => panic!("no stage `{stage}`"),
    };
    functions.iter().for_each(|function| verify(function).unwrap());
    functions.iter().map(|function| print_function(module, function)).collect()
}

#[test]
fn stages_make_what_their_files_hold() {
    let files = std::fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/files")).unwrap();
    let inputs: Vec<_> =
        files.map(|file| file.unwrap().path()).filter(|path| path.extension().unwrap() == "ir").collect();
    assert!(!inputs.is_empty());
    for input in inputs {
        let text = std::fs::read_to_string(&input).unwrap();
        let module = parse(&text).unwrap_or_else(|error| panic!("{}: {error}", input.display()));
        let made = run(text.lines().next().unwrap().trim_start_matches("; "), &module);
        if std::env::var_os("UPDATE_SNAPSHOTS").is_some() {
            std::fs::write(input.with_extension("out"), &made).unwrap();
        }
        assert_eq!(made, std::fs::read_to_string(input.with_extension("out")).unwrap(), "{}", input.display());
    }
}
