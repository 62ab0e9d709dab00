//! Unwind rules: how to get from a frame to its caller. Each is read from `.eh_frame` once, packed into 32 bits, and
//! cached by code address. Only the stack pointer, frame pointer and return address are restored, so a frame whose rule
//! needs another register ends the walk.
//!
//! This runs inside `malloc` and signal handlers, so it neither allocates nor holds a lock.

use std::ffi::{c_int, c_void};
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU64, AtomicUsize};

use gimli::{BaseAddresses, CfaRule, EhFrame, EhFrameHdr, NativeEndian, Reader, RegisterRule, UnwindSection};

use crate::arch;
use crate::linux::modules;
use crate::sparse::LazyTable;

/// Where the canonical frame address (CFA) is.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum CfaBase {
    /// The outermost frame, or one that this module cannot describe.
    None,
    AboveStackPointer,
    AboveFramePointer,
    /// Stored below the frame pointer, as GCC does when it realigns the stack.
    StoredBelowFramePointer,
}

#[derive(Clone, Copy)]
pub struct Rule {
    pub base: CfaBase,
    pub distance: usize,
    /// How far below the CFA the caller's frame pointer is saved; 0 when it is still in its register.
    pub saved_frame_pointer: usize,
}

impl Rule {
    const END: Self = Self { base: CfaBase::None, distance: 0, saved_frame_pointer: 0 };

    fn pack(self) -> u32 {
        let distance = self.distance / 8;
        let saved = self.saved_frame_pointer / 8;
        if distance >> 22 != 0 || saved >> 8 != 0 {
            return 0;
        }
        (distance << 10 | saved << 2) as u32 | self.base as u32
    }

    #[inline]
    fn unpack(bits: u32) -> Self {
        use CfaBase::*;
        let base = match bits & 3 {
            0 => None,
            1 => AboveStackPointer,
            2 => AboveFramePointer,
            _ => StoredBelowFramePointer,
        };
        Self { base, distance: (bits >> 10) as usize * 8, saved_frame_pointer: (bits >> 2 & 0xff) as usize * 8 }
    }
}

const INDEX_BITS: usize = 16;

/// The low bits of an address pick an entry, which holds the address's other bits above a packed rule.
// SAFETY: zero is a valid integer.
static CACHE: LazyTable<AtomicU64, { 1 << INDEX_BITS }> = unsafe { LazyTable::new() };

#[inline(always)]
pub fn at(pc: usize) -> Rule {
    let Some(cache) = CACHE.get_or_map() else { return Rule::END };
    let entry = &cache[pc % (1 << INDEX_BITS)];
    let tag = (pc >> INDEX_BITS) as u64;
    let mut bits = entry.load(Relaxed);
    if bits >> 32 != tag {
        bits = tag << 32 | u64::from(read(pc).unwrap_or(Rule::END).pack());
        entry.store(bits, Relaxed);
    }
    Rule::unpack(bits as u32)
}

struct OnStack;

impl gimli::UnwindContextStorage<usize> for OnStack {
    type Rules = [(gimli::Register, RegisterRule<usize>); 32];
    type Stack = [gimli::UnwindTableRow<usize, Self>; 3];
}

type Bytes = gimli::EndianSlice<'static, NativeEndian>;

/// The frame description entry of the function that holds `pc`, and what is needed to read it.
fn describe(pc: usize) -> Option<(gimli::FrameDescriptionEntry<Bytes>, EhFrame<Bytes>, BaseAddresses)> {
    let (header, module_end) = find_tables(pc)?;
    // SAFETY: the module stays loaded while one of its frames is on the stack, and only its tables are read.
    let from = |start| unsafe { std::slice::from_raw_parts(start as *const u8, module_end.saturating_sub(start)) };
    let bases = BaseAddresses::default().set_eh_frame_hdr(header as u64);
    let header = EhFrameHdr::new(from(header), NativeEndian).parse(&bases, 8).ok()?;
    let start = header.eh_frame_ptr().direct().ok()?;
    let mut section = EhFrame::new(from(start as usize), NativeEndian);
    section.set_vendor(arch::DWARF_VENDOR);
    let bases = bases.set_eh_frame(start);
    let function = header.table()?.fde_for_address(&section, &bases, pc as u64, EhFrame::cie_from_offset).ok()?;
    Some((function, section, bases))
}

