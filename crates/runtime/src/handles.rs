//! The handles that the program holds. They are looked up in a table and never dereferenced.
//!
//! A handle is the address of a cell whose first word points to the ICD dispatch table. That word is never cleared, so
//! the loader forwards even a stale handle. A released cell is reused only after a quarantine, and until then records
//! where its object was created and released.

use std::any::Any;
use std::collections::VecDeque;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::sync::{Arc, Weak};

use clsan_diagnostic::problem::host::ObjectKind;
use parking_lot::Mutex;

use crate::{Call, StackId, statistics};

const CELL_SIZE: usize = 16;
/// Cells lie in segments, each twice as long as the one before, so that address space is taken as it is needed.
const FIRST_SEGMENT_CELLS: usize = 1 << 16;
const SEGMENTS: usize = 16;
const QUARANTINE: usize = 1 << 15;

pub trait Object: Any + Send + Sync {
    const KIND: ObjectKind;
    fn handle(&self) -> &Handle;
}

/// What is known of an object, even after it is destroyed.
#[derive(Clone, Copy, Debug)]
pub struct ObjectRecord {
    pub kind: ObjectKind,
    pub created: Call,
    /// Where its last reference was released.
    pub released: Option<StackId>,
    pub references: u32,
    /// How many launches had been enqueued when it was created.
    pub launches_before: u64,
}

struct Cell {
    record: ObjectRecord,
    generation: u32,
    /// One strong reference for all of the program's.
    owned: Option<Arc<dyn Any + Send + Sync>>,
    /// Set by [`expose`]: the handle stays valid while other objects keep this one alive.
    reachable: Option<Weak<dyn Any + Send + Sync>>,
}

struct Table {
    cells: Vec<Cell>,
    vacant: VecDeque<u32>,
}

static TABLE: Mutex<Table> = Mutex::new(Table { cells: Vec::new(), vacant: VecDeque::new() });
/// The word that every cell starts with.
static HEADER: AtomicUsize = AtomicUsize::new(0);
/// The address of each segment that exists.
static STARTS: [AtomicUsize; SEGMENTS] = [const { AtomicUsize::new(0) }; SEGMENTS];

/// Must be called before any object is made.
pub fn initialize(header: usize) {
    HEADER.store(header, Relaxed);
}

fn first_index(segment: usize) -> usize {
    (FIRST_SEGMENT_CELLS << segment) - FIRST_SEGMENT_CELLS
}

fn segment_of(index: usize) -> usize {
    (index / FIRST_SEGMENT_CELLS + 1).ilog2() as usize
}

fn address_of(index: usize) -> usize {
    let segment = segment_of(index);
    STARTS[segment].load(Relaxed) + (index - first_index(segment)) * CELL_SIZE
}

#[inline]
fn index_of(address: usize) -> Option<usize> {
    let starts = STARTS.iter().map(|start| start.load(Relaxed)).take_while(|&start| start != 0);
    starts.enumerate().find_map(|(segment, start)| {
        let offset = address.wrapping_sub(start);
        (offset % CELL_SIZE == 0 && offset / CELL_SIZE < FIRST_SEGMENT_CELLS << segment)
            .then(|| first_index(segment) + offset / CELL_SIZE)
    })
}

/// An object's ownership of its cell.
pub struct Handle {
    id: ObjectId,
    reachable: AtomicBool,
}

/// A generational index: unlike a handle's address, it never comes to name another object.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ObjectId {
    index: u32,
    generation: u32,
}

impl ObjectId {
    /// `None` once the cell has been reused.
    pub fn record(self) -> Option<ObjectRecord> {
        let table = TABLE.lock();
        table.cells.get(self.index as usize).filter(|cell| cell.generation == self.generation).map(|cell| cell.record)
    }

    pub fn is_valid(self) -> bool {
        let table = TABLE.lock();
        let cell = &table.cells[self.index as usize];
        cell.generation == self.generation
            && (cell.owned.is_some() || cell.reachable.as_ref().is_some_and(|object| object.strong_count() > 0))
    }
}

impl Handle {
    pub fn address(&self) -> usize {
        address_of(self.id.index as usize)
    }

    pub fn id(&self) -> ObjectId {
        self.id
    }

    pub fn references(&self) -> u32 {
        self.id.record().map_or(0, |record| record.references)
    }
}

impl Drop for Handle {
    fn drop(&mut self) {
        let mut table = TABLE.lock();
        table.cells[self.id.index as usize].reachable = None;
        table.vacant.push_back(self.id.index);
    }
}

