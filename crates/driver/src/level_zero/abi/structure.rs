//! Descriptors and properties: structures that start with their type, and a pointer to a chain of extensions.

use super::{Api, In, Out};
use crate::level_zero::error::Result;
use crate::level_zero::sys::{Name, Structure};

#[repr(C)]
#[derive(Clone, Copy)]
struct Header {
    structure_type: u32,
    next: Out<Header>,
}

#[repr(C)]
#[derive(Clone, Copy)]
struct Whole<T> {
    header: Header,
    fields: T,
}

/// The extensions of a structure, each with its type. Unknown ones are ignored, as the specification requires.
#[derive(Default)]
pub struct Chain(Vec<(u32, Out<Header>)>);

impl Chain {
    /// Drivers seldom look at `stype` and `pNext`, so a bad one is reported and the call goes on.
    fn of<T: Structure>(api: &Api, name: &str, header: Header) -> Self {
        const MAX_LENGTH: usize = 64;
        let mut chain = Self::default();
        // Many programs zero a structure and leave it at that.
        if header.structure_type != 0 && !T::TYPES.contains(&header.structure_type) {
            let error = error!(INVALID_ARGUMENT, "the `stype` of `{name}` is not ZE_STRUCTURE_TYPE_{}", T::NAME);
            error.help("zero the structure, and then set its `stype`").tolerate(api.call());
            return chain;
        }
        let mut link = header.next;
        while !link.is_null() {
            let Some(header) = link.as_input::<Header>().peek().filter(|_| chain.0.len() < MAX_LENGTH) else {
                let error = error!(INVALID_ARGUMENT, "the `pNext` chain of `{name}` does not end with null");
                error.help("zero each structure before filling it in").tolerate(api.call());
                return Self::default();
            };
            chain.0.push((header.structure_type, link));
            link = header.next;
        }
        chain
    }

    pub fn join(mut self, other: Self) -> Self {
        self.0.extend(other.0);
        self
    }

    fn find<T: Structure>(&self) -> Option<Out<T>> {
        let (_, link) = self.0.iter().find(|(structure_type, _)| T::TYPES.contains(structure_type))?;
        Some(link.field(size_of::<Header>()))
    }

    pub fn get<T: Structure>(&self) -> Result<Option<T>> {
        self.find::<T>().map(|fields| fields.as_input().get("pNext")).transpose()
    }

    /// Fills in an extension, if the program asks for it.
    pub fn set<T: Structure>(&self, fields: T) -> Result {
        self.find().map_or(Ok(()), |place| place.set("pNext", fields))
    }
}

/// A pointer to a structure that the call reads.
#[repr(transparent)]
#[derive(Clone, Copy)]
pub struct Descriptor<T>(In<Whole<T>>);

impl<T: Structure> Descriptor<T> {
    pub fn read(self, api: &Api, name: &str) -> Result<(T, Chain)> {
        let Whole { header, fields } = self.0.get(name)?;
        Ok((fields, Chain::of::<T>(api, name, header)))
    }

    /// For a structure none of whose extensions matter.
    pub fn get(self, api: &Api) -> Result<T> {
        Ok(self.read(api, "desc")?.0)
    }
}

/// A pointer to a structure, or an array of them, that the call fills in.
#[repr(transparent)]
#[derive(Clone, Copy)]
pub struct Properties<T>(Out<Whole<T>>);

impl<T: Structure> Properties<T> {
    const NAME: &str = "pProperties";

    pub fn structure_type(self) -> Result<u32> {
        Ok(self.0.as_input::<Header>().get(Self::NAME)?.structure_type)
    }

    /// Returns the extensions that remain to be filled in.
    pub fn set(self, api: &Api, fields: T) -> Result<Chain> {
        let header = self.0.as_input::<Header>().get(Self::NAME)?;
        self.0.field(size_of::<Header>()).set(Self::NAME, fields)?;
        Ok(Chain::of::<T>(api, Self::NAME, header))
    }

    /// Answers a query for a list, which here has one item.
    pub fn set_only(self, api: &Api, count: Out<u32>, fields: T) -> Result {
        if negotiate_count(count, self.0.is_null(), 1)? == 1 { self.set(api, fields).map(drop) } else { Ok(()) }
    }
}

/// Returns how many items to write. A count of 0, or no array, asks how many there are.
fn negotiate_count(count: Out<u32>, lacks_array: bool, available: usize) -> Result<usize> {
    let capacity = count.as_input::<u32>().get("pCount")? as usize;
    let written = if lacks_array { 0 } else { capacity.min(available) };
    count.set("pCount", if written == 0 { available } else { written } as u32)?;
    Ok(written)
}

/// Answers a query for a list.
pub fn enumerate<T: Copy>(count: Out<u32>, array: Out<T>, items: &[T]) -> Result {
    let written = negotiate_count(count, array.is_null(), items.len())?;
    array.set_all("pItems", &items[..written])
}

/// Answers a query for a string or a binary. A size of 0, or no array, asks for the size.
pub fn send_bytes(size: Out<usize>, array: Out<u8>, bytes: &[u8]) -> Result {
    let capacity = size.as_input::<usize>().get("pSize")?;
    size.set("pSize", bytes.len())?;
    if array.is_null() || capacity == 0 {
        return Ok(());
    }
    ensure!(
        capacity >= bytes.len(),
        INVALID_SIZE,
        "the answer takes {} bytes, but `*pSize` is {capacity}",
        bytes.len()
    );
    array.set_all("pData", bytes)
}

/// A C string in an array of fixed size, cut if it is too long.
pub fn name(text: &str) -> Name {
    std::array::from_fn(|index| {
        text.as_bytes().get(index).copied().filter(|_| index + 1 < size_of::<Name>()).unwrap_or(0)
    })
}

pub fn check_flags(name: &str, flags: u32, known: u32) -> Result {
    ensure!(flags & !known == 0, INVALID_ENUMERATION, "`{name}` has the unknown bits {:#x}", flags & !known);
    Ok(())
}

pub fn check_enum(name: &str, value: u32, last: u32) -> Result {
    ensure!(value <= last, INVALID_ENUMERATION, "`{name}` is {value}, but its enumeration ends at {last}");
    Ok(())
}
