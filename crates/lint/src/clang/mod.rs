//! libclang, loaded at run time, behind types that cannot outlive their translation unit.

mod cursor;
mod position;
mod types;

use std::ffi::{CStr, CString, c_int};
use std::marker::PhantomData;
use std::path::Path;
use std::ptr::null_mut;

use clang_sys::*;
use clsan_diagnostic::Location;
pub use cursor::Cursor;
pub use position::Position;
pub use types::Type;

use crate::error::LintError;

/// The loaded libclang. Only the thread that loaded it can use it.
pub struct Library(CXIndex);

impl Library {
    /// Panics if the process has started a thread, because `clang_sys` takes the path only from the environment.
    pub fn load(path: &Path) -> Result<Self, LintError> {
        assert!(clsan_os::process::is_single_threaded(), "libclang must be loaded before any thread starts");
        // SAFETY: there is no other thread to read the environment.
        unsafe { std::env::set_var("LIBCLANG_PATH", path) };
        clang_sys::load().map_err(LintError::Load)?;
        // LLVM does not survive being unloaded.
        std::mem::forget(get_library());
        // SAFETY: takes no pointers.
        Ok(Self(unsafe { clang_createIndex(0, 0) }))
    }

    /// Parses what `arguments` name, and continues after errors. Returns `None` when clang cannot start or crashes.
    pub fn parse(&self, arguments: &[String]) -> Option<TranslationUnit> {
        let owned: Vec<_> = arguments.iter().map(|word| CString::new(word.as_str()).ok()).collect::<Option<_>>()?;
        let words: Vec<_> = owned.iter().map(|word| word.as_ptr()).collect();
        let mut unit = null_mut();
        let count = words.len() as c_int;
        let keep_going = CXTranslationUnit_KeepGoing;
        let parse = clang_parseTranslationUnit2FullArgv;
        // SAFETY: `words` holds `count` live strings, and there are no unsaved files.
        let status = unsafe { parse(self.0, null_mut(), words.as_ptr(), count, null_mut(), 0, keep_going, &mut unit) };
        (status == CXError_Success).then(|| TranslationUnit(unit))
    }
}

pub struct TranslationUnit(CXTranslationUnit);

pub struct CompileError {
    pub message: String,
    pub location: Option<Location>,
}

impl TranslationUnit {
    pub fn root(&self) -> Cursor<'_> {
        // SAFETY: the unit is live.
        Cursor { raw: unsafe { clang_getTranslationUnitCursor(self.0) }, unit: PhantomData }
    }

    pub fn errors(&self) -> Vec<CompileError> {
        // SAFETY: the unit is live, the index is in range, and each diagnostic is released after its last use.
        unsafe {
            let error = |index| {
                let diagnostic = clang_getDiagnostic(self.0, index);
                let error = (clang_getDiagnosticSeverity(diagnostic) >= CXDiagnostic_Error).then(|| CompileError {
                    message: string(clang_getDiagnosticSpelling(diagnostic)),
                    location: Position::new(self.0, clang_getDiagnosticLocation(diagnostic)).map(Position::location),
                });
                clang_disposeDiagnostic(diagnostic);
                error
            };
            (0..clang_getNumDiagnostics(self.0)).filter_map(error).collect()
        }
    }
}

impl Drop for TranslationUnit {
    fn drop(&mut self) {
        // SAFETY: everything that points into the unit borrows it.
        unsafe { clang_disposeTranslationUnit(self.0) }
    }
}

/// # Safety
/// `text` must come straight from libclang. It is released here.
unsafe fn string(text: CXString) -> String {
    // SAFETY: the characters are copied before they are released.
    unsafe {
        let start = clang_getCString(text);
        let copy = if start.is_null() { String::new() } else { CStr::from_ptr(start).to_string_lossy().into_owned() };
        clang_disposeString(text);
        copy
    }
}
