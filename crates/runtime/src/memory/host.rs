//! What lies at a host address, and how far it reaches.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::{Arc, LazyLock};

use clsan_diagnostic::{Diagnostic, Kind, Site};
use clsan_engine::HostMemory;
use clsan_ipc::{Base, Variable};
use clsan_os::heap::{
    Block, {self},
};
use clsan_os::stack::{
    StackFrame, Walk, {self},
};
use clsan_os::{modules, pages};
use parking_lot::Mutex;
use rustc_hash::{FxHashMap, FxHashSet};

use super::registry;
use crate::StackId;
use crate::findings::{
    bytes, {self},
};

/// Tells whether a stack frame is still there, by its return address.
#[derive(Clone, Copy)]
pub struct FrameWitness {
    address: usize,
    value: usize,
}

impl FrameWitness {
    fn of(frame: &StackFrame) -> Self {
        let address = frame.end - size_of::<usize>();
        // SAFETY: the frame is one of the calling thread's.
        Self { address, value: unsafe { (address as *const usize).read() } }
    }

    pub fn has_returned(&self) -> bool {
        let word = self.address..self.address + size_of::<usize>();
        if !stack::is_on_this_stack(word.start) && !pages::is_mapped(&word) {
            return true;
        }
        let _lift = clsan_os::guard::unprotect(word);
        // SAFETY: the word is mapped. Its thread may be writing it, and then any value will do.
        unsafe { (self.address as *const usize).read_volatile() != self.value }
    }
}

#[derive(Clone)]
pub enum Owner {
    Heap(Block),
    Stack {
        variable: Option<Arc<Variable>>,
        frame: FrameWitness,
    },
    Static {
        variable: Option<Arc<Variable>>,
        writable: bool,
    },
    /// Memory that the program mapped itself or got from another allocator, or none at all.
    Unknown,
}

/// The host object at an address.
#[derive(Clone)]
pub struct Extent {
    pub owner: Owner,
    /// Its bounds where they are known, and otherwise bounds that it cannot exceed.
    pub bounds: Range<usize>,
}

/// Looks up the object at the start of a range that the calling thread means to use.
pub fn extent(range: &Range<usize>) -> Extent {
    let unknown = || {
        let end =
            modules::end_of_thread_locals(range.start).unwrap_or_else(|| range.start + pages::mapped_prefix(range));
        Extent { owner: Owner::Unknown, bounds: range.start..end }
    };
    match known_extent(range.start) {
        Some(extent) if extent.freed().is_none() => extent,
        other => heap::block_just_before(range.start).map(Extent::of_block).or(other).unwrap_or_else(unknown),
    }
}

/// The same, unless the memory is neither heap, static data nor the calling thread's stack.
pub fn known_extent(address: usize) -> Option<Extent> {
    if stack::is_on_this_stack(address)
        && let Some(frame) = Walk::from_here().find(|frame| (frame.stack_pointer..frame.end).contains(&address))
    {
        let witness = FrameWitness::of(&frame);
        let (bounds, variable) = stack_variable(&frame, address).unzip();
        let owner = Owner::Stack { variable, frame: witness };
        return Some(Extent { owner, bounds: bounds.unwrap_or(address..witness.address) });
    }
    if let Some(block) = heap::block_at(address) {
        return Some(Extent::of_block(block));
    }
    let segment = modules::segment(address)?;
    let (bounds, variable) = static_variable(address, segment.load_bias).unzip();
    let owner = Owner::Static { variable, writable: segment.writable };
    Some(Extent { owner, bounds: bounds.unwrap_or(address..segment.range.end) })
}

type Found = (Range<usize>, Arc<Variable>);

fn placed(variable: &Arc<Variable>, base: usize) -> Found {
    let start = base.wrapping_add_signed(variable.offset as isize);
    (start..start.saturating_add(variable.size as usize), variable.clone())
}

