//! Work that code leaves to the executor: images, `printf`, and stopping.

use clsan_ir::abi::origin::Origin;
use clsan_ir::{RuntimeCall, Space, TexelType, Type};
use clsan_passes::{Mode, SiteKind};
use smallvec::SmallVec;

use super::{Backing, GivenUp, Monitor, Worker};
use crate::Argument;
use crate::checks::ReportingMonitor;
use crate::image::{Coordinates, Fault, Image, Sampler};
use crate::memory::POISONED;

impl<'a> Worker<'a> {
    pub fn serve(&mut self, site: u32) -> Result<(), GivenUp> {
        let SiteKind::RuntimeCall { runtime_call, args: types, results } = &self.machine.run.code.site(site).kind
        else {
            return Err(GivenUp);
        };
        self.carefully(ReportingMonitor::compare_overwrites);
        let item = self.machine.context.item as usize;
        let args: SmallVec<[u64; 10]> = (0..types.len()).map(|slot| self.machine.receive(item, slot)).collect();
        let mut answer = [0; 6];
        match runtime_call {
            RuntimeCall::ReadImage(texel) => answer = self.read_image(site, *texel, &args, types[2])?,
            RuntimeCall::WriteImage(texel) => self.write_image(site, *texel, &args)?,
            RuntimeCall::ImageInfo(query) => answer[0] = self.image(site, args[0])?.info(*query),
            RuntimeCall::SpaceOf => answer[0] = self.space_of(args[1]) as u64,
            RuntimeCall::Printf(arguments) => {
                let Monitor::Reporting(careful) = &mut self.monitor else { return Err(GivenUp) };
                answer[0] = if careful.print(&mut self.machine, site, arguments, types, &args) { 0 } else { u64::MAX };
            }
            RuntimeCall::Unsupported(what) => {
                return Err(self.stop(|careful, at| careful.unsupported(at, site, Some(what))));
            }
            // The launch ends as it does on a panic in a hook: with an `internal-error`.
            RuntimeCall::Internal(what) => {
                std::panic::resume_unwind(Box::new(format!("it could not translate {what}")))
            }
            RuntimeCall::Trap(why) => return Err(self.stop(|careful, at| careful.trapped(at, site, why))),
        }
        self.machine.answer(item, &answer[..*results]);
        Ok(())
    }

    fn stop(&mut self, report: impl FnOnce(&mut ReportingMonitor<'a>, &super::Machine<'a>)) -> GivenUp {
        if let Monitor::Reporting(careful) = &mut self.monitor {
            report(careful, &self.machine);
        }
        GivenUp
    }

    fn space_of(&self, object: u64) -> Space {
        match self.machine.target(self.machine.objects.index_at(object)).backing {
            Backing::Private(_) | Backing::Value(_) => Space::Private,
            Backing::Local(_) => Space::Local,
            _ => Space::Global,
        }
    }

