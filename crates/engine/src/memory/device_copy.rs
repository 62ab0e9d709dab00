//! An allocation's copy on a vendor's device. Bytes are transferred only when the other side needs them.

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use clsan_vendor::{Buffer, Device, VendorError};

use super::allocation::{Allocation, WRITTEN};

pub(super) struct DeviceCopy {
    buffer: Arc<Buffer>,
    /// The buffer's contents before the last launch that may have to be replayed on the CPU.
    backup: Option<Buffer>,
    /// A kernel has written it since the host's bytes were last all current.
    is_newer: bool,
    /// It has to be uploaded whole before its next use.
    is_stale: bool,
}

impl Allocation {
    /// Makes the host's bytes in a range current. The error tells how the device failed.
    pub fn sync_to_host(&self, range: Range<usize>) -> Result<(), VendorError> {
        self.with_device_copy(|copy| {
            if copy.is_newer {
                self.download(&copy.buffer, range.clone())?;
                copy.is_newer = range.len() < self.size();
            }
            Ok(())
        })
    }

    /// Passes on to the device what the host wrote to a range of [`Self::bytes`].
    pub fn sync_to_device(&self, range: Range<usize>) {
        // A device that has failed does so again at the next launch or download, where that can be reported.
        let _ = self.with_device_copy(|copy| {
            if range.len() == self.size() || !copy.is_newer && range.len() > self.size() / 2 {
                copy.is_stale = true;
                copy.is_newer = false;
            }
            if copy.is_stale { Ok(()) } else { self.upload(&copy.buffer, range.clone()) }
        });
    }

    fn download(&self, buffer: &Buffer, range: Range<usize>) -> Result<(), VendorError> {
        // SAFETY: `data` checks that the allocation holds the range.
        unsafe { buffer.read_raw(range.start, self.data(range.clone()).as_ptr(), range.len()) }
    }

    fn upload(&self, buffer: &Buffer, range: Range<usize>) -> Result<(), VendorError> {
        // SAFETY: `data` checks that the allocation holds the range.
        unsafe { buffer.write_raw(range.start, self.data(range.clone()).as_ptr(), range.len()) }
    }

    #[inline]
    fn with_device_copy(
        &self,
        act: impl FnOnce(&mut DeviceCopy) -> Result<(), VendorError>,
    ) -> Result<(), VendorError> {
        if self.has_device_copy.load(Relaxed) { self.device_copy.lock().as_mut().map_or(Ok(()), act) } else { Ok(()) }
    }

    pub(super) fn drop_device_copy(&self) {
        if self.has_device_copy.swap(false, Relaxed) {
            self.device_copy.lock().take();
        }
    }

    /// The device's copy, made current.
    pub(crate) fn device_buffer(&self, device: &Device) -> Result<Arc<Buffer>, VendorError> {
        let mut slot = self.device_copy.lock();
        let copy = match &mut *slot {
            Some(copy) => copy,
            None => slot.insert(DeviceCopy {
                buffer: device.buffer(self.size())?.into(),
                backup: None,
                is_newer: false,
                is_stale: true,
            }),
        };
        self.has_device_copy.store(true, Relaxed);
        if copy.is_stale {
            self.upload(&copy.buffer, 0..self.size())?;
            copy.is_stale = false;
        }
        Ok(copy.buffer.clone())
    }

    pub(crate) fn back_up_on_device(&self, device: &Device) -> Result<(), VendorError> {
        self.with_device_copy(|copy| {
            let backup = copy.backup.take().map_or_else(|| device.buffer(self.size()), Ok)?;
            copy.backup.insert(backup).copy_from(&copy.buffer)
        })
    }

    /// Downloads the backup, to replay a launch on the CPU. The device's bytes remain the current ones.
    pub(crate) fn restore_host_from_backup(&self) -> Result<(), VendorError> {
        self.with_device_copy(|copy| copy.backup.iter().try_for_each(|backup| self.download(backup, 0..self.size())))
    }

    /// Records that a kernel may have written a range on the device. Device code keeps no shadow, so all of the range
    /// counts as initialised.
    pub(crate) fn mark_written_on_device(&self, range: Range<usize>) {
        self.device_copy.lock().iter_mut().for_each(|copy| copy.is_newer = true);
        if !self.is_all_written() {
            self.mark(range, WRITTEN, 0);
        }
    }
}