fn stack_variable(frame: &StackFrame, address: usize) -> Option<Found> {
    type Variables = Arc<[Arc<Variable>]>;
    static BY_CALL: LazyLock<Mutex<FxHashMap<usize, Variables>>> = LazyLock::new(Mutex::default);
    if !findings::is_enabled(Kind::HostOverflow) {
        return None;
    }
    let known = BY_CALL.lock().get(&frame.pc).cloned();
    let variables = known.unwrap_or_else(|| {
        let answer = modules::frame_at(frame.pc).map(|call| clsan_ipc::frame_variables(&call)).unwrap_or_default();
        let variables: Variables = answer.into_iter().map(Arc::new).collect();
        BY_CALL.lock().insert(frame.pc, variables.clone());
        variables
    });
    let candidates = variables.iter().filter_map(|variable| match variable.base {
        Base::CallFrame => Some(placed(variable, frame.end)),
        Base::StackPointer => Some(placed(variable, frame.stack_pointer)),
        Base::FramePointer => Some(placed(variable, frame.frame_pointer)),
        Base::Module => None,
    });
    candidates.filter(|(bounds, _)| bounds.contains(&address)).max_by_key(|(bounds, _)| bounds.end)
}

fn static_variable(address: usize, load_bias: usize) -> Option<Found> {
    /// A program that walks through an unnamed array must not cause a question at every step.
    const MAX_UNANSWERED: usize = 1024;
    #[derive(Default)]
    struct Module {
        /// By their starts.
        variables: BTreeMap<usize, Found>,
        unanswered: FxHashSet<usize>,
    }
    static MODULES: Mutex<BTreeMap<usize, Module>> = Mutex::new(BTreeMap::new());
    let mut modules = MODULES.lock();
    let module = modules.entry(load_bias).or_default();
    let known = module.variables.range(..=address).next_back().map(|(_, found)| found);
    if let Some(found) = known.filter(|(bounds, _)| bounds.contains(&address)) {
        return Some(found.clone());
    }
    let is_in_vain = module.unanswered.len() == MAX_UNANSWERED || module.unanswered.contains(&address);
    if is_in_vain || !findings::is_enabled(Kind::HostOverflow) {
        return None;
    }
    let variable = modules::frame_at(address).and_then(|place| clsan_ipc::static_variable(&place));
    let answer = variable.map(|v| placed(&Arc::new(v), load_bias)).filter(|(bounds, _)| bounds.contains(&address));
    match &answer {
        Some(found) => _ = module.variables.insert(found.0.start, found.clone()),
        None => _ = module.unanswered.insert(address),
    }
    if module.unanswered.len() == MAX_UNANSWERED && !module.variables.is_empty() {
        findings::notice(&format!(
            "the bounds of some static arrays were not checked: {MAX_UNANSWERED} pointers into one module's data \
             belonged to no named variable, and clsan stopped asking"
        ));
    }
    answer
}

impl Extent {
    pub fn of_block(block: Block) -> Self {
        Self { owner: Owner::Heap(block), bounds: block.start..block.start + block.size }
    }

    /// Where it was freed, if it is a heap block that is gone.
    pub fn freed(&self) -> Option<StackId> {
        if let Owner::Heap(block) = self.owner { block.freed } else { None }
    }

    /// Whether clsan is told when it ends. Otherwise its bytes may come to belong to something else unnoticed.
    pub fn has_known_life(&self) -> bool {
        match self.owner {
            Owner::Heap(_) => heap::is_tracking(),
            Owner::Stack { .. } | Owner::Static { .. } => true,
            Owner::Unknown => false,
        }
    }

    fn variable(&self) -> Option<&Variable> {
        match &self.owner {
            Owner::Stack { variable, .. } | Owner::Static { variable, .. } => variable.as_deref(),
            _ => None,
        }
    }

    pub fn is_exact(&self) -> bool {
        matches!(self.owner, Owner::Heap(_)) || self.variable().is_some()
    }

