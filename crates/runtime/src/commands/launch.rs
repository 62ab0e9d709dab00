//! Kernel launches.
//!
//! Recording the exact bytes that a launch accesses is slow. So it is done only when something that is unordered with
//! the launch shares its memory, or still might.

use std::ops::Range;
use std::sync::Arc;

use clsan_diagnostic::Kind;
use clsan_diagnostic::problem::host::Access;
use clsan_diagnostic::problem::kernel::WriteEffect;
use clsan_engine::{self as engine, End, Launch, Outcome, RunOptions, SUB_GROUP_SIZE};
use clsan_ipc::Settings;
use clsan_os::{pages, process, signal, stack};

use super::Enqueue;
use super::address_map::LaunchAddressMap;
use crate::checks::early_use::KernelWatch;
use crate::checks::{self, conflicts, other_context};
use crate::handles::ObjectId;
use crate::memory::{ByteSet, Footprint, Storage, registry};
use crate::objects::{Argument, ImageLayout, IndirectAccess, Kernel, Memory, QueueOrder, View, block};
use crate::openmp::{self, RegionLaunch};
use crate::order::Task;
use crate::{adaptivecpp, findings, internal, settings, statistics, vendor};

/// The memory behind one argument.
struct Operand {
    /// `None` for a block that a struct argument seems to point into. Only running the kernel shows whether it does.
    index: Option<usize>,
    storage: Arc<Storage>,
    range: Range<usize>,
    /// Keeps the object alive until the command has run.
    object: Option<Arc<Memory>>,
    /// The strongest access that the kernel's code contains.
    access: Option<Access>,
    watch: Option<Arc<KernelWatch>>,
}

/// Where a launch comes from.
struct Origin<'a> {
    /// The stack of the thread that enqueued it.
    stack: Range<usize>,
    region: Option<&'a RegionLaunch>,
    context: ObjectId,
    indirect: &'a IndirectAccess,
}

impl Enqueue {
    /// `arguments` must match the kernel's parameters in number and kind.
    pub fn launch(
        &self,
        kernel: &Kernel,
        arguments: Vec<Argument>,
        indirect: IndirectAccess,
        range: engine::NdRange,
    ) -> Arc<Task> {
        checks::before_launch(self.call, kernel, &arguments, &range);
        statistics::note_enqueued_launch();

        let region = openmp::region_of(kernel.info());
        let shared = Argument::shared_views(&arguments);
        let mut operands = Vec::new();
        let mut bound = Vec::with_capacity(arguments.len());
        for (index, argument) in arguments.into_iter().enumerate() {
            let access = strongest_access(&kernel.code, index);
            let operand = |storage, range, object| {
                operands.push(Operand { index: Some(index), storage, range, object, access, watch: None })
            };
            bound.push(bind(argument, &shared, operand));
        }
        add_captured(&kernel.code, &bound, &mut operands);

        let mut submission = self.queue.begin(self.call, Some(kernel.name.clone()), &self.waits, QueueOrder::default());
        for operand in &mut operands {
            operand.object.iter().for_each(|object| object.note_use(submission.task()));
            if let Some(access) = operand.access {
                submission.declare_access(operand.storage.addresses(operand.range.clone()), access);
                operand.watch = KernelWatch::start(&mut submission, &operand.storage, operand.range.clone(), access);
            }
            if operand.index.is_some() {
                operand.storage.note_use(&mut submission);
            }
        }
        let code = kernel.code.clone();
        let executable = kernel.executable.clone();
        let stack = stack::this_stack();
        let context = self.queue.context.handle.id();
        let may_get_concurrent_command =
            self.queue.allows_concurrency() || operands.iter().any(|operand| operand.watch.is_some());
        submission.submit(move |task| {
            let _executable = executable;
            let is_exact = findings::is_enabled(Kind::MissingSync)
                && (task.may_conflict()
                    || may_get_concurrent_command && task.runs_in_background()
                    || operands.iter().any(|operand| operand.may_conflict(task)));
            let region = region.as_deref();
            reach_mapped_data(region, &code, &bound, &operands);
            run(
                task,
                &code,
                range,
                &bound,
                &operands,
                Origin { stack, region, context, indirect: &indirect },
                is_exact,
            );
        })
    }
}

