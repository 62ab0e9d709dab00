//! clsan's own failures, kept apart from the program's mistakes and from what clsan does not support.

use std::any::Any;
use std::panic::{AssertUnwindSafe, catch_unwind};

use crate::Problem;
use crate::problem::internal::{Activity, InternalProblem};

/// A bug in clsan, or a crash of a compiler that it runs.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct InternalError(pub String);

impl InternalError {
    pub fn from_panic(payload: &(dyn Any + Send)) -> Self {
        let text = payload.downcast_ref::<String>().map(String::as_str).or(payload.downcast_ref::<&str>().copied());
        Self(text.unwrap_or("a panic").into())
    }

    pub fn during(&self, activity: Activity) -> Problem {
        Problem::Internal(InternalProblem::Failed { activity, error: self.0.clone() })
    }
}

/// Runs `work`, and turns its panic into an error. Every C entry point and every thread of clsan's runs under it.
#[inline]
pub fn catch_internal<T>(work: impl FnOnce() -> T) -> Result<T, InternalError> {
    catch_unwind(AssertUnwindSafe(work)).map_err(|payload| InternalError::from_panic(&*payload))
}

#[test]
fn a_panic_becomes_an_error_with_its_text() {
    assert_eq!(catch_internal(|| 7), Ok(7));
    assert_eq!(catch_internal(|| panic!("lost {}", 3)), Err::<(), _>(InternalError("lost 3".into())));
}
