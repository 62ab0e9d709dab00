//! The memory that a launch may have written, with clsan's result in it.

use std::ops::Range;

use clsan_diagnostic::Group;
use clsan_diagnostic::problem::difference::{Element, Unspecified};
use clsan_ir::KernelInfo;
use clsan_passes::Usage;
use clsan_passes::unspecified::{Results, Written};

use super::elements::{ElementType, Member, has_pointers};
use super::{Input, Memory, NotCompared};
use crate::api::{Argument, Launch, Outcome, Touched};
use crate::image::Image;
use crate::memory::Region;

pub struct Output {
    /// `None` for a region that was reached through a pointer in memory.
    pub parameter: Option<usize>,
    pub region: Region,
    pub block: usize,
    pub element: ElementType,
    /// clsan's result: the bytes of `parts`, joined.
    pub expected: Vec<u8>,
    parts: Vec<Range<usize>>,
    /// The bytes of `expected` that may be anything.
    ignored: Vec<Range<usize>>,
    /// Where the parameter points in `expected`.
    origin: usize,
    image: Option<Image>,
}

/// An image's rows in its block, without their padding.
pub(super) fn rows(input: &Input, image: &Image) -> Vec<Range<usize>> {
    let start = input.blocks[input.block_of(&image.region)].part(&image.region).start;
    let [width, height, depth] = image.size;
    let length = width * image.format.pixel_size().unwrap_or_default();
    let starts = (0..height * depth).map(|row| start + row % height * image.pitch[0] + row / height * image.pitch[1]);
    starts.map(|start| start..start + length).collect()
}

fn overlap(a: &Region, b: &Region) -> bool {
    a.start() < b.start() + b.size as u64 && b.start() < a.start() + a.size as u64
}

/// The outputs that can be compared, and those that cannot, each by its parameter.
pub type Outputs = (Vec<Output>, Vec<(Option<usize>, NotCompared)>);

/// Must be called just after clsan's run.
pub fn outputs(
    (info, usage, results): (&KernelInfo, &Usage, &Results),
    input: &Input,
    launch: &Launch,
    outcome: &Outcome,
) -> Result<Outputs, NotCompared> {
    let arguments = input.arguments.iter().enumerate();
    let named = arguments.filter_map(|(index, argument)| Some((Some(index), argument.region()?, usage.of(index))));
    let regions: Vec<_> =
        named.chain(input.reached.iter().map(|region| (None, region, usage.unknown_object))).collect();
    let image_of = |parameter: Option<usize>| input.arguments[parameter?].image();
    if input.arguments.iter().filter_map(Argument::image).any(|image| ElementType::of_pixel(image.format).is_none()) {
        return Err(NotCompared::ImageFormat);
    }
    let mut found = Outputs::default();
    for &(parameter, region, _) in regions.iter().filter(|(_, it, how)| how.writes && it.writable && it.size > 0) {
        let written = parameter.map_or(&results.elsewhere, |index| &results.parameters[index]);
        let others = regions.iter().filter(|other| other.0 != parameter && overlap(other.1, region));
        let aliases: Vec<_> = others.filter(|(_, _, how)| how.reads || how.writes).map(|other| other.0).collect();
        if aliases.iter().any(|&alias| image_of(alias).or(image_of(parameter)).is_some()) {
            return Err(NotCompared::SharedImage);
        }
        let declared = parameter.and_then(|index| info.parameters[index].layout.as_deref());
        let hides_pointers = written.has_pointers && !declared.is_some_and(has_pointers);
        match written.unspecified.or(hides_pointers.then_some(Unspecified::Address)).map(NotCompared::Unspecified) {
            // The analysis takes parameters for distinct, and so has not followed the taint through the alias.
            Some(why) if !aliases.is_empty() => return Err(why),
            Some(why) => found.1.push((parameter, why)),
            None if region.released.is_some() => {}
            None => {
                let touched = parameter.and_then(|index| outcome.touched.as_ref()?.get(index));
                let mut output = Output::new(info, input, parameter, region, written);
                output.ignore_undefined(input, launch.options.checks.has(Group::Uninit), touched);
                found.0.push(output);
            }
        }
    }
    Ok(found)
}

