//! The handles that the program holds. They are looked up in a table and never followed.
//!
//! A handle is the address of a cell that starts with the ICD loader's dispatch table, and stays so for good, so
//! that the loader passes on even a stale one. A cell is reused only after many others, and until then remembers
//! where its object was created and released.

use std::any::Any;
use std::collections::VecDeque;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::sync::{Arc, Weak};

use parking_lot::Mutex;

use crate::{Call, StackId};

const CELL: usize = 16;
/// Cells lie in segments, each twice as long as the one before, so that address space is taken as it is needed.
const FIRST_SEGMENT_CELLS: usize = 1 << 16;
const SEGMENTS: usize = 16;
const QUARANTINE: usize = 1 << 15;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum ObjectKind {
    Context,
    Queue,
    Memory,
    Sampler,
    Program,
    Kernel,
    Event,
}

impl ObjectKind {
    pub fn noun(self) -> &'static str {
        match self {
            Self::Context => "context",
            Self::Queue => "command queue",
            Self::Memory => "memory object",
            Self::Sampler => "sampler",
            Self::Program => "program",
            Self::Kernel => "kernel",
            Self::Event => "event",
        }
    }

    /// The noun with its article.
    pub fn a_noun(self) -> String {
        format!("{} {}", if self == Self::Event { "an" } else { "a" }, self.noun())
    }

    pub fn release_call(self) -> &'static str {
        match self {
            Self::Context => "clReleaseContext",
            Self::Queue => "clReleaseCommandQueue",
            Self::Memory => "clReleaseMemObject",
            Self::Sampler => "clReleaseSampler",
            Self::Program => "clReleaseProgram",
            Self::Kernel => "clReleaseKernel",
            Self::Event => "clReleaseEvent",
        }
    }
}

pub trait Object: Any + Send + Sync {
    const KIND: ObjectKind;
    fn handle(&self) -> &Handle;
}

/// What is known of an object, even after it has gone.
#[derive(Clone, Copy, Debug)]
pub struct Life {
    pub kind: ObjectKind,
    pub created: Call,
    /// Where its last reference was released.
    pub released: Option<StackId>,
    pub references: u32,
}

struct Cell {
    life: Life,
    generation: u32,
    /// The program's references, all in one.
    owned: Option<Arc<dyn Any + Send + Sync>>,
    /// Set when the handle stays good for as long as other objects keep this one alive.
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
    STARTS[segment].load(Relaxed) + (index - first_index(segment)) * CELL
}

#[inline]
fn index_of(address: usize) -> Option<usize> {
    let starts = STARTS.iter().map(|start| start.load(Relaxed)).take_while(|&start| start != 0);
    starts.enumerate().find_map(|(segment, start)| {
        let offset = address.wrapping_sub(start);
        (offset % CELL == 0 && offset / CELL < FIRST_SEGMENT_CELLS << segment)
            .then(|| first_index(segment) + offset / CELL)
    })
}

/// An object's claim on its cell.
pub struct Handle {
    ticket: Ticket,
    reachable: AtomicBool,
}

/// Names one object for good, unlike a handle's address.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Ticket {
    index: u32,
    generation: u32,
}

impl Ticket {
    /// `None` when the object went so long ago that its cell has a new owner.
    pub fn life(self) -> Option<Life> {
        let table = TABLE.lock();
        table.cells.get(self.index as usize).filter(|cell| cell.generation == self.generation).map(|cell| cell.life)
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
        address_of(self.ticket.index as usize)
    }

    pub fn ticket(&self) -> Ticket {
        self.ticket
    }

    pub fn references(&self) -> u32 {
        self.ticket.life().map_or(0, |life| life.references)
    }
}

impl Drop for Handle {
    fn drop(&mut self) {
        let mut table = TABLE.lock();
        table.cells[self.ticket.index as usize].reachable = None;
        table.vacant.push_back(self.ticket.index);
    }
}

