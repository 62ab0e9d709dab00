//! `type-mismatch` for the memory that a launch is given. It adds no code to kernels.
//!
//! Each allocation records the type that its bytes were written as, and [`clsan_passes::numbers`] tells as which types
//! a kernel computes with its arguments. If those differ, the start of the launch is run and undone, to learn which
//! bytes it really reads so. There is a finding only if their values suit the written type and not the other.

use std::sync::Arc;

use clsan_diagnostic::problem::types::{Content, ContentSource, Example, KernelUse, TypeProblem};
use clsan_diagnostic::{Detail, Diagnostic, NumberType, Problem, Site, Stack};
use clsan_ir::{KernelInfo, ParameterKind, SourceLocId};
use clsan_passes::PreparedKernel;
use clsan_passes::numbers::{self, TypedRead};
use rustc_hash::FxHashMap;

use super::LaunchContext;
use crate::api::Argument;
use crate::checks::ReadSample;
use crate::memory::{Region, RegionKind, Write};

/// How a kernel types its arguments.
pub struct ArgumentTypes {
    /// By parameter: the reads that may be through it, and the distinct types among them.
    reads: Vec<(Vec<TypedRead>, Vec<NumberType>)>,
    /// By parameter: the type of its results, their bytes for each work-item, and the store.
    results: Vec<Option<(NumberType, u64, Arc<KernelUse>)>>,
}

/// How often each parameter has been given each type by each call.
#[derive(Default)]
pub struct Suspicions(FxHashMap<(usize, NumberType, Stack), u64>);

impl ArgumentTypes {
    pub fn new(info: &KernelInfo, prepared: &PreparedKernel) -> Self {
        let found = numbers::find(prepared);
        let declared = |index: usize| info.parameters.get(index).and_then(|parameter| parameter.layout.as_deref());
        let reads = (0..prepared.parameters).map(|index| {
            let own = found.reads.iter().filter(|read| read.parameter.is_none_or(|parameter| parameter == index));
            let signed = declared(index).and_then(NumberType::of);
            let with_sign = |read: &TypedRead| TypedRead {
                number: signed.filter(|number| !number.differs_from(read.number)).unwrap_or(read.number),
                ..*read
            };
            let reads: Vec<_> = own.map(with_sign).collect();
            let mut numbers: Vec<_> = reads.iter().map(|read| read.number).collect();
            numbers.sort();
            numbers.dedup();
            (reads, numbers)
        });
        let results = found.writes.iter().enumerate().map(|(index, write)| {
            let write = (*write)?;
            // Behind a pointer to bytes or to a mixed struct lie other types too.
            let number = declared(index).map_or(Some(write.number), NumberType::of)?;
            let store = kernel_use(info, prepared, index, write.loc);
            (!number.differs_from(write.number)).then(|| (number, write.bytes, store.into()))
        });
        Self { reads: reads.collect(), results: results.collect() }
    }

    /// The parameters whose memory was written as a type that the kernel may not take it for. Of the launches that
    /// repeat a suspicion, ever fewer are sampled.
    pub(super) fn suspects(&self, arguments: &[Argument], seen: &mut Suspicions) -> Vec<(usize, Write)> {
        let mut suspects = Vec::new();
        for (index, (argument, (_, numbers))) in arguments.iter().zip(&self.reads).enumerate() {
            let (Argument::Pointer { region, .. }, false) = (argument, numbers.is_empty()) else { continue };
            region.allocation.find_write(&region.extent(), |write| {
                let content = write.content.as_ref()?;
                numbers.iter().find(|number| number.differs_from(content.number))?;
                let count = seen.0.entry((index, content.number, content.call.0.clone())).or_default();
                *count += 1;
                suspects.extend(count.is_power_of_two().then(|| (index, write.clone())));
                None::<()>
            });
        }
        suspects
    }

    pub(super) fn confirm(
        &self,
        context: LaunchContext,
        sample: &ReadSample,
        suspect: &(usize, Write),
    ) -> Option<Diagnostic> {
        let (index, Write { range, content, .. }) = suspect;
        let content = content.as_ref()?;
        let allocation = &context.launch.arguments[*index].region()?.allocation;
        self.reads[*index].0.iter().filter(|read| is_misuse(content.number, read)).find_map(|read| {
            let size = content.number.size().max(read.number.size()) as usize;
            let addresses = sample.reads.get(&(read.site?.0, *index))?.iter();
            let offsets =
                addresses.map(|address| address.wrapping_add(read.offset).wrapping_sub(allocation.as_ptr() as u64));
            let mut offsets: Vec<_> =
                offsets.map(|offset| offset as usize).filter(|offset| range.contains(offset)).collect();
            offsets.sort_unstable();
            // Code that takes a wide integer apart on purpose reads each half at a site of its own.
            let is_split = !read.number.is_float() && (read.number.size() as usize) < size;
            if is_split && offsets.iter().all(|offset| offset % size == offsets[0] % size) {
                return None;
            }
            let mut starts: Vec<_> = offsets.iter().map(|offset| offset - offset % size).collect();
            starts.dedup();
            let word_at = |start: usize| {
                let mut word = [0; 8];
                allocation.bytes().slice(start..start + size).read(&mut word[..size]);
                u64::from_le_bytes(word)
            };
            let whole = starts.into_iter().filter(|&start| range.start <= start && start + size <= range.end);
            let words: Vec<_> = whole.map(word_at).collect();
            let diagnostic = mismatch(context.info, context.prepared, *index, read, content, &words)?;
            Some(Diagnostic { launch: Some(context.launch.enqueued.clone()), ..diagnostic })
        })
    }

