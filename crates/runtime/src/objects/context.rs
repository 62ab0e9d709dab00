//! Devices and contexts.

use std::sync::Arc;
use std::sync::atomic::AtomicUsize;

use super::Destructors;
use crate::Call;
use crate::handles::{self, Handle};

/// clsan's one device appears under two types, since a type with both bits set confuses programs that choose by type.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DeviceType {
    Gpu,
    Cpu,
}

pub struct Context {
    pub handle: Handle,
    pub devices: Vec<DeviceType>,
    /// Kept as given, only to answer queries.
    pub properties: Vec<isize>,
    pub destructors: Destructors,
    pub(super) queues_made: AtomicUsize,
}

impl Context {
    pub fn new(call: Call, devices: Vec<DeviceType>, properties: Vec<isize>) -> Arc<Self> {
        let (destructors, queues_made) = Default::default();
        let context = handles::create(call, |handle| Self { handle, devices, properties, destructors, queues_made });
        // OpenCL keeps a context alive while any of its objects is.
        handles::expose(&context);
        context
    }
}

impl Drop for Context {
    fn drop(&mut self) {
        self.destructors.post([]);
    }
}