/// Makes an object to which the program holds one reference.
pub fn create<T: Object>(created: Call, make: impl FnOnce(Handle) -> T) -> Arc<T> {
    let life = Life { kind: T::KIND, created, released: None, references: 1 };
    let mut table = TABLE.lock();
    let reused = if table.vacant.len() > QUARANTINE { table.vacant.pop_front() } else { None };
    let index = reused.unwrap_or(table.cells.len() as u32);
    if reused.is_none() {
        let segment = segment_of(index as usize);
        if STARTS[segment].load(Relaxed) == 0 {
            let start = clsan_os::pages::reserve((FIRST_SEGMENT_CELLS << segment) * CELL);
            STARTS[segment].store(start.expect("no memory for handles") as usize, Relaxed);
        }
        // SAFETY: the cell is inside its segment, and nobody has its address yet.
        unsafe { (address_of(index as usize) as *mut usize).write(HEADER.load(Relaxed)) };
        table.cells.push(Cell { life, generation: 0, owned: None, reachable: None });
    }
    let cell = &mut table.cells[index as usize];
    (cell.life, cell.generation) = (life, cell.generation.wrapping_add(1));
    let handle = Handle { ticket: Ticket { index, generation: cell.generation }, reachable: AtomicBool::new(false) };
    drop(table);
    let object = Arc::new(make(handle));
    TABLE.lock().cells[index as usize].owned = Some(object.clone());
    object
}

/// Gives the address of an object that the program comes by through another, such as a kernel's program. From now
/// on the handle stays good while the object lives, even when the program holds no reference of its own.
pub fn expose<T: Object>(object: &Arc<T>) -> usize {
    let handle = object.handle();
    if !handle.reachable.load(Relaxed) {
        TABLE.lock().cells[handle.ticket.index as usize].reachable = Some(Arc::downgrade(object) as Weak<_>);
        handle.reachable.store(true, Relaxed);
    }
    handle.address()
}

/// Why an address is not a usable handle.
#[derive(Clone, Copy, Debug)]
pub enum Invalid {
    /// It never was one.
    Unknown,
    WrongKind(Life),
    Released(Life),
}

fn with_cell<T: Object, R>(address: usize, action: impl FnOnce(&mut Cell) -> Result<R, Invalid>) -> Result<R, Invalid> {
    let mut table = TABLE.lock();
    let cell = index_of(address).and_then(|index| table.cells.get_mut(index)).ok_or(Invalid::Unknown)?;
    if cell.life.kind != T::KIND {
        return Err(Invalid::WrongKind(cell.life));
    }
    action(cell)
}

impl Cell {
    fn object(&self) -> Result<Arc<dyn Any + Send + Sync>, Invalid> {
        self.owned.clone().or_else(|| self.reachable.as_ref()?.upgrade()).ok_or(Invalid::Released(self.life))
    }
}

pub fn lookup<T: Object>(address: usize) -> Result<Arc<T>, Invalid> {
    with_cell::<T, _>(address, |cell| cell.object())?.downcast().map_err(|_| Invalid::Unknown)
}

pub fn retain<T: Object>(address: usize) -> Result<(), Invalid> {
    with_cell::<T, _>(address, |cell| {
        cell.owned = Some(cell.object()?);
        cell.life.references = cell.life.references.saturating_add(1);
        Ok(())
    })
}

/// Gives up one reference, and returns the object if that was the program's last.
pub fn release<T: Object>(address: usize) -> Result<Option<Arc<T>>, Invalid> {
    let last = with_cell::<T, _>(address, |cell| {
        cell.life.references = cell.life.references.checked_sub(1).ok_or(Invalid::Released(cell.life))?;
        Ok(if cell.life.references == 0 { cell.owned.take() } else { None })
    })?;
    let Some(object) = last.and_then(|object| object.downcast::<T>().ok()) else { return Ok(None) };
    let stack = StackId::capture();
    TABLE.lock().cells[object.handle().ticket.index as usize].life.released = Some(stack);
    Ok(Some(object))
}

/// What an address is, or was, the handle of.
pub fn life_at(address: usize) -> Option<Life> {
    let index = index_of(address)?;
    TABLE.try_lock_for(std::time::Duration::from_secs(1))?.cells.get(index).map(|cell| cell.life)
}

/// The objects to which the program still holds a reference.
pub(crate) fn unreleased() -> Vec<(usize, Life)> {
    let table = TABLE.lock();
    let held = table.cells.iter().enumerate().filter(|(_, cell)| cell.owned.is_some());
    held.map(|(index, cell)| (address_of(index), cell.life)).collect()
}