    /// Checks the bits of a number that is passed by value.
    pub fn check_value(
        &self,
        info: &KernelInfo,
        prepared: &PreparedKernel,
        index: usize,
        content: &Content,
        bits: u64,
    ) -> Option<Diagnostic> {
        let mut reads =
            self.reads[index].0.iter().filter(|read| read.site.is_none() && is_misuse(content.number, read));
        // No float argument is set to a subnormal through an unsigned integer, so this one value counts as many.
        reads.find_map(|read| mismatch(info, prepared, index, read, content, &[bits; 8]))
    }

    /// Records the type of each argument that a launch may have written.
    pub(super) fn record_writes(&self, LaunchContext { prepared, launch, .. }: LaunchContext) {
        for (index, argument) in launch.arguments.iter().enumerate() {
            let (Argument::Pointer { region, .. }, true) = (argument, prepared.usage.objects[index].writes) else {
                continue;
            };
            let results = self.results[index].as_ref();
            let results = results.filter(|(number, bytes, _)| {
                region.size as u64 <= launch.range.items().saturating_mul(*bytes) || holds_nothing_but(region, *number)
            });
            let content = results.map(|(number, _, store)| Content {
                number: *number,
                source: ContentSource::Kernel(Detail(store.clone())),
                call: Detail(launch.enqueued.clone()),
            });
            region.allocation.record_write(Write { range: region.extent(), content });
        }
    }
}

/// A launch may write only part of a pool, and the rest keeps its type. The host writes SVM and USM unseen.
fn holds_nothing_but(region: &Region, number: NumberType) -> bool {
    let is_other = |write: &Write| write.content.as_ref().is_none_or(|content| content.number.differs_from(number));
    matches!(region.kind, RegionKind::Buffer | RegionKind::SubBuffer)
        && region.allocation.find_write(&region.extent(), |write| is_other(write).then_some(())).is_none()
}

/// Whether a read would be a mistake, if the memory does hold `written`.
fn is_misuse(written: NumberType, TypedRead { number: read, uses, .. }: &TypedRead) -> bool {
    let means_number = match (written.is_float(), read.is_float()) {
        (_, true) => !uses.bits,
        // Sorts compare floats as integers, and checksums and packed counters add unsigned words.
        _ if written.size() <= read.size() => uses.arithmetic && !uses.bits && !read.is_unsigned(),
        (true, false) => !uses.bits && !read.is_unsigned(),
        (false, false) => !uses.bits || !read.is_unsigned(),
    };
    written.differs_from(*read) && means_number
}

pub(super) fn kernel_use(info: &KernelInfo, prepared: &PreparedKernel, index: usize, loc: SourceLocId) -> KernelUse {
    let parameter = &info.parameters[index];
    let is_by_value = matches!(parameter.kind, ParameterKind::Value { .. });
    let place = Some(prepared.locs.location(loc)).filter(|place| place.line != 0 && !is_by_value);
    KernelUse {
        kernel: info.name.clone(),
        parameter: parameter.name.clone(),
        is_by_value,
        type_name: parameter.layout.as_ref().map(|layout| layout.name.clone()),
        place: place.unwrap_or_else(|| parameter.location.clone()),
    }
}

fn mismatch(
    info: &KernelInfo,
    prepared: &PreparedKernel,
    index: usize,
    read: &TypedRead,
    content: &Content,
    words: &[u64],
) -> Option<Diagnostic> {
    if !content.number.is_evident(read.number, words) {
        return None;
    }
    let reader = kernel_use(info, prepared, index, read.loc);
    let site = match content.source {
        ContentSource::Kernel(_) => Site::Source(reader.place.clone()),
        _ => Site::Host(content.call.0.clone()),
    };
    let example = Detail(Example::among(words, content.number, read.number));
    let problem =
        TypeProblem::Computed { content: content.clone(), read: read.number, reader: Detail(reader), example };
    let diagnostic = Diagnostic::at(site, Problem::Type(problem.into()));
    Some(Diagnostic { kernel: Some(info.name.clone()), argument: Some(index as u32), ..diagnostic })
}
