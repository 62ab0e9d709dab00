//! Source files, and the locations in them that instructions come from.

use std::sync::{Arc, OnceLock};

use clsan_diagnostic::problem::kernel::Lanes;
use clsan_diagnostic::{Location, TextId};
use clsan_os::library::is_users_source;
use indexmap::IndexSet;
use rustc_hash::{FxBuildHasher, FxHashMap};

use crate::{EntityRef, SourceLocId};

#[derive(Debug, Default)]
pub struct SourceFile {
    pub name: String,
    /// Empty when the text cannot be had.
    pub text: String,
    id: Option<TextId>,
    line_starts: OnceLock<Vec<usize>>,
}

impl SourceFile {
    /// Lines count from 1.
    fn line(&self, number: u32) -> Option<&str> {
        let find_starts = || [0].into_iter().chain(self.text.match_indices('\n').map(|(end, _)| end + 1)).collect();
        let start = *self.line_starts.get_or_init(find_starts).get(number.checked_sub(1)? as usize)?;
        self.text[start..].lines().next()
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct SourceLoc {
    pub file: u32,
    pub line: u32,
    pub column: u32,
    pub function: Option<Arc<str>>,
    /// The call site that this location was inlined at.
    pub caller: Option<SourceLocId>,
    /// Which part of an ESIMD operation this is.
    pub lanes: Option<Lanes>,
}

type Table = IndexSet<SourceLoc, FxBuildHasher>;

/// Interns source locations. Each kernel clones its program's table and adds to it while inlining, so clones share
/// the entries that they started with.
#[derive(Clone, Debug)]
pub struct SourceLocs {
    files: Arc<Vec<Arc<SourceFile>>>,
    shared: Arc<Table>,
    /// Those added since [`Self::share`]. Their ids follow the shared ones'.
    own: Table,
}

impl Default for SourceLocs {
    fn default() -> Self {
        let mut locs = Self { files: Arc::new(vec![Arc::default()]), shared: Arc::default(), own: Table::default() };
        locs.add(SourceLoc::default());
        locs
    }
}

impl SourceLocs {
    pub fn add_file(&mut self, name: String, text: String) -> u32 {
        let id = (!text.is_empty()).then(|| TextId::of(&name, &text));
        Arc::make_mut(&mut self.files).push(Arc::new(SourceFile { name, text, id, line_starts: OnceLock::new() }));
        self.files.len() as u32 - 1
    }

    pub fn add(&mut self, loc: SourceLoc) -> SourceLocId {
        let index = self.shared.get_index_of(&loc).unwrap_or_else(|| self.shared.len() + self.own.insert_full(loc).0);
        SourceLocId::new(index)
    }

    pub fn with_lanes(&mut self, id: SourceLocId, lanes: Lanes) -> SourceLocId {
        self.add(SourceLoc { lanes: Some(lanes), ..self.get(id).clone() })
    }

    /// From now on, a clone shares the present entries rather than copying them.
    pub fn share(&mut self) {
        Arc::make_mut(&mut self.shared).append(&mut std::mem::take(&mut self.own));
    }

    pub fn get(&self, id: SourceLocId) -> &SourceLoc {
        self.shared.get_index(id.index()).unwrap_or_else(|| &self.own[id.index() - self.shared.len()])
    }

    pub fn file(&self, id: SourceLocId) -> &SourceFile {
        &self.files[self.get(id).file as usize]
    }

    /// `id`, inlined at the call site `caller`. An unknown location becomes the call site. `cache` holds earlier
    /// results for this call site, so that a long chain of callers is walked only once.
    pub fn inlined(
        &mut self,
        id: SourceLocId,
        caller: SourceLocId,
        cache: &mut FxHashMap<SourceLocId, SourceLocId>,
    ) -> SourceLocId {
        if let Some(&moved) = cache.get(&id) {
            return moved;
        }
        let mut loc = self.get(id).clone();
        if loc.line == 0 {
            return loc.lanes.map_or(caller, |lanes| self.with_lanes(caller, lanes));
        }
        if self.get(caller).line == 0 {
            return id;
        }
        loc.caller = Some(loc.caller.map_or(caller, |inner| self.inlined(inner, caller, cache)));
        let moved = self.add(loc);
        cache.insert(id, moved);
        moved
    }

    /// `id` and the calls that led to it.
    pub fn frames(&self, id: SourceLocId) -> impl Iterator<Item = SourceLocId> {
        std::iter::successors(Some(id), |&inner| self.get(inner).caller)
    }

    /// Whether it is outside the headers of libraries.
    pub fn is_users(&self, id: SourceLocId) -> bool {
        is_users_source(&self.file(id).name)
    }

    fn user_frames(&self, id: SourceLocId) -> impl Iterator<Item = SourceLocId> {
        self.frames(id).filter(|&frame| self.is_users(frame))
    }

    /// The user's calls that led to the [`Self::location`] of `id`, innermost first.
    pub fn callers(&self, id: SourceLocId) -> impl Iterator<Item = SourceLocId> {
        self.user_frames(id).skip(1)
    }

    /// A location inside a library's header is reported as the user's line that called it, if there is one.
    pub fn location(&self, id: SourceLocId) -> Location {
        self.own_location(self.user_frames(id).next().unwrap_or(id))
    }

    /// The location itself, even in a library's header.
    pub fn own_location(&self, id: SourceLocId) -> Location {
        let loc = self.get(id);
        let file = &self.files[loc.file as usize];
        Location {
            file: file.name.clone(),
            line: loc.line,
            column: loc.column,
            function: loc.function.as_deref().map(str::to_owned),
            source: file.line(loc.line).map(str::to_owned),
            text: file.id,
        }
    }
}

#[test]
fn clones_share_earlier_locations_and_keep_later_ones_apart() {
    let mut program = SourceLocs::default();
    let file = program.add_file("k.cl".into(), "one\r\n\nthree".into());
    let at = |line| SourceLoc { file, line, ..SourceLoc::default() };
    let first = program.add(at(1));
    program.share();
    let [mut one, mut other] = [(); 2].map(|()| program.clone());
    assert!(Arc::ptr_eq(&one.shared, &other.shared) && one.own.is_empty());
    assert_eq!(one.add(at(1)), first);
    let third = one.add(at(3));
    let fourth = other.add(at(4));
    assert_eq!(one.location(first).source.as_deref(), Some("one"));
    assert_eq!(one.location(third).source.as_deref(), Some("three"));
    assert_eq!(other.location(fourth).source, None);
}

/// Part of a file, from one line and column to another.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct SourceRange {
    pub file: u32,
    pub first: (u32, u32),
    pub last: (u32, u32),
}

impl SourceRange {
    /// An unknown column may be any of its line.
    pub fn may_contain(&self, &SourceLoc { file, line, column, .. }: &SourceLoc) -> bool {
        let is_on_its_lines = (self.first.0..=self.last.0).contains(&line);
        file == self.file && ((self.first..=self.last).contains(&(line, column)) || column == 0 && is_on_its_lines)
    }
}
