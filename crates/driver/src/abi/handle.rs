//! Handles as the program passes them.

use std::marker::PhantomData;
use std::sync::Arc;

use clsan_diagnostic::problem::host::{ObjectKind, PointerClass, Subject};
use clsan_diagnostic::{Interface, Kind};
use clsan_runtime::findings::detail;
use clsan_runtime::handles::{self, Invalid, Object};
use clsan_runtime::memory::classify_pointer;

use super::error::{Cause, Error, Result};

/// An unchecked handle to a `T`, as the program passes it.
#[repr(transparent)]
pub struct Id<T>(usize, PhantomData<fn() -> T>);

impl<T> Clone for Id<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Id<T> {}

impl<T: Object> Id<T> {
    pub fn at(address: usize) -> Self {
        Self(address, PhantomData)
    }

    pub fn of(object: &T) -> Self {
        Self::at(object.handle().address())
    }

    /// The handle of an object that the program reaches through another one. See [`handles::expose`].
    pub fn exposed(object: Option<&Arc<T>>) -> Self {
        Self::at(object.map_or(0, handles::expose))
    }

    pub fn address(self) -> usize {
        self.0
    }

    pub fn is_null(self) -> bool {
        self.0 == 0
    }

    pub fn get(self) -> Result<Arc<T>> {
        handles::lookup(self.0).map_err(|why| invalid(T::KIND, self.0, why, "used"))
    }

    pub fn retain(self) -> Result {
        handles::retain::<T>(self.0).map_err(|why| invalid(T::KIND, self.0, why, "retained"))
    }

    /// Returns the object if this was the program's last reference.
    pub fn release(self) -> Result<Option<Arc<T>>> {
        handles::release(self.0).map_err(|why| invalid(T::KIND, self.0, why, "released again"))
    }
}

pub fn describe_non_handle(pointer: Option<PointerClass>) -> &'static str {
    pointer.map_or("a value that is no handle", PointerClass::a_noun)
}

fn invalid(kind: ObjectKind, address: usize, why: Invalid, verb: &str) -> Error {
    let wanted = kind.a_noun();
    let reason = match why {
        Invalid::Unknown if address == 0 => format!("the {} is null", kind.noun()),
        Invalid::Unknown => {
            format!("{} is given where {wanted} is needed", describe_non_handle(classify_pointer(address)))
        }
        Invalid::WrongKind(record) => format!("{} is given where {wanted} is needed", record.kind.a_noun()),
        Invalid::Released(record) if record.created.interface() == Interface::LevelZero => {
            format!("{wanted} is used after it was destroyed")
        }
        Invalid::Released(_) => format!("{wanted} is {verb} after its last reference was released"),
    };
    let cause = if address == 0 { Cause::NullHandle(kind) } else { Cause::InvalidHandle(kind) };
    let error = Error::new(cause, reason);
    match why {
        // Every driver refuses null, but most crash on a stale or wild handle.
        Invalid::Unknown if address == 0 => error,
        Invalid::Unknown => error.kind(Kind::InvalidHandle),
        Invalid::WrongKind(record) | Invalid::Released(record) => {
            let released = record.released.filter(|_| record.references == 0).map(detail);
            error.kind(Kind::InvalidHandle).about(Subject::Object { created: detail(record.created.stack), released })
        }
    }
}