pub fn function_start(pc: usize) -> Option<usize> {
    describe(pc).map(|(function, ..)| function.initial_address() as usize)
}

#[cold]
#[inline(never)]
fn read(pc: usize) -> Option<Rule> {
    let (function, section, bases) = describe(pc)?;
    let mut context = gimli::UnwindContext::<usize, OnStack>::new_in();
    let row = function.unwind_info_for_address(&section, &bases, &mut context, pc as u64).ok()?;

    let (base, distance) = match *row.cfa() {
        CfaRule::RegisterAndOffset { register: arch::STACK_POINTER, offset } => (CfaBase::AboveStackPointer, offset),
        CfaRule::RegisterAndOffset { register: arch::FRAME_POINTER, offset } => (CfaBase::AboveFramePointer, offset),
        CfaRule::RegisterAndOffset { .. } => return None,
        CfaRule::Expression(expression) => {
            let mut code = expression.get(&section).ok()?.0;
            let first = code.read_u8().ok()?;
            let offset = code.read_sleb128().ok()?;
            let then = code.read_u8().ok()?;
            if first != gimli::DW_OP_breg0.0 + arch::FRAME_POINTER.0 as u8 || then != gimli::DW_OP_deref.0 {
                return None;
            }
            (CfaBase::StoredBelowFramePointer, -offset)
        }
    };
    let saved_frame_pointer = match row.register(arch::FRAME_POINTER) {
        Some(RegisterRule::Offset(offset)) => usize::try_from(-offset).ok()?,
        _ => 0,
    };
    let expected = arch::return_address_slot(saved_frame_pointer).map(|slot| RegisterRule::Offset(-(slot as i64)));
    let rule = Rule { base, distance: distance.try_into().ok()?, saved_frame_pointer };
    (row.register(arch::RETURN_ADDRESS) == expected).then_some(rule)
}

/// glibc's `_dl_find_object`, from 2.35 on. Unlike `dl_iterate_phdr` it takes no lock that a fork could copy.
static FIND_OBJECT: AtomicUsize = AtomicUsize::new(0);

pub fn prepare() {
    FIND_OBJECT.store(modules::symbol(c"_dl_find_object").unwrap_or(0), Relaxed);
}

/// The address of the `.eh_frame_hdr` that covers `pc`, and the end of the memory that holds it.
fn find_tables(pc: usize) -> Option<(usize, usize)> {
    #[derive(Default)]
    #[repr(C)]
    struct Found {
        flags: u64,
        start: usize,
        end: usize,
        link_map: usize,
        header: usize,
        reserved: [u64; 7],
    }
    // SAFETY: the value is zero or that function's address.
    let find: Option<unsafe extern "C" fn(*const c_void, *mut Found) -> c_int> =
        unsafe { std::mem::transmute(FIND_OBJECT.load(Relaxed)) };
    if let Some(find) = find {
        let mut found = Found::default();
        // SAFETY: `Found` has the layout of `struct dl_find_object`.
        if unsafe { find(pc as *const _, &mut found) } != 0 || found.header == 0 {
            return None;
        }
        // For an executable with gaps between its segments, the range is only that of the code.
        if (found.start..found.end).contains(&found.header) {
            return Some((found.header, found.end));
        }
    }
    modules::search(|module, segments| {
        modules::segment_at(module, segments, libc::PT_LOAD, pc)?;
        let header = modules::extent(module, segments.iter().find(|s| s.p_type == libc::PT_GNU_EH_FRAME)?).start;
        Some((header, modules::extent(module, modules::segment_at(module, segments, libc::PT_LOAD, header)?).end))
    })
}