fn strongest_access(code: &engine::LinkedKernel, index: usize) -> Option<Access> {
    let may = |uses: &[bool]| uses.get(index).copied().unwrap_or(true);
    let usage = code.usage();
    may(&usage.writes).then_some(Access::Write).or(may(&usage.reads).then_some(Access::Read))
}

/// Adds an operand for each block that a word of a by-value argument points into, as a SYCL lambda's captures do.
fn add_captured(code: &engine::LinkedKernel, arguments: &[engine::Argument], operands: &mut Vec<Operand>) {
    let access = match code.usage().indirect {
        (_, true) => Some(Access::Write),
        (true, false) => Some(Access::Read),
        (false, false) => return,
    };
    let words = arguments.iter().flat_map(|argument| match argument {
        engine::Argument::Value(bytes) => bytes.as_chunks().0,
        _ => &[],
    });
    for block in words.filter_map(|&word| block::find(usize::from_le_bytes(word))) {
        if !operands.iter().any(|operand| Arc::ptr_eq(&operand.storage, &block.storage)) {
            let storage = block.storage.clone();
            let range = 0..block.storage.allocation().size();
            operands.push(Operand { index: None, storage, range, object: None, access, watch: None });
        }
    }
}

/// Tells OpenMP's checks of the memory that a kernel's arguments and its code name. It may be another API's kernel.
fn reach_mapped_data(
    region: Option<&RegionLaunch>,
    code: &engine::LinkedKernel,
    arguments: &[engine::Argument],
    operands: &[Operand],
) {
    let Some(region) = region else {
        let written = operands.iter().filter(|operand| operand.access == Some(Access::Write));
        return written.for_each(|operand| openmp::on_write(&operand.storage.addresses(operand.range.clone())));
    };
    let usage = code.usage();
    let arguments = arguments.iter().zip(usage.reads.iter().copied().zip(usage.writes.iter().copied()));
    let arguments = arguments.filter_map(|(argument, uses)| Some((argument.region()?.bytes().as_ptr() as usize, uses)));
    for (address, uses) in arguments.chain(usage.variables.iter().copied()) {
        region.reach(&(address..address + 1), uses);
    }
}

fn bind(
    argument: Argument,
    shared: &[Arc<View>],
    operand: impl FnOnce(Arc<Storage>, Range<usize>, Option<Arc<Memory>>),
) -> engine::Argument {
    match argument {
        Argument::Value(bytes) => engine::Argument::Value(bytes),
        Argument::Local(size) => engine::Argument::Local(size),
        Argument::Sampler { settings, .. } => engine::Argument::Sampler(settings),
        Argument::Memory { object, view, .. } => {
            view.storage.register();
            let range = view.accessible_range(shared);
            let region = engine::Region { offset: range.start, size: range.len(), ..view.region() };
            let offset = view.offset - range.start;
            operand(view.storage.clone(), range, object.upgrade());
            match view.image {
                None => engine::Argument::Pointer { region, offset },
                Some(ImageLayout { kind, format, size, pitch, .. }) => {
                    engine::Argument::Image(engine::image::Image { region, kind, format, size, pitch })
                }
            }
        }
        Argument::Address(address) => {
            let is_block =
                |entry: &registry::RegistryEntry| entry.record.kind.is_block() && address >= entry.record.start();
            let Some(entry) = registry::find(address).filter(is_block) else {
                return engine::Argument::Address(address as u64);
            };
            if let Some(storage) = entry.storage.upgrade().filter(|_| entry.record.released.get().is_none()) {
                operand(storage, 0..entry.record.allocation.size(), None);
            }
            let region = entry.record.region_at(address);
            let offset = (address - entry.record.start()).wrapping_sub(region.offset);
            engine::Argument::Pointer { region, offset }
        }
    }
}

