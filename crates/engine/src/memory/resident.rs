//! An allocation's copy on a vendor's device. Bytes cross only when the other side needs them.

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use clsan_vendor::{Buffer, Device, VendorError};

use super::{Allocation, WRITTEN};

pub(super) struct Resident {
    buffer: Arc<Buffer>,
    /// What the buffer held before the last launch that needed that kept.
    backup: Option<Buffer>,
    /// A kernel has written it since the host's bytes were whole.
    is_newer: bool,
    /// It has to be filled from the host before it is used.
    is_stale: bool,
}

impl Allocation {
    /// Makes the host's bytes in a range current. The error tells how the device failed.
    pub fn sync_to_host(&self, range: Range<usize>) -> Result<(), VendorError> {
        self.with_resident(|resident| {
            if resident.is_newer {
                self.edit_data(range.clone(), |bytes| resident.buffer.read(range.start, bytes))?;
                resident.is_newer = range.len() < self.size;
            }
            Ok(())
        })
    }

    /// Passes on to the device what was written through [`Self::as_ptr`].
    pub fn sync_to_device(&self, range: Range<usize>) {
        // A device that has failed does so again at the next launch or fetch, where that can be reported.
        let _ = self.with_resident(|resident| {
            if range.len() == self.size || !resident.is_newer && range.len() > self.size / 2 {
                (resident.is_stale, resident.is_newer) = (true, false);
            }
            if resident.is_stale {
                Ok(())
            } else {
                self.edit_data(range.clone(), |bytes| resident.buffer.write(range.start, bytes))
            }
        });
    }

    #[inline]
    fn with_resident(&self, act: impl FnOnce(&mut Resident) -> Result<(), VendorError>) -> Result<(), VendorError> {
        if self.was_resident.load(Relaxed) { self.resident.lock().as_mut().map_or(Ok(()), act) } else { Ok(()) }
    }

    pub(super) fn leave_device(&self) {
        if self.was_resident.swap(false, Relaxed) {
            self.resident.lock().take();
        }
    }

    /// The device's copy, made current.
    pub(crate) fn device_buffer(&self, device: &Device) -> Result<Arc<Buffer>, VendorError> {
        let mut slot = self.resident.lock();
        let resident = match &mut *slot {
            Some(resident) => resident,
            None => slot.insert(Resident {
                buffer: device.buffer(self.size)?.into(),
                backup: None,
                is_newer: false,
                is_stale: true,
            }),
        };
        self.was_resident.store(true, Relaxed);
        if resident.is_stale {
            self.edit_data(0..self.size, |bytes| resident.buffer.write(0, bytes))?;
            resident.is_stale = false;
        }
        Ok(resident.buffer.clone())
    }

    pub(crate) fn back_up_on_device(&self, device: &Device) -> Result<(), VendorError> {
        self.with_resident(|resident| {
            let backup = resident.backup.take().map_or_else(|| device.buffer(self.size), Ok)?;
            resident.backup.insert(backup).copy_from(&resident.buffer)
        })
    }

    /// Puts the backup in the host's bytes, to look into a launch there. The device's bytes stay the true ones.
    pub(crate) fn restore_host_from_backup(&self) -> Result<(), VendorError> {
        self.with_resident(|resident| {
            self.edit_data(0..self.size, |bytes| resident.backup.iter().try_for_each(|backup| backup.read(0, bytes)))
        })
    }

    /// Records that a kernel may have written a range on the device. Nobody there tells which bytes, so all count.
    pub(crate) fn mark_written_on_device(&self, range: Range<usize>) {
        self.resident.lock().iter_mut().for_each(|resident| resident.is_newer = true);
        if !self.is_all_written() {
            self.mark(range, WRITTEN, 0);
        }
    }
}