    /// Whether its pages are known to be ordinary readable and writable ones.
    pub fn may_be_guarded(&self) -> bool {
        matches!(
            self.owner,
            Owner::Heap(Block { freed: None, .. }) | Owner::Stack { .. } | Owner::Static { writable: true, .. }
        )
    }

    /// Reads `a heap block of 16 bytes` or `` `values`, a stack variable of 16 bytes ``.
    pub fn describe(&self) -> String {
        let size = bytes(self.bounds.len());
        match (&self.owner, self.variable()) {
            (Owner::Heap(_), _) => format!("a heap block of {size}"),
            (Owner::Stack { .. }, Some(variable)) => format!("`{}`, a stack variable of {size}", variable.name),
            (_, Some(variable)) => format!("`{}`, a static variable of {size}", variable.name),
            (Owner::Stack { .. }, None) => "a stack frame".into(),
            (Owner::Static { .. }, None) => "static data".into(),
            (Owner::Unknown, _) if modules::end_of_thread_locals(self.bounds.start).is_some() => {
                "thread-local data".into()
            }
            (Owner::Unknown, _) => "mapped memory".into(),
        }
    }

    /// Where it was allocated or declared, with that verb.
    pub fn origin(&self) -> Option<(&'static str, Site)> {
        match &self.owner {
            Owner::Heap(block) => {
                // The allocator cannot ask Python for its line, and the inside of NumPy would help nobody.
                let stack = block.allocated.resolve();
                let is_useful = !stack.0.is_empty() && !stack.0.iter().any(|frame| frame.module.contains(".cpython-"));
                is_useful.then_some(("allocated", Site::Host(stack)))
            }
            _ => Some(("declared", Site::Source(self.variable()?.declared.clone()?))),
        }
    }

    /// Adds a note that reads `{subject} a heap block of 16 bytes allocated at main.c:3`.
    pub fn note(&self, diagnostic: Diagnostic, subject: &str) -> Diagnostic {
        match self.origin() {
            Some((verb, site)) => diagnostic.note_at(format!("{subject} {} {verb}", self.describe()), site, ""),
            None => diagnostic.note(format!("{subject} {}", self.describe())),
        }
    }
}

/// What sort of host memory an address is in. Unlike [`extent`] it works on any thread.
pub fn classify(address: usize) -> Option<HostMemory> {
    if heap::block_at(address).is_some() || heap::is_in_main_heap(address) {
        Some(HostMemory::Heap)
    } else if modules::segment(address).is_some() {
        Some(HostMemory::Static)
    } else if !pages::is_mapped(&(address..address.saturating_add(1))) {
        None
    } else if stack::is_on_a_known_stack(address) {
        Some(HostMemory::Stack)
    } else {
        Some(HostMemory::Mapped)
    }
}

/// Says what a pointer points to, such as `a pointer into the heap`.
pub fn describe_address(address: usize) -> Option<&'static str> {
    if let Some(entry) = registry::find(address) {
        return Some(match entry.record.purpose {
            registry::Purpose::Shared { .. } => "an SVM pointer",
            registry::Purpose::Unified(..) => "a USM pointer",
            _ => "a pointer into a mapped region",
        });
    }
    Some(match classify(address)? {
        HostMemory::Stack => "a pointer into the host's stack",
        HostMemory::Heap => "a pointer into the host's heap",
        HostMemory::Static => "a pointer to the host's static data",
        HostMemory::Mapped => "a pointer to host memory",
    })
}

/// Whether there is memory at all of these addresses.
#[inline]
pub fn is_accessible(address: usize, size: usize) -> bool {
    let Some(end) = address.checked_add(size) else { return false };
    let stack = stack::this_stack();
    size == 0 || stack.start <= address && end <= stack.end || is_accessible_elsewhere(address..end)
}

fn is_accessible_elsewhere(range: Range<usize>) -> bool {
    modules::is_in_executable(&range)
        || heap::is_in_main_heap(range.start) && heap::is_in_main_heap(range.end - 1)
        || pages::is_mapped(&range)
}
