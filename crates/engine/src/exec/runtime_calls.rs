//! The operations that generated code leaves to the executor: images, `printf` and traps.

use std::sync::LazyLock;
use std::time::Instant;

use clsan_diagnostic::problem::kernel::KernelProblem;
use clsan_ir::abi::origin::Origin;
use clsan_ir::{RuntimeCall, Space, TexelType, Type};
use clsan_passes::{Mode, SiteKind};
use smallvec::SmallVec;

use super::{
    Aborted, AccessRequest, Backing, HookResult, Monitor, PrintfCall, TaintQuery, UninitStore, Violation, Worker,
};
use crate::api::Argument;
use crate::image::{self, Coordinates, Image, Sampler};
use crate::memory::POISONED;

static CLOCK_START: LazyLock<Instant> = LazyLock::new(Instant::now);

impl<'a, M: Monitor> Worker<'a, M> {
    pub(super) fn runtime_call(&mut self, site: u32) -> HookResult {
        let SiteKind::RuntimeCall { runtime_call, args: types, results } = &self.machine.run.code.site(site).kind
        else {
            return Err(Aborted);
        };
        self.monitor.accesses_done(&self.machine);
        let item = self.machine.context.item as usize;
        let args: SmallVec<[u64; 10]> = (0..types.len()).map(|slot| self.machine.read_slot(item, slot)).collect();
        let mut answer = [0; 6];
        match runtime_call {
            RuntimeCall::ReadImage(texel) => answer = self.read_image(site, *texel, &args, types[2])?,
            RuntimeCall::WriteImage(texel) => self.write_image(site, *texel, &args)?,
            RuntimeCall::ImageInfo(query) => answer[0] = self.image(site, args[0])?.info(*query),
            RuntimeCall::SpaceOf => answer[0] = self.space_of(args[1]) as u64,
            RuntimeCall::Printf(arguments) => {
                let has_room =
                    self.monitor.printf(&mut self.machine, PrintfCall { site, arguments, types, words: &args })?;
                answer[0] = if has_room { 0 } else { u64::MAX };
            }
            RuntimeCall::Clock => answer[0] = CLOCK_START.elapsed().as_nanos() as u64,
            &RuntimeCall::BrokenRule(rule) => self
                .monitor
                .violation(&self.machine, Violation::BrokenBlockRule { site, rule, bytes: args[0] as i64 })?,
            RuntimeCall::Unsupported(what) => {
                return Err(self.unsupported(site, KernelProblem::Unsupported(what.to_string())));
            }
            // The launch ends as it does on a panic in a hook: with an `internal-error`.
            RuntimeCall::Internal(what) => {
                std::panic::resume_unwind(Box::new(format!("it could not translate {what}")))
            }
            RuntimeCall::Trap(why) => return Err(self.abort(Violation::Trap { site, why })),
        }
        self.machine.write_results(item, &answer[..*results]);
        Ok(())
    }

    /// Tells the monitor of a violation that no run can go on from.
    pub(super) fn abort(&mut self, violation: Violation) -> Aborted {
        self.monitor.violation(&self.machine, violation).err().unwrap_or(Aborted)
    }

    fn unsupported(&mut self, site: u32, problem: KernelProblem) -> Aborted {
        self.abort(Violation::Unsupported { site, problem: problem.into() })
    }

    fn space_of(&self, object: u64) -> Space {
        match self.machine.object(self.machine.objects.index_at(object)).backing {
            Backing::Private(_) | Backing::Value(_) => Space::Private,
            Backing::Local(_) => Space::Local,
            _ => Space::Global,
        }
    }

