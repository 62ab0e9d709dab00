//! Positions in the files of a translation unit.

use std::ptr::null_mut;

use clang_sys::*;
use clsan_diagnostic::Location;

use super::{Cursor, string};

/// A position in a file. For a macro expansion, it is where the macro was used.
#[derive(Clone, Copy)]
pub struct Position<'u> {
    file: CXFile,
    contents: &'u [u8],
    offset: usize,
    line: u32,
}

impl<'u> Position<'u> {
    /// # Safety
    /// `at` must belong to `unit`, which must live for `'u`.
    pub(super) unsafe fn new(unit: CXTranslationUnit, at: CXSourceLocation) -> Option<Self> {
        let mut file = null_mut();
        let mut line = 0;
        let mut offset = 0;
        let mut size = 0;
        // SAFETY: the pointers are to live values, and the unit keeps the text of its files.
        unsafe {
            clang_getFileLocation(at, &mut file, &mut line, null_mut(), &mut offset);
            let start = (!file.is_null())
                .then(|| clang_getFileContents(unit, file, &mut size))
                .filter(|start| !start.is_null())?;
            let contents = std::slice::from_raw_parts(start.cast(), size);
            Some(Self { file, contents, offset: size.min(offset as usize), line })
        }
    }

    pub fn path(self) -> String {
        // SAFETY: the file belongs to the borrowed unit.
        unsafe { string(clang_getFileName(self.file)) }
    }

    pub fn line(self) -> u32 {
        self.line
    }

    /// The file up to here.
    pub fn before(self) -> &'u [u8] {
        let before = &self.contents[..self.offset];
        before.strip_prefix("\u{feff}".as_bytes()).unwrap_or(before)
    }

    /// The file from here on.
    pub fn rest(self) -> &'u [u8] {
        &self.contents[self.offset..]
    }

    /// The line's text on each side of this position.
    pub fn split_line(self) -> (String, String) {
        let ends_line = |byte: &u8| b"\r\n".contains(byte);
        let text = |part: Option<&[u8]>| String::from_utf8_lossy(part.unwrap_or_default()).into_owned();
        (text(self.before().rsplit(ends_line).next()), text(self.rest().split(ends_line).next()))
    }

    pub fn location(self) -> Location {
        let (before, after) = self.split_line();
        let column = before.len() as u32 + 1;
        Location { file: self.path(), line: self.line, column, source: Some(before + &after), ..Location::default() }
    }

    /// The text from here to `end`, unless that lies in another file.
    pub(super) fn up_to(self, end: Position) -> Option<&'u [u8]> {
        self.contents.get(self.offset..end.offset).filter(|_| self.file == end.file)
    }

    pub fn is_inside(self, node: Cursor) -> bool {
        let bounds = node.start().zip(node.end());
        bounds.is_some_and(|(start, end)| start.file == self.file && (start.offset..=end.offset).contains(&self.offset))
    }
}