fn run(
    task: &Arc<Task>,
    code: &engine::LinkedKernel,
    range: engine::NdRange,
    arguments: &[engine::Argument],
    operands: &[Operand],
    Origin { stack, region, context, indirect }: Origin,
    exact_footprint: bool,
) {
    let (operands, captured) = operands.split_at(operands.partition_point(|operand| operand.index.is_some()));
    // Rollback restores whole pages, so open whole pages, or it would bring back stale bytes beside an argument.
    let pages_of =
        |o: &Operand| pages::outer(&o.range).start..pages::outer(&o.range).end.min(o.storage.allocation().size());
    for operand in operands.iter().filter(|operand| operand.access.is_some()) {
        other_context::check_kernel(task, context, &operand.storage);
        let is_read = operand.index.is_some_and(|index| code.usage().reads.get(index) == Some(&true));
        operand.storage.check_host_unchanged(task, &operand.range, is_read);
    }
    let opened: Vec<_> = operands.iter().map(|o| (o.storage.open(pages_of(o)), pages_of(o))).collect();
    let mut addresses = LaunchAddressMap::new(task, stack, &opened, indirect);
    addresses.region = region.map(|region| (region, code.usage().indirect));
    let Settings { checks, strict, threads, kernel_timeout: timeout, ref device, .. } = *settings();
    let lockstep = settings().runs_in_lockstep();
    let options = RunOptions { checks, strict, lockstep, timeout, threads, exact_footprint };
    // The host accesses this memory without a command, so a real device must never hold the only current copy.
    let is_shared = |storage: &Storage| storage.record.kind.is_host_visible() || storage.host_backing().is_some();
    let shared = || operands.iter().filter(|operand| device.is_some() && is_shared(&operand.storage));
    shared().for_each(|operand| operand.storage.allocation().sync_to_device(operand.range.clone()));
    let enqueued = adaptivecpp::launch_stack(&code.info().symbol, task.call);
    let launch = Launch { range, arguments, enqueued, addresses: &addresses, sink: &findings::LauncherSink, options };
    let written = operands.iter().filter(|operand| operand.access == Some(Access::Write));
    addresses.before.lock().extend(written.filter_map(|operand| operand.storage.before_command()));
    let mut outcome = super::launch_filter::run(code, launch);
    addresses.before.lock().drain(..).for_each(|before| before.finish(task.call, || write_effect(code, &range)));

    shared().for_each(|operand| vendor::fetch(operand.storage.allocation(), operand.range.clone()));

    region.inspect(|region| region.finish(!outcome.findings.is_empty()));

    // Report missing order first, since the kernel's own findings may follow from it.
    for (operand, (opened, _)) in operands.iter().zip(&opened) {
        let footprint = operand.check_footprint(task, &mut outcome);
        for part in footprint.iter().filter(|part| part.access == Access::Write) {
            match &part.bytes {
                ByteSet::Runs(runs) => opened.publish(runs),
                bytes => opened.publish_range(bytes.hull()),
            }
        }
    }
    addresses.overrun().for_each(|opened| opened.publish_range(0..opened.storage.allocation().size()));
    let reached: Vec<_> = addresses.into_reached().collect();
    reached.iter().for_each(|opened| other_context::check_kernel(task, context, &opened.storage));
    let was_reached = |operand: &&Operand| reached.iter().any(|opened| Arc::ptr_eq(&opened.storage, &operand.storage));
    for operand in captured.iter().filter(was_reached) {
        operand.check_footprint(task, &mut outcome);
    }
    reached.into_iter().for_each(|opened| opened.publish_range(0..opened.storage.allocation().size()));
    report(task, outcome);
}

fn write_effect(code: &engine::LinkedKernel, range: &engine::NdRange) -> WriteEffect {
    let mut global = range.global[..range.dimensions as usize].to_vec();
    if code.info().is_sycl {
        global.reverse();
    }
    WriteEffect::Launch { kernel: code.info().name.clone(), global }
}