    /// An image's handle is the index of its parameter, and so of its object.
    fn image(&mut self, site: u32, handle: u64) -> HookResult<&'a Image> {
        let image = self.machine.run.launch.arguments.get(handle as usize).and_then(Argument::image);
        image.ok_or_else(|| self.unsupported(site, KernelProblem::ImageNotAnArgument))
    }

    fn image_fault(&mut self, site: u32, object: usize, image: &Image, fault: image::Fault) -> HookResult {
        self.monitor.violation(&self.machine, Violation::Image { site, object, image, fault })
    }

    /// Returns the colour, a bit for each uninitialised channel, and their origin.
    fn read_image(&mut self, site: u32, texel: TexelType, args: &[u64], coordinate: Type) -> HookResult<[u64; 6]> {
        let object = args[0] as usize;
        let image = self.image(site, args[0])?;
        let sampler = (args[1] != RuntimeCall::NO_SAMPLER).then(|| Sampler::from_bits(args[1]));
        let at = [args[2], args[3], args[4]].map(|bits| bits as u32);
        let at = match coordinate {
            Type::F32 => Coordinates::Float(at.map(f32::from_bits)),
            _ => Coordinates::Int(at.map(u32::cast_signed)),
        };
        if let Some(fault) = image.read_mismatch(sampler, at, texel) {
            self.image_fault(site, object, image, fault)?;
        }
        let Self { machine, monitor, .. } = self;
        let may_be_uninit = machine.run.code.variant.uninit && !image.region.allocation.is_all_written();
        let mut outcome = Ok(true);
        let mut uninit = None;
        let color = image.read(sampler, at, texel, &mut |offset, bytes| {
            let pixel = machine.pointer(object, image.region.start() + offset as u64);
            let request = AccessRequest { site, pointer: pixel, bytes: bytes.len() as u64, poisons: false };
            outcome = outcome.and_then(|_| monitor.access_pixel(machine, Mode::Read, request));
            if let Ok(true) = outcome {
                machine.data(object, pixel.address, bytes.len()).read(bytes);
                if may_be_uninit && !machine.shadow(object, pixel.address, bytes.len()).is_zero() {
                    let position = machine.objects.origin_position(object, pixel.address);
                    uninit.get_or_insert(Origin::Memory { position, site: Some(site) });
                }
            }
        });
        outcome?;
        let [r, g, b, a] = color.or_else(|fault| self.image_fault(site, object, image, fault).map(|()| [0; 4]))?;
        let (lanes, origin) = uninit.map_or((0, 0), |origin| (image.moved_lanes(texel), origin.pack()));
        Ok([r.into(), g.into(), b.into(), a.into(), lanes, origin])
    }

    fn write_image(&mut self, site: u32, texel: TexelType, args: &[u64]) -> HookResult {
        let object = args[0] as usize;
        let image = self.image(site, args[0])?;
        let at = [1, 2, 3].map(|slot| args[slot] as i32);
        let color = [4, 5, 6, 7].map(|slot| args[slot] as u32);
        // One initialised channel may be all that the program ever reads, so the monitor is told whether there is any.
        let stored = image.moved_lanes(texel);
        let uninit_lanes = args.get(8).map_or(0, |lanes| lanes & stored);
        let store = || UninitStore { site, object, origin: args[9], whole: uninit_lanes == stored, lane: 0 };
        let poisons = uninit_lanes != 0 && self.monitor.stores_uninit_pixel(&self.machine, store())?;
        if let Some(fault) = image.write_mismatch(at, texel) {
            self.image_fault(site, object, image, fault)?;
        }
        let Self { machine, monitor, .. } = self;
        let mut outcome = Ok(true);
        let written = image.write(at, texel, color, &mut |offset, bytes| {
            let pixel = machine.pointer(object, image.region.start() + offset as u64);
            let request = AccessRequest { site, pointer: pixel, bytes: bytes.len() as u64, poisons };
            outcome = monitor.access_pixel(machine, Mode::Write, request);
            if let Ok(true) = outcome {
                machine.data(object, pixel.address, bytes.len()).write(bytes);
                if machine.run.code.variant.uninit && !image.region.allocation.is_all_written() {
                    machine.shadow(object, pixel.address, bytes.len()).fill(if poisons { POISONED } else { 0 });
                }
            }
        });
        outcome?;
        written.or_else(|fault| self.image_fault(site, object, image, fault))?;
        // A write has no result, so nothing else clears the taint of its coordinates.
        self.taint(TaintQuery::Pixel);
        Ok(())
    }
}
