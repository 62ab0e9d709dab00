//! A whole program: functions, variables, kernels and their source.

use std::sync::Arc;

use clsan_report::{Layout, Location, is_users_source};
use rustc_hash::FxHashMap;

use crate::{Function, KernelInfo, Space, index_type};

index_type! { FunctionId }
index_type! { VariableId }
index_type! { MemberId }
index_type! {
    /// The default is an unknown place.
    PlaceId
}

/// Memory with a name. Kernels cannot recurse, so even a private variable exists once for each work-item.
#[derive(Clone, Debug)]
pub struct Variable {
    /// Empty for what the compiler made, such as a temporary or a string.
    pub name: String,
    pub space: Space,
    pub size: u64,
    pub align: u64,
    pub place: PlaceId,
    pub layout: Option<Arc<Layout>>,
    /// The first bytes of a global or constant variable. The rest are zero.
    pub initial: Vec<u8>,
    pub relocations: Vec<Relocation>,
}

impl Variable {
    pub fn new(name: impl Into<String>, space: Space, size: u64, align: u64) -> Self {
        let (place, initial, relocations) = Default::default();
        Self { name: name.into(), space, size, align, place, layout: None, initial, relocations }
    }
}

/// A pointer within a variable's initial value.
#[derive(Clone, Copy, Debug)]
pub struct Relocation {
    pub offset: u64,
    pub target: VariableId,
    pub addend: i64,
}

/// Bounds that are narrower than those of a pointer's object.
#[derive(Clone, Debug, PartialEq)]
pub struct Member {
    pub role: MemberRole,
    pub name: String,
    pub size: u64,
    pub element_size: u64,
    pub place: PlaceId,
}

#[derive(Clone, Debug, PartialEq)]
pub enum MemberRole {
    /// An array inside the struct of this name.
    Field(String),
    /// One of an array of arrays.
    Row,
    /// The range of a SYCL accessor along this dimension.
    Range(u8),
    /// What is left of a variable once its function has returned.
    Expired,
}

impl Member {
    pub const fn unnamed(role: MemberRole, size: u64, element_size: u64) -> Self {
        Self { role, name: String::new(), size, element_size, place: PlaceId(0) }
    }
}

impl MemberId {
    /// Every module has this one, outside its list.
    pub const EXPIRED: Self = Self((1 << crate::abi::member_tag::SHIFT) - 1);
}

/// A kernel. Its function takes one value for each parameter; a parameter passed by value arrives as a pointer to
/// its bytes.
#[derive(Clone, Debug)]
pub struct Entry {
    pub function: FunctionId,
    pub info: KernelInfo,
}

#[derive(Clone, Debug, Default)]
pub struct Module {
    pub functions: Vec<Function>,
    pub variables: Vec<Variable>,
    pub members: Vec<Member>,
    pub kernels: Vec<Entry>,
    /// Functions to run once, on one work-item, before any kernel.
    pub constructors: Vec<FunctionId>,
    /// The variables that the host can read and write, by the names it uses.
    pub host_variables: Vec<(String, VariableId)>,
    pub places: Places,
}

impl Module {
    pub fn member(&self, id: MemberId) -> &Member {
        static EXPIRED: Member = Member::unnamed(MemberRole::Expired, 0, 1);
        if id == MemberId::EXPIRED { &EXPIRED } else { &self.members[id.index()] }
    }

    pub fn add_member(&mut self, member: Member) -> MemberId {
        MemberId::new(self.members.iter().position(|known| *known == member).unwrap_or_else(|| {
            self.members.push(member);
            self.members.len() - 1
        }))
    }
}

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

#[derive(Clone, Debug)]
pub struct Places {
    files: Vec<Arc<SourceFile>>,
    places: Vec<Place>,
    ids: FxHashMap<Place, PlaceId>,
}

impl Default for Places {
    fn default() -> Self {
        let ids = FxHashMap::from_iter([(Place::default(), PlaceId::default())]);
        Self { files: vec![Arc::default()], places: vec![Place::default()], ids }
    }
}

impl Places {
    pub fn add_file(&mut self, file: SourceFile) -> u32 {
        self.files.push(Arc::new(file));
        self.files.len() as u32 - 1
    }

    pub fn add(&mut self, place: Place) -> PlaceId {
        *self.ids.entry(place).or_insert_with_key(|place| {
            self.places.push(place.clone());
            PlaceId::new(self.places.len() - 1)
        })
    }

    pub fn get(&self, id: PlaceId) -> &Place {
        &self.places[id.index()]
    }

    pub fn file(&self, id: PlaceId) -> &SourceFile {
        &self.files[self.get(id).file as usize]
    }

    /// `id` as reached through the call at `caller`. An unknown place becomes the call's.
    pub fn inlined(&mut self, id: PlaceId, caller: PlaceId) -> PlaceId {
        let mut place = self.get(id).clone();
        if place.line == 0 {
            return caller;
        }
        if self.get(caller).line == 0 {
            return id;
        }
        place.caller = Some(place.caller.map_or(caller, |inner| self.inlined(inner, caller)));
        self.add(place)
    }

    /// `id` and the calls that led to it, without those in a library's headers.
    fn users_frames(&self, id: PlaceId) -> impl Iterator<Item = PlaceId> {
        let frames = std::iter::successors(Some(id), |&inner| self.get(inner).caller);
        frames.filter(|&frame| is_users_source(&self.files[self.get(frame).file as usize].name))
    }

    /// The user's calls that led to the [`Self::location`] of `id`, innermost first.
    pub fn callers(&self, id: PlaceId) -> impl Iterator<Item = PlaceId> {
        self.users_frames(id).skip(1)
    }

    /// A place inside a library's header is given as the user's line that called it, if there is one.
    pub fn location(&self, id: PlaceId) -> Location {
        let place = self.get(self.users_frames(id).next().unwrap_or(id));
        let file = &self.files[place.file as usize];
        let source = place.line.checked_sub(1).and_then(|line| file.text.lines().nth(line as usize));
        Location {
            file: file.name.clone(),
            line: place.line,
            column: place.column,
            function: place.function.as_deref().map(str::to_owned),
            source: source.map(str::to_owned),
        }
    }
}
