//! The construct that a thread is carrying out, and what the commands within it mean.

use std::cell::RefCell;
use std::ops::Range;
use std::sync::Arc;

use clsan_diagnostic::problem::internal::Activity;
use clsan_diagnostic::problem::openmp::{MapOrigin, OpenMpError, UncheckedRegion};
use clsan_diagnostic::{Diagnostic, Problem};
use clsan_engine::KernelInfo;

use super::mapping::{self, Mapping};
use super::mirror::Change;
use super::{Clause, RegionLaunch, host_reads};
use crate::objects::block::{self, Block};
use crate::{Call, StackId, findings, internal};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Directive {
    Target,
    EnterData,
    ExitData,
    Update,
}

pub struct Construct {
    pub directive: Directive,
    pub call: Call,
    pub clauses: Vec<Clause>,
    /// It has `nowait` or is in a task, so the host may go on using its own copy of the data meanwhile.
    pub is_deferred: bool,
    /// Asks the runtime for the device address of mapped host memory.
    pub device_address: Box<dyn Fn(usize) -> Option<usize>>,
}

struct Running {
    construct: Construct,
    /// Blocks with this serial number or a later one were allocated while it ran.
    first_block: u64,
    launch: Option<Arc<RegionLaunch>>,
}

thread_local! {
    static RUNNING: RefCell<Option<Running>> = const { RefCell::new(None) };
}

/// `None` outside a construct, and in the calls that the runtime makes while `work` asks it something.
fn with_running<T>(work: impl FnOnce(&mut Running) -> T) -> Option<T> {
    RUNNING.try_with(|running| running.try_borrow_mut().ok()?.as_mut().map(work)).ok().flatten()
}

impl Construct {
    /// Calls `runtime` to carry it out. Also returns whether it launched a region on clsan's device.
    pub fn run<T>(self, runtime: impl FnOnce() -> T) -> (T, bool) {
        let call = self.call;
        // One entry point of the runtime may call another, and a thread that is ending has no variables.
        if !RUNNING.try_with(|running| running.try_borrow().is_ok_and(|running| running.is_none())).unwrap_or(false) {
            return (runtime(), true);
        }
        let context = || (call.stack, Activity::Call(call.name.into()));
        internal::catch(|| self.clauses.iter().filter(|it| it.maps_data()).for_each(host_reads::forget_ended), context);
        RUNNING.set(Some(Running { construct: self, first_block: block::next_serial(), launch: None }));
        host_reads::set_in_runtime(true);
        let result = runtime();
        let has_launched = with_running(|running| {
            internal::catch(|| running.finish(), context);
            running.launch.is_some()
        });
        host_reads::set_in_runtime(false);
        RUNNING.take();
        (result, has_launched == Some(true))
    }

    /// The mappings that its clauses name.
    fn mappings(&self) -> Vec<Arc<Mapping>> {
        let data = self.clauses.iter().filter(|clause| clause.maps_data());
        data.flat_map(|clause| mapping::on_host(&clause.addresses)).collect()
    }
}

impl Running {
    /// Finds the mappings that the runtime has made for the construct so far.
    fn find_mappings(&self) {
        let Construct { directive, call, clauses, device_address, .. } = &self.construct;
        let origin = if *directive == Directive::Target { MapOrigin::Region } else { MapOrigin::DataConstruct };
        let may_map = matches!(directive, Directive::Target | Directive::EnterData);
        let data = clauses.iter().filter(|clause| clause.maps_data());
        for clause in data.clone().filter(|_| may_map && block::next_serial() != self.first_block) {
            if !mapping::on_host(&clause.addresses).is_empty() {
                continue;
            }
            // An older block is the program's own, which `omp_target_associate_ptr` has lent to the mapping.
            let Some(address) = device_address(clause.addresses.start).filter(|&it| it != clause.addresses.start)
            else {
                continue;
            };
            let Some(block) = block::find(address).filter(|block| block.serial >= self.first_block) else { continue };
            let is_member = |other: &&Clause| other.is_member() && clause.addresses.contains(&other.addresses.start);
            let members: Vec<_> = data.clone().filter(is_member).collect();
            let facts = clause.facts(&members, origin, address - block.addresses().start);
            mapping::add(clause.addresses.clone(), address, facts, call.stack);
        }
        // The runtime loads the programs, and allocates its own memory, in the first construct that uses the device.
        if block::next_serial() != self.first_block || self.launch.is_some() {
            mapping::find_variables(device_address);
        }
        for pointer in clauses.iter().filter_map(Clause::attached_pointer) {
            mapping::on_host(&pointer).iter().for_each(|mapping| mapping.with_mirror(|it| it.attach(&pointer)));
        }
    }

