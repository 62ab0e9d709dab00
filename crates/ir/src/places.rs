//! Source files, and the places in them that instructions come from.

use std::sync::{Arc, OnceLock};

use clsan_diagnostic::{Location, is_users_source};
use rustc_hash::FxHashMap;

use crate::{EntityRef, PlaceId};

#[derive(Debug, Default)]
pub struct SourceFile {
    pub name: String,
    /// Empty when the text cannot be had.
    pub text: String,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Place {
    pub file: u32,
    pub line: u32,
    pub column: u32,
    pub function: Option<Arc<str>>,
    /// The call that this place was inlined into.
    pub caller: Option<PlaceId>,
}

#[derive(Debug, Default)]
struct IndexedFile {
    source: SourceFile,
    line_starts: OnceLock<Vec<usize>>,
}

impl IndexedFile {
    /// Lines count from 1.
    fn line(&self, number: u32) -> Option<&str> {
        let text = &self.source.text;
        let find_starts = || [0].into_iter().chain(text.match_indices('\n').map(|(end, _)| end + 1)).collect();
        let start = *self.line_starts.get_or_init(find_starts).get(number.checked_sub(1)? as usize)?;
        text[start..].lines().next()
    }
}

#[derive(Clone, Debug, Default)]
struct Table {
    places: Vec<Place>,
    ids: FxHashMap<Place, PlaceId>,
}

/// Each kernel adds the places of its inlined calls to a clone of its program's, so clones share what they can.
#[derive(Clone, Debug)]
pub struct Places {
    files: Arc<Vec<Arc<IndexedFile>>>,
    shared: Arc<Table>,
    /// Those added since [`Self::share`]. Their ids follow the shared ones'.
    own: Table,
}

impl Default for Places {
    fn default() -> Self {
        let mut places = Self { files: Arc::new(vec![Arc::default()]), shared: Arc::default(), own: Table::default() };
        places.add(Place::default());
        places
    }
}

impl Places {
    pub fn add_file(&mut self, source: SourceFile) -> u32 {
        Arc::make_mut(&mut self.files).push(Arc::new(IndexedFile { source, line_starts: OnceLock::new() }));
        self.files.len() as u32 - 1
    }

    pub fn add(&mut self, place: Place) -> PlaceId {
        if let Some(&id) = self.shared.ids.get(&place) {
            return id;
        }
        *self.own.ids.entry(place).or_insert_with_key(|place| {
            self.own.places.push(place.clone());
            PlaceId::new(self.shared.places.len() + self.own.places.len() - 1)
        })
    }

    /// From now on, a clone does not copy the places that there are so far.
    pub fn share(&mut self) {
        let Table { places, ids } = std::mem::take(&mut self.own);
        let shared = Arc::make_mut(&mut self.shared);
        shared.places.extend(places);
        shared.ids.extend(ids);
    }

    pub fn get(&self, id: PlaceId) -> &Place {
        self.shared.places.get(id.index()).unwrap_or_else(|| &self.own.places[id.index() - self.shared.places.len()])
    }

    pub fn file(&self, id: PlaceId) -> &SourceFile {
        &self.files[self.get(id).file as usize].source
    }

    /// `id` as reached through the call at `caller`. An unknown place becomes the call's. `known` holds the earlier
    /// answers for this call, so that a long chain of callers is walked only once.
    pub fn inlined(&mut self, id: PlaceId, caller: PlaceId, known: &mut FxHashMap<PlaceId, PlaceId>) -> PlaceId {
        if let Some(&moved) = known.get(&id) {
            return moved;
        }
        let mut place = self.get(id).clone();
        if place.line == 0 {
            return caller;
        }
        if self.get(caller).line == 0 {
            return id;
        }
        place.caller = Some(place.caller.map_or(caller, |inner| self.inlined(inner, caller, known)));
        let moved = self.add(place);
        known.insert(id, moved);
        moved
    }

    /// `id` and the calls that led to it, without those in a library's headers.
    fn users_frames(&self, id: PlaceId) -> impl Iterator<Item = PlaceId> {
        let frames = std::iter::successors(Some(id), |&inner| self.get(inner).caller);
        frames.filter(|&frame| is_users_source(&self.file(frame).name))
    }

    /// The user's calls that led to the [`Self::location`] of `id`, innermost first.
    pub fn callers(&self, id: PlaceId) -> impl Iterator<Item = PlaceId> {
        self.users_frames(id).skip(1)
    }

    /// A place inside a library's header is given as the user's line that called it, if there is one.
    pub fn location(&self, id: PlaceId) -> Location {
        let place = self.get(self.users_frames(id).next().unwrap_or(id));
        let file = &self.files[place.file as usize];
        Location {
            file: file.source.name.clone(),
            line: place.line,
            column: place.column,
            function: place.function.as_deref().map(str::to_owned),
            source: file.line(place.line).map(str::to_owned),
        }
    }
}

#[test]
fn clones_share_earlier_places_and_keep_later_ones_apart() {
    let mut program = Places::default();
    let file = program.add_file(SourceFile { name: "k.cl".into(), text: "one\r\n\nthree".into() });
    let at = |line| Place { file, line, ..Place::default() };
    let first = program.add(at(1));
    program.share();
    let [mut one, mut other] = [(); 2].map(|()| program.clone());
    assert!(Arc::ptr_eq(&one.shared, &other.shared) && one.own.places.is_empty());
    assert_eq!(one.add(at(1)), first);
    let [third, fourth] = [one.add(at(3)), other.add(at(4))];
    assert_eq!(one.location(first).source.as_deref(), Some("one"));
    assert_eq!(one.location(third).source.as_deref(), Some("three"));
    assert_eq!(other.location(fourth).source, None);
}