/// The parts of `whole` that none of the sorted runs covers.
fn gaps(whole: Range<usize>, runs: impl IntoIterator<Item = Range<usize>>) -> Vec<Range<usize>> {
    let mut done = whole.start;
    let gaps = runs.into_iter().chain(std::iter::once(whole.end..whole.end)).map(|run| {
        let gap = done..run.start.min(whole.end);
        done = done.max(run.end);
        gap
    });
    gaps.filter(|gap| !gap.is_empty()).collect()
}

impl Output {
    fn new(info: &KernelInfo, input: &Input, parameter: Option<usize>, region: &Region, written: &Written) -> Self {
        let block = input.block_of(region);
        let argument = parameter.map(|index| &input.arguments[index]);
        let image = argument.and_then(Argument::image).cloned();
        let declared = parameter.and_then(|index| info.parameters[index].layout.as_deref());
        let pixel = image.as_ref().and_then(|image| ElementType::of_pixel(image.format));
        let element = pixel.unwrap_or_else(|| ElementType::of_buffer(declared, &written.types));
        let offset = if let Some(&Argument::Pointer { offset, .. }) = argument { offset } else { 0 };
        let Range { start, end } = input.blocks[block].part(region);
        let skipped = offset % element.size;
        let whole = || std::iter::once(start + skipped..end).collect();
        let parts: Vec<_> = image.as_ref().map_or_else(whole, |image| rows(input, image));
        let bytes = region.allocation.bytes().slice(input.blocks[block].range.clone());
        let mut expected = Vec::new();
        parts.iter().for_each(|part| bytes.slice(part.clone()).append_to(&mut expected));
        let region = region.clone();
        let origin = offset - skipped;
        Self { parameter, region, block, element, expected, parts, ignored: Vec::new(), origin, image }
    }

    /// Ignores uninitialised bytes, pointers, and what another command may have written meanwhile.
    fn ignore_undefined(&mut self, input: &Input, knows_uninit: bool, touched: Option<&Touched>) {
        let block_start = input.blocks[self.block].range.start;
        let written = touched.map(|touched| {
            let mut runs = [&touched.written[..], &touched.written_atomically].concat();
            runs.sort_by_key(|run| run.start);
            runs
        });
        let pointee = input.pointees();
        let mut done = 0;
        for part in &self.parts {
            let part = block_start + part.start..block_start + part.end;
            let initialised = knows_uninit.then(|| self.region.allocation.written_runs(part.clone()));
            let undefined =
                initialised.iter().chain(&written).flat_map(|runs| gaps(part.clone(), runs.iter().cloned()));
            self.ignored.extend(undefined.map(|gap| gap.start - part.start + done..gap.end - part.start + done));
            let first = done + (part.start.wrapping_neg() % 8).min(part.len());
            let words = self.expected[first..done + part.len()].as_chunks().0.iter().zip((first..).step_by(8));
            self.ignored.extend(words.filter(|(word, _)| pointee(**word).is_some()).map(|(_, at)| at..at + 8));
            done += part.len();
        }
    }

    /// Another run's result, with clsan's bytes in place of those that may be anything.
    pub fn result_in(&self, memory: &Memory) -> Vec<u8> {
        let mut bytes = self.parts.iter().map(|part| &memory[self.block][part.clone()]).collect::<Vec<_>>().concat();
        self.ignored.iter().for_each(|run| bytes[run.clone()].copy_from_slice(&self.expected[run.clone()]));
        bytes
    }

    /// Whether both are the same bytes, as when one buffer is passed twice.
    pub fn is_alias_of(&self, other: &Self) -> bool {
        self.block == other.block && self.parts == other.parts
    }

    /// Each scalar's offset in `expected`, and its member.
    pub fn scalars(&self) -> impl Iterator<Item = (usize, &Member)> {
        let starts = (0..self.expected.len()).step_by(self.element.size);
        let all = starts.flat_map(|start| self.element.members.iter().map(move |it| (start + it.offset, it)));
        all.filter(|(offset, member)| offset + member.scalar.size <= self.expected.len())
    }

    /// The element that holds this offset in `expected`.
    pub fn element_at(&self, offset: usize) -> Element {
        let from_origin = offset as i64 - self.origin as i64;
        match &self.image {
            Some(image) => {
                let length = self.parts[0].len();
                let in_block = self.parts[offset / length].start + offset % length;
                Element::Pixel(image.pixel_at(in_block - self.parts[0].start))
            }
            None if self.element.is_declared => Element::Index(from_origin.div_euclid(self.element.size as i64)),
            None => Element::AtByte(from_origin),
        }
    }
}