/// Makes an object to which the program holds one reference.
pub fn create<T: Object>(created: Call, make: impl FnOnce(Handle) -> T) -> Arc<T> {
    let launches_before = statistics::enqueued_launches();
    let record = ObjectRecord { kind: T::KIND, created, released: None, references: 1, launches_before };
    clsan_os::reachability::note_thread();
    let mut table = TABLE.lock();
    let reused = if table.vacant.len() > QUARANTINE { table.vacant.pop_front() } else { None };
    let index = reused.unwrap_or(table.cells.len() as u32);
    if reused.is_none() {
        let segment = segment_of(index as usize);
        if STARTS[segment].load(Relaxed) == 0 {
            let start = clsan_os::pages::reserve((FIRST_SEGMENT_CELLS << segment) * CELL_SIZE);
            STARTS[segment].store(start.expect("no memory for handles") as usize, Relaxed);
        }
        // SAFETY: the cell is inside its segment, and nobody has its address yet.
        unsafe { (address_of(index as usize) as *mut usize).write(HEADER.load(Relaxed)) };
        table.cells.push(Cell { record, generation: 0, owned: None, reachable: None });
    }
    let cell = &mut table.cells[index as usize];
    cell.record = record;
    cell.generation = cell.generation.wrapping_add(1);
    let handle = Handle { id: ObjectId { index, generation: cell.generation }, reachable: AtomicBool::new(false) };
    drop(table);
    let object = Arc::new(make(handle));
    TABLE.lock().cells[index as usize].owned = Some(object.clone());
    object
}

/// Returns the handle of an object that the program reaches through another, such as a kernel's program. From now on
/// the handle is valid while the object lives, even if the program holds no reference to it.
pub fn expose<T: Object>(object: &Arc<T>) -> usize {
    let handle = object.handle();
    if !handle.reachable.load(Relaxed) {
        TABLE.lock().cells[handle.id.index as usize].reachable = Some(Arc::downgrade(object) as Weak<_>);
        handle.reachable.store(true, Relaxed);
    }
    handle.address()
}

/// Why an address is not a usable handle.
#[derive(Clone, Copy, Debug)]
pub enum Invalid {
    /// The address never was a handle.
    Unknown,
    WrongKind(ObjectRecord),
    Released(ObjectRecord),
}

fn with_cell<T: Object, R>(address: usize, action: impl FnOnce(&mut Cell) -> Result<R, Invalid>) -> Result<R, Invalid> {
    let mut table = TABLE.lock();
    let cell = index_of(address).and_then(|index| table.cells.get_mut(index)).ok_or(Invalid::Unknown)?;
    if cell.record.kind != T::KIND {
        return Err(Invalid::WrongKind(cell.record));
    }
    action(cell)
}

impl Cell {
    fn object(&self) -> Result<Arc<dyn Any + Send + Sync>, Invalid> {
        self.owned.clone().or_else(|| self.reachable.as_ref()?.upgrade()).ok_or(Invalid::Released(self.record))
    }
}

pub fn lookup<T: Object>(address: usize) -> Result<Arc<T>, Invalid> {
    with_cell::<T, _>(address, |cell| cell.object())?.downcast().map_err(|_| Invalid::Unknown)
}

pub fn retain<T: Object>(address: usize) -> Result<(), Invalid> {
    with_cell::<T, _>(address, |cell| {
        cell.owned = Some(cell.object()?);
        cell.record.references = cell.record.references.saturating_add(1);
        Ok(())
    })
}

/// Drops one reference, and returns the object if that was the program's last.
pub fn release<T: Object>(address: usize) -> Result<Option<Arc<T>>, Invalid> {
    let last = with_cell::<T, _>(address, |cell| {
        cell.record.references = cell.record.references.checked_sub(1).ok_or(Invalid::Released(cell.record))?;
        Ok(if cell.record.references == 0 { cell.owned.take() } else { None })
    })?;
    let Some(object) = last.and_then(|object| object.downcast::<T>().ok()) else { return Ok(None) };
    let stack = StackId::capture();
    TABLE.lock().cells[object.handle().id.index as usize].record.released = Some(stack);
    Ok(Some(object))
}

/// Drops the program's reference to a new object that is only a part of the one that the program gets.
pub fn disown<T: Object>(object: Arc<T>) -> Arc<T> {
    let mut table = TABLE.lock();
    let cell = &mut table.cells[object.handle().id.index as usize];
    cell.record.references = 0;
    cell.owned = None;
    object
}

/// The object whose handle `address` is or was. The wait is bounded because the crash handler calls this.
pub fn record_at(address: usize) -> Option<ObjectRecord> {
    let index = index_of(address)?;
    TABLE.try_lock_for(std::time::Duration::from_secs(1))?.cells.get(index).map(|cell| cell.record)
}

/// Whether the program has never created an object, not even a context.
pub(crate) fn is_unused() -> bool {
    TABLE.lock().cells.is_empty()
}

/// The objects to which the program still holds a reference.
pub(crate) fn unreleased() -> Vec<(usize, ObjectRecord)> {
    let table = TABLE.lock();
    let held = table.cells.iter().enumerate().filter(|(_, cell)| cell.owned.is_some());
    held.map(|(index, cell)| (address_of(index), cell.record)).collect()
}
