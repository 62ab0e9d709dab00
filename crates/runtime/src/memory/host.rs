//! Finds the host object at an address: a heap block, a stack variable or a static variable.
//!
//! Heap bounds come from the allocator hooks. Variables' bounds come from debug information, which the launcher reads
//! on request. Without it, a variable is bounded only by its stack frame or its segment.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::{Arc, LazyLock};

use clsan_diagnostic::problem::host::{BlockFamily, MemoryClass, MemoryInfo, PointerClass};
use clsan_diagnostic::{Kind, Site};
use clsan_engine::HostMemory;
use clsan_ipc::{Base, Variable};
use clsan_os::heap::{self, Block};
use clsan_os::stack::{self, ReturnWatch, StackFrame, Walk};
use clsan_os::{library, modules, pages};
use parking_lot::Mutex;
use rustc_hash::{FxHashMap, FxHashSet};

use super::registry;
use crate::{StackId, findings};

/// Tells whether a stack frame is still live, by whether its return address is unchanged.
#[derive(Clone)]
pub struct FrameLiveness {
    address: usize,
    value: usize,
    watch: ReturnWatch,
}

impl FrameLiveness {
    fn of(frame: &StackFrame) -> Self {
        let address = frame.return_address_slot();
        // SAFETY: the frame is one of the calling thread's.
        Self { address, value: unsafe { (address as *const usize).read() }, watch: ReturnWatch::new(frame) }
    }

    pub fn has_returned(&self) -> bool {
        let word = self.address..self.address + size_of::<usize>();
        if self.watch.has_returned() || !stack::is_on_this_stack(word.start) && !pages::is_mapped(&word) {
            return true;
        }
        let _unprotected = clsan_os::guard::unprotect(word);
        // SAFETY: the word is mapped. Its thread may be writing it, and then any value will do.
        unsafe { (self.address as *const usize).read_volatile() != self.value }
    }
}

#[derive(Clone)]
pub enum StorageClass {
    Heap(Block),
    Stack {
        variable: Option<Arc<Variable>>,
        frame: FrameLiveness,
    },
    Static {
        variable: Option<Arc<Variable>>,
        writable: bool,
    },
    /// Memory that the program mapped itself or got from another allocator, or an unmapped address.
    Unknown,
}

/// The host object at an address.
#[derive(Clone)]
pub struct HostObject {
    pub class: StorageClass,
    /// Exact if [`Self::is_exact`], and otherwise an upper bound.
    pub bounds: Range<usize>,
}

/// Looks up the object at the start of a range that the calling thread means to use.
pub fn find_object(range: &Range<usize>) -> HostObject {
    let unknown = || {
        let end =
            modules::end_of_thread_locals(range.start).unwrap_or_else(|| range.start + pages::mapped_prefix(range));
        HostObject { class: StorageClass::Unknown, bounds: range.start..end }
    };
    match known_object(range.start) {
        Some(object) if object.freed().is_none() => object,
        other => heap::block_just_before(range.start).map(HostObject::of_block).or(other).unwrap_or_else(unknown),
    }
}

/// The object at an address in the heap, in static data or on the calling thread's stack.
pub fn known_object(address: usize) -> Option<HostObject> {
    if stack::is_on_this_stack(address)
        && let Some(frame) = Walk::from_here().find(|frame| frame.holds(address))
    {
        let (bounds, variable) = stack_variable(&frame, address).unzip();
        let class = StorageClass::Stack { variable, frame: FrameLiveness::of(&frame) };
        return Some(HostObject { class, bounds: bounds.unwrap_or(address..frame.end_of_variables(address)) });
    }
    if let Some(block) = heap::block_at(address) {
        return Some(HostObject::of_block(block));
    }
    let segment = modules::segment(address)?;
    let (bounds, variable) = static_variable(address, segment.load_bias).unzip();
    let class = StorageClass::Static { variable, writable: segment.writable };
    Some(HostObject { class, bounds: bounds.unwrap_or(address..segment.range.end) })
}

type PlacedVariable = (Range<usize>, Arc<Variable>);

fn placed(variable: &Arc<Variable>, base: usize) -> PlacedVariable {
    let start = base.wrapping_add_signed(variable.offset as isize);
    (start..start.saturating_add(variable.size as usize), variable.clone())
}

fn stack_variable(frame: &StackFrame, address: usize) -> Option<PlacedVariable> {
    if !findings::is_enabled(Kind::HostOverflow) {
        return None;
    }
    frame_variables(frame).filter(|(bounds, _)| bounds.contains(&address)).max_by_key(|(bounds, _)| bounds.end)
}

pub(super) fn frame_variables(frame: &StackFrame) -> impl Iterator<Item = PlacedVariable> {
    type Variables = Arc<[Arc<Variable>]>;
    static BY_CALL: LazyLock<Mutex<FxHashMap<usize, Variables>>> = LazyLock::new(Mutex::default);
    let known = BY_CALL.lock().get(&frame.pc).cloned();
    let variables = known.unwrap_or_else(|| {
        let answer = modules::frame_at(frame.pc).map(|call| clsan_ipc::frame_variables(&call)).unwrap_or_default();
        let variables: Variables = answer.into_iter().map(Arc::new).collect();
        BY_CALL.lock().insert(frame.pc, variables.clone());
        variables
    });
    (0..variables.len()).filter_map(move |index| {
        let base = match variables[index].base {
            Base::CallFrame => frame.end,
            Base::StackPointer => frame.stack_pointer,
            Base::FramePointer => frame.frame_pointer,
            Base::Module => return None,
        };
        Some(placed(&variables[index], base))
    })
}

