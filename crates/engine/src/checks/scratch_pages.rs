//! The memory that dropped accesses are redirected to.

use std::sync::OnceLock;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use clsan_os::pages::Mapping;
use clsan_passes::Mode;

use crate::exec::Addresses;

/// The largest access that can be dropped.
pub const MAX_BYTES: u64 = 64 << 20;
/// Enough for all but long copies. The large area is mapped only when one needs it.
const SMALL_BYTES: u64 = 64 << 10;

/// A read finds initialised zeros there. `None` when the access is too large.
pub fn addresses(mode: Mode, bytes: u64) -> Option<Addresses> {
    static AREAS: [OnceLock<Option<Mapping>>; 2] = [const { OnceLock::new() }; 2];
    let (area, size) = AREAS.iter().zip([SMALL_BYTES, MAX_BYTES]).find(|&(_, size)| bytes <= size)?;
    // An area has three parts: zeros to read, then data and shadow to write.
    let zeros = area.get_or_init(|| Mapping::new(3 * size as usize)).as_ref()?.start() as u64;
    if mode == Mode::Read {
        return Some(Addresses { data: zeros, shadow: zeros });
    }
    let addresses = Addresses { data: zeros + size, shadow: zeros + 2 * size };
    if mode == Mode::Update {
        for address in [addresses.data, addresses.shadow] {
            // SAFETY: an atomic has at most 8 bytes, and both addresses start parts of the area, which is never unmapped.
            unsafe { AtomicU64::from_ptr(address as *mut u64) }.store(0, Relaxed);
        }
    }
    Some(addresses)
}