/// Passes on a launch's output and findings, and fails its command if clsan itself failed.
fn report(task: &Task, outcome: Outcome) {
    if !outcome.output.is_empty() {
        process::print(&outcome.output);
    }
    findings::add_to_summary(&outcome);
    // A launch that could not get a thread is an internal error, not an unsupported feature.
    let lacked_thread = process::take_thread_refusal() && outcome.end == End::Stopped(Kind::Unsupported);
    if lacked_thread || outcome.end == End::Stopped(Kind::InternalError) {
        task.fail();
    }
    for diagnostic in outcome.findings {
        match diagnostic.kind == Kind::InternalError || lacked_thread && diagnostic.stops_launch {
            true => internal::send(diagnostic),
            false => findings::send(diagnostic),
        }
    }
    signal::raise_postponed();
}

impl Operand {
    /// An upper bound on what the launch does to the storage.
    fn max_footprint(&self) -> Option<Footprint> {
        self.access.map(|access| Footprint { bytes: ByteSet::AtMost(self.range.clone()), access, is_atomic: false })
    }

    fn may_conflict(&self, task: &Task) -> bool {
        self.max_footprint().is_some_and(|footprint| conflicts::may_conflict(&self.storage, task, &footprint))
    }

    /// Checks what the launch did to the storage against other commands and the host, and returns that footprint.
    fn check_footprint(&self, task: &Arc<Task>, outcome: &mut Outcome) -> Vec<Footprint> {
        let footprint = self.footprint(outcome);
        // By the letter, a buffer is mapped as a whole. Drivers move only the bytes that are mapped.
        match self.max_footprint().filter(|_| settings().strict && self.object.is_some()) {
            Some(whole) => conflicts::check_claimed_access(&self.storage, task, &footprint, &[whole]),
            None => conflicts::check_device_access(&self.storage, task, &footprint),
        }
        if let Some(watch) = &self.watch {
            watch.set_footprint(footprint.clone());
        }
        footprint
    }

    /// What the launch did to the storage, as far as that was recorded. Writes come first.
    fn footprint(&self, outcome: &mut Outcome) -> Vec<Footprint> {
        let Some(by_argument) = &mut outcome.touched else { return self.max_footprint().into_iter().collect() };
        let elsewhere = outcome.touched_elsewhere.iter_mut().find(|(start, _)| *start == self.storage.record.start());
        let touched = self.index.map(|index| &mut by_argument[index]).or(elsewhere.map(|(_, touched)| touched));
        let touched = touched.map(std::mem::take).unwrap_or_default();
        let parts = [
            (touched.written, Access::Write, false),
            (touched.written_atomically, Access::Write, true),
            (touched.read, Access::Read, false),
            (touched.read_atomically, Access::Read, true),
        ];
        let footprint = |(runs, access, is_atomic): (Vec<_>, _, _)| Footprint {
            bytes: ByteSet::Runs(runs.into()),
            access,
            is_atomic,
        };
        parts.into_iter().filter(|(runs, ..)| !runs.is_empty()).map(footprint).collect()
    }
}

/// A work-group size that divides the global size, for a launch that specifies none.
pub fn choose_group_size(global: [u64; 3]) -> [u64; 3] {
    /// What GPU drivers tend to choose.
    const USUAL: u64 = 8 * SUB_GROUP_SIZE as u64;
    let mut available = USUAL.min(settings().limits.max_work_group_size);
    global.map(|size| {
        let local = (1..=available.min(size)).rev().find(|&local| size.is_multiple_of(local)).unwrap_or(1);
        available /= local;
        local
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn chosen_groups_divide_the_range() {
        assert_eq!(choose_group_size([1 << 20, 1, 1]), [256, 1, 1]);
        assert_eq!(choose_group_size([1000, 1, 1]), [250, 1, 1]);
        assert_eq!(choose_group_size([1009, 48, 1]), [1, 48, 1]);
        assert_eq!(choose_group_size([16, 24, 9]), [16, 12, 1]);
    }
}