fn static_variable(address: usize, load_bias: usize) -> Option<PlacedVariable> {
    /// Limits the queries to the launcher when a program walks through an array that has no symbol.
    const MAX_UNANSWERED: usize = 1024;
    #[derive(Default)]
    struct Module {
        /// Keyed by start address.
        variables: BTreeMap<usize, PlacedVariable>,
        unanswered: FxHashSet<usize>,
    }
    static MODULES: Mutex<BTreeMap<usize, Module>> = Mutex::new(BTreeMap::new());
    let mut modules = MODULES.lock();
    let module = modules.entry(load_bias).or_default();
    let known = module.variables.range(..=address).next_back().map(|(_, found)| found);
    if let Some(found) = known.filter(|(bounds, _)| bounds.contains(&address)) {
        return Some(found.clone());
    }
    let is_futile = module.unanswered.len() == MAX_UNANSWERED || module.unanswered.contains(&address);
    if is_futile || !findings::is_enabled(Kind::HostOverflow) {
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

impl HostObject {
    pub fn of_block(block: Block) -> Self {
        Self { class: StorageClass::Heap(block), bounds: block.start..block.start + block.size }
    }

    /// Where the object was freed, if it is a freed heap block.
    pub fn freed(&self) -> Option<StackId> {
        if let StorageClass::Heap(block) = self.class { block.freed } else { None }
    }

    /// Whether clsan learns when the object's lifetime ends. Otherwise its bytes may be reused unnoticed.
    pub fn has_tracked_lifetime(&self) -> bool {
        match self.class {
            StorageClass::Heap(_) => heap::is_tracking(),
            StorageClass::Stack { .. } | StorageClass::Static { .. } => true,
            StorageClass::Unknown => false,
        }
    }

    pub(super) fn variable(&self) -> Option<&Variable> {
        match &self.class {
            StorageClass::Stack { variable, .. } | StorageClass::Static { variable, .. } => variable.as_deref(),
            _ => None,
        }
    }

    /// The name of the variable, if it starts at an address.
    pub fn name_at(&self, address: usize) -> Option<String> {
        self.variable().filter(|_| self.bounds.start == address).map(|variable| variable.name.clone())
    }

    pub fn is_exact(&self) -> bool {
        matches!(self.class, StorageClass::Heap(_)) || self.variable().is_some()
    }

    /// Whether its pages are known to be ordinary readable and writable ones.
    pub fn may_be_guarded(&self) -> bool {
        matches!(
            self.class,
            StorageClass::Heap(Block { freed: None, .. })
                | StorageClass::Stack { .. }
                | StorageClass::Static { writable: true, .. }
        )
    }

    pub fn info(&self) -> MemoryInfo {
        let name = self.variable().map(|variable| variable.name.clone());
        let class = match self.class {
            StorageClass::Heap(_) => MemoryClass::Heap,
            StorageClass::Stack { .. } => MemoryClass::Stack(name),
            StorageClass::Static { .. } => MemoryClass::Static(name),
            StorageClass::Unknown if modules::end_of_thread_locals(self.bounds.start).is_some() => {
                MemoryClass::ThreadLocal
            }
            StorageClass::Unknown => MemoryClass::Mapped,
        };
        MemoryInfo::new(class, self.bounds.clone(), self.origin())
    }

    /// Where the object was allocated or declared.
    fn origin(&self) -> Option<Site> {
        let StorageClass::Heap(block) = &self.class else { return self.variable()?.declared.clone().map(Site::Source) };
        // The allocator hook cannot ask Python for its line, and NumPy's own frames would not help the user.
        let stack = block.allocated.resolve();
        let is_useful = !stack.0.is_empty() && !stack.0.iter().any(|frame| library::is_python_extension(&frame.module));
        is_useful.then_some(Site::Host(stack))
    }
}

/// The kind of host memory that contains an address. Unlike [`find_object`], it works on any thread.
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

/// What a pointer points to, or `None` if the address is not mapped.
pub fn classify_pointer(address: usize) -> Option<PointerClass> {
    let Some(entry) = registry::find(address) else { return classify(address).map(PointerClass::Host) };
    Some(match entry.record.kind.family() {
        Some(BlockFamily::Svm) => PointerClass::Svm,
        Some(BlockFamily::Usm) => PointerClass::Usm,
        None => PointerClass::MappedRegion,
    })
}

/// Whether all `size` bytes at `address` are mapped.
#[inline]
pub fn is_accessible(address: usize, size: usize) -> bool {
    let Some(end) = address.checked_add(size) else { return false };
    let stack = stack::this_stack();
    size == 0 || stack.start <= address && end <= stack.end || is_accessible_elsewhere(address..end)
}

fn is_accessible_elsewhere(range: Range<usize>) -> bool {
    modules::is_in_executable(&range) || heap::is_mapped_heap(&range) || pages::is_mapped(&range)
}
