//! Finds the source range of each lexical block. Debug information gives only where a block starts, so its range is
//! taken from the locations that lie in it.

use clsan_ir::{SourceLoc, SourceRange};
use rustc_hash::FxHashMap;

use super::MAX_DEPTH;

struct Scope {
    parent: Option<u32>,
    /// `None` if it spans several files.
    range: Option<SourceRange>,
}

/// By the number of the scope's debug record.
#[derive(Default)]
pub struct Scopes(FxHashMap<u32, Scope>);

impl Scopes {
    /// Extends a scope, and those around it, to a location. A function has no `parent`.
    pub fn add(&mut self, scope: u32, loc: &SourceLoc, parent: impl Fn(u32) -> Option<u32>) {
        let at = (loc.line, loc.column);
        let point = SourceRange { file: loc.file, first: at, last: at };
        let mut next = Some(scope).filter(|_| loc.line != 0);
        for _ in 0..8 * MAX_DEPTH {
            let Some(id) = next else { return };
            let scope = self.0.entry(id).or_insert_with(|| Scope { parent: parent(id), range: Some(point) });
            let range = scope.range.filter(|range| range.file == loc.file);
            scope.range =
                range.map(|range| SourceRange { first: range.first.min(at), last: range.last.max(at), ..range });
            next = scope.parent;
        }
    }

    /// It is complete once the scope's function has been lowered.
    pub fn range(&self, scope: u32) -> Option<SourceRange> {
        self.0.get(&scope)?.range
    }
}