    fn finish(&mut self) {
        let Construct { directive, clauses, is_deferred, .. } = &self.construct;
        if self.launch.is_none() {
            self.find_mappings();
        }
        let may_have_copied = *directive != Directive::Target || clauses.iter().any(Clause::always_copies);
        let copied_back = *directive == Directive::Update && clauses.iter().any(Clause::copies_back);
        let mut mappings = self.construct.mappings();
        mappings.extend(self.launch.iter().flat_map(|launch| launch.mappings()));
        mappings.sort_by_key(Arc::as_ptr);
        mappings.dedup_by_key(|mapping| Arc::as_ptr(mapping));
        for mapping in mappings {
            mapping.with_mirror(|mirror| {
                if may_have_copied || !mirror.has_snapshot() {
                    mirror.compare(if *is_deferred { Change::Unknown } else { Change::ByHost });
                }
                mirror.was_updated |= copied_back;
            });
            host_reads::watch(&mapping);
        }
    }
}

/// Adds a clause of a user-defined mapper to the calling thread's construct.
pub fn add_clause(clause: Clause) {
    with_running(|running| running.construct.clauses.push(clause));
}

/// The clause of the calling thread's construct whose data starts at a host address, as a finding would name it.
pub(crate) fn clause_at(address: usize) -> Option<String> {
    let name = |Running { construct, .. }: &mut Running| {
        let clause = construct.clauses.iter().rfind(|clause| clause.addresses.start == address);
        let directive = if construct.directive == Directive::Update { "target update" } else { "map" };
        clause.and_then(Clause::item).map_or(directive.into(), |item| format!("{directive}({item})"))
    };
    with_running(name)
}

pub fn report_unchecked(stack: StackId, region: UncheckedRegion) {
    findings::send(Diagnostic::at(stack.site(), Problem::OpenMp(OpenMpError::Unchecked(region))));
}

/// A driver must call this as it is asked to launch a kernel, and must hold no lock: the runtime is asked for addresses,
/// and its other threads may hold its own locks while they call the driver.
pub fn prepare_launch(kernel: &KernelInfo) {
    // The runtime also launches the constructors of variables, while it holds those locks itself.
    if kernel.is_target_region {
        with_running(|running| {
            let Construct { call, is_deferred, .. } = running.construct;
            running.launch = Some(Arc::new(RegionLaunch::new(call.stack, is_deferred)));
            running.find_mappings();
        });
    }
}

/// The checks of a kernel that is being enqueued, if it is the region of the calling thread's construct.
pub(crate) fn region_of(kernel: &KernelInfo) -> Option<Arc<RegionLaunch>> {
    with_running(|running| running.launch.clone()).flatten().filter(|_| kernel.is_target_region)
}

/// Runs as any other command that may write device memory is enqueued, such as that of `omp_target_memcpy`.
pub(crate) fn on_write(addresses: &Range<usize>) {
    if mapping::any_exist() && with_running(|_| ()).is_none() {
        for mapping in mapping::on_device(addresses) {
            mapping.with_mirror(|mirror| mirror.has_unknown_writer = true);
        }
    }
}

/// Runs before a block is freed, which ends its mapping.
pub(crate) fn on_free(block: &Block) {
    for mapping in mapping::remove(&block.addresses()) {
        let copied_back = with_running(|Running { construct, .. }| {
            let clauses = construct.clauses.iter().filter(|clause| clause.maps_data() && clause.copies_back());
            clauses.map(|clause| clause.addresses.clone()).collect::<Vec<_>>()
        });
        host_reads::end(mapping, copied_back.as_deref());
    }
}