    /// An image's handle is the index of its parameter, and so of its object.
    fn image(&mut self, site: u32, handle: u64) -> Result<&'a Image, GivenUp> {
        match self.machine.run.launch.arguments.get(handle as usize) {
            Some(Argument::Image(image)) => Ok(image),
            _ => Err(self.stop(|careful, at| careful.unsupported(at, site, None))),
        }
    }

    /// Tells the monitor of an access to a pixel. Gives false when it is dropped.
    fn touch_pixel(&mut self, site: u32, mode: Mode, pixel: Pixel, poisoned: bool) -> Result<bool, GivenUp> {
        match &mut self.monitor {
            Monitor::Reporting(careful) => Ok(careful.touch_pixel(&mut self.machine, site, mode, pixel, poisoned)),
            Monitor::Speculative(fast) => fast.touch_pixel(&self.machine, mode, pixel, poisoned).map(|()| true),
        }
    }

    fn image_fault(&mut self, site: u32, object: usize, image: &Image, fault: Fault) -> Result<(), GivenUp> {
        let Monitor::Reporting(careful) = &mut self.monitor else { return Err(GivenUp) };
        careful.image_fault(&self.machine, site, object, image, fault);
        Ok(())
    }

    /// Gives the colour, a bit for each unwritten lane, and their origin.
    fn read_image(&mut self, site: u32, texel: TexelType, args: &[u64], coordinate: Type) -> Result<[u64; 6], GivenUp> {
        let object = args[0] as usize;
        let image = self.image(site, args[0])?;
        let sampler = (args[1] != RuntimeCall::NO_SAMPLER).then(|| Sampler::from_bits(args[1]));
        let at = [args[2], args[3], args[4]].map(|bits| bits as u32);
        let at = match coordinate {
            Type::F32 => Coordinates::Float(at.map(f32::from_bits)),
            _ => Coordinates::Int(at.map(u32::cast_signed)),
        };
        let may_be_uninit = self.machine.run.code.variant.uninit && !image.region.allocation.is_all_written();
        let mut outcome = Ok(true);
        let mut uninit = None;
        if let Some(fault) = image.read_mismatch(sampler, at, texel) {
            self.image_fault(site, object, image, fault)?;
        }
        let color = image.read(sampler, at, texel, &mut |offset, bytes| {
            let pixel = Pixel { object, address: image.region.start() + offset as u64, size: bytes.len() };
            outcome = outcome.and_then(|_| self.touch_pixel(site, Mode::Read, pixel, false));
            if let Ok(true) = outcome {
                self.machine.data(object, pixel.address, pixel.size).read(bytes);
                if may_be_uninit && !self.machine.shadow(object, pixel.address, pixel.size).is_zero() {
                    uninit.get_or_insert(Origin::Memory { address: pixel.address, site: Some(site) });
                }
            }
        });
        outcome?;
        let [r, g, b, a] = color.or_else(|fault| self.image_fault(site, object, image, fault).map(|()| [0; 4]))?;
        let (lanes, origin) = uninit.map_or((0, 0), |origin| (image.format.stored_lanes().into(), origin.pack()));
        Ok([r.into(), g.into(), b.into(), a.into(), lanes, origin])
    }

    fn write_image(&mut self, site: u32, texel: TexelType, args: &[u64]) -> Result<(), GivenUp> {
        let object = args[0] as usize;
        let image = self.image(site, args[0])?;
        let at = [1, 2, 3].map(|slot| args[slot] as i32);
        let color = [4, 5, 6, 7].map(|slot| args[slot] as u32);
        // A colour with one good lane may be all that the program ever reads.
        let stored = u64::from(image.format.stored_lanes());
        let undefined_lanes = args.get(8).map_or(0, |lanes| lanes & stored);
        let poisoned = match &mut self.monitor {
            _ if undefined_lanes == 0 => false,
            Monitor::Reporting(careful) if undefined_lanes == stored || careful.is_arithmetic(args[9]) => {
                careful.stays_uninit(&self.machine, site, object, args[9])
            }
            Monitor::Speculative(_) if undefined_lanes == stored => return Err(GivenUp),
            _ => false,
        };
        if let Some(fault) = image.write_mismatch(at, texel) {
            self.image_fault(site, object, image, fault)?;
        }
        let mut outcome = Ok(true);
        let written = image.write(at, texel, color, &mut |offset, bytes| {
            let pixel = Pixel { object, address: image.region.start() + offset as u64, size: bytes.len() };
            outcome = self.touch_pixel(site, Mode::Write, pixel, poisoned);
            if let Ok(true) = outcome {
                self.machine.data(object, pixel.address, pixel.size).write(bytes);
                if self.machine.run.code.variant.uninit && !image.region.allocation.is_all_written() {
                    let shadow = if poisoned { POISONED } else { 0 };
                    self.machine.shadow(object, pixel.address, pixel.size).fill(shadow);
                }
            }
        });
        outcome?;
        written.or_else(|fault| self.image_fault(site, object, image, fault))?;
        self.take_pixel_taint();
        Ok(())
    }
}

#[derive(Clone, Copy)]
pub struct Pixel {
    pub object: usize,
    pub address: u64,
    pub size: usize,
}
