//! Objects and blocks that the program has lost, or keeps making. Those from one call stack make one finding.
//!
//! An object is lost when nothing that the program can reach at its exit holds the handle. One that is still held, as in
//! a static variable or a cache, is a leak only if more and more of its like were made as the run went on.

use std::collections::{BTreeMap, BTreeSet};
use std::hash::BuildHasher;
use std::ops::Range;
use std::sync::OnceLock;

use clsan_diagnostic::problem::host::{Leaked, ObjectError, ObjectKind};
use clsan_diagnostic::{Detail, Diagnostic, Kind};
use clsan_os::{library, reachability};
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};

use crate::handles::{self, ObjectRecord};
use crate::objects::{Kernel, Memory, Program, Queue, block};
use crate::{StackId, findings, openmp, statistics, sycl};

/// Objects pile up if they were made between at least this many different launches.
const MIN_ROUNDS: usize = 16;

/// The addresses of the objects and blocks that the program held as it began to exit.
static HELD: OnceLock<FxHashSet<usize>> = OnceLock::new();

/// An object or a block that has not been released.
struct Unreleased {
    addresses: Range<usize>,
    leaked: Leaked,
    created: StackId,
    launches_before: u64,
    size: usize,
}

/// Notes what the program still holds. Static destructors must not have run, since they empty its containers.
pub fn note_held() {
    if findings::is_enabled(Kind::Leak) {
        HELD.get_or_init(|| held(unreleased()));
    }
}

pub fn report() {
    note_held();
    let Some(held) = HELD.get() else { return };
    let mut groups = BTreeMap::<_, Vec<_>>::new();
    for object in unreleased() {
        groups.entry((object.created, object.kind())).or_default().push(object);
    }
    for ((stack, _), objects) in groups {
        let is_held = objects.iter().all(|object| held.contains(&object.addresses.start));
        if is_held && !piles_up(&objects) {
            continue;
        }
        let bytes = Detail(objects.iter().map(|object| object.size).sum());
        let leak = ObjectError::Leak { leaked: objects[0].leaked.clone(), bytes, piles_up: is_held };
        findings::send(Diagnostic { count: objects.len() as u64, ..findings::diagnostic(stack, leak) });
    }
}

fn unreleased() -> Vec<Unreleased> {
    // OpenMP's runtime keeps its events, its heap and the data that is still mapped until the process ends.
    let objects = handles::unreleased().into_iter().filter(|(_, record)| !openmp::is_caller(record.created));
    let objects =
        objects.map(|(address, ObjectRecord { kind, created, references, launches_before, .. })| Unreleased {
            addresses: address..address + 1,
            leaked: Leaked::Object { kind, call: created.name.into(), references },
            created: created.stack,
            launches_before,
            size: handles::lookup::<Memory>(address).map_or(0, |memory| memory.view.size),
        });
    let blocks =
        block::live().into_iter().filter(|block| !openmp::is_in_construct(block.storage.record.summary().created));
    let blocks = blocks.map(|block| Unreleased {
        addresses: block.addresses(),
        leaked: Leaked::Block(block.kind()),
        created: block.storage.record.summary().created,
        launches_before: block.launches_before,
        size: block.addresses().len(),
    });
    objects.chain(blocks).collect()
}

/// What cannot be shown to be lost counts as held. An interpreter keeps handles in a heap of its own, and in its own form.
fn held(objects: Vec<Unreleased>) -> FxHashSet<usize> {
    let (scripted, native): (Vec<_>, Vec<_>) = objects.into_iter().partition(|object| object.created.is_from_script());
    let mut targets: Vec<_> = native.into_iter().map(|object| object.addresses).collect();
    targets.sort_by_key(|target| target.start);
    if !targets.is_empty()
        && let Some(reached) = reachability::reached(&targets, is_programs)
    {
        let mut reached = reached.into_iter();
        targets.retain(|_| reached.next() == Some(true));
    }
    let held = targets.into_iter().chain(scripted.into_iter().map(|object| object.addresses));
    held.flat_map(|held| std::iter::once(held.start).chain(owners(held.start))).collect()
}

/// A runtime's tables hold every allocation, also those that the program has lost.
fn is_programs(module: &str) -> bool {
    !library::is_opencl(module)
        && !library::is_system_runtime(module)
        && !library::is_openmp_runtime(module)
        && !sycl::is_runtime(module)
}

/// The handles of the objects that one keeps alive, so that releasing them would free nothing.
fn owners(address: usize) -> Vec<usize> {
    let of_program = |program: &Program| vec![program.handle.address(), program.context.handle.address()];
    let of_memory = |memory: &Memory| {
        let parent = memory.parent.iter().map(|(parent, _)| parent.handle.address());
        parent.chain([memory.context.handle.address()]).collect()
    };
    (handles::lookup::<Kernel>(address).map(|kernel| of_program(&kernel.program)))
        .or_else(|_| handles::lookup::<Program>(address).map(|program| of_program(&program)))
        .or_else(|_| handles::lookup::<Memory>(address).map(|memory| of_memory(&memory)))
        .or_else(|_| handles::lookup::<Queue>(address).map(|queue| vec![queue.context.handle.address()]))
        .unwrap_or_default()
}

/// Whether the like of one object was made again and again, and still in the last quarter of the launches. A pool stops
/// growing, and a cache holds different programs.
fn piles_up(objects: &[Unreleased]) -> bool {
    let mut rounds = FxHashMap::<_, BTreeSet<_>>::default();
    for object in objects {
        rounds.entry(object.contents()).or_default().insert(object.launches_before);
    }
    let last_quarter = statistics::enqueued_launches() / 4 * 3;
    rounds.values().any(|rounds| rounds.len() >= MIN_ROUNDS && rounds.last() >= Some(&last_quarter))
}

impl Unreleased {
    fn kind(&self) -> Option<ObjectKind> {
        match self.leaked {
            Leaked::Object { kind, .. } => Some(kind),
            Leaked::Block(_) => None,
        }
    }

    /// A hash of the code of a program or a kernel. Other objects are all alike.
    fn contents(&self) -> u64 {
        let address = self.addresses.start;
        let of_program = |program: &Program| match &program.source {
            Some(source) => FxBuildHasher.hash_one((source, &program.build.lock().options)),
            // A binary may differ from any other.
            None => program.handle.address() as u64,
        };
        let of_kernel = |kernel: &Kernel| FxBuildHasher.hash_one((&kernel.name, of_program(&kernel.program)));
        match self.kind() {
            Some(ObjectKind::Program) => handles::lookup::<Program>(address).map_or(0, |program| of_program(&program)),
            Some(ObjectKind::Kernel) => handles::lookup::<Kernel>(address).map_or(address as u64, |it| of_kernel(&it)),
            Some(ObjectKind::Module) => address as u64,
            _ => 0,
        }
    }
}
