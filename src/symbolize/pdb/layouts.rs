//! The structs, classes and unions in a PDB, and their layouts.

use std::collections::{BTreeMap, HashMap, HashSet};

use clsan_diagnostic::{Field, Layout, Location, NumberType, Shape};
use ms_codeview::syms::{self, Sym, SymKind};
use ms_codeview::types::{Leaf, TypeData, TypeIndex};

use super::types::{Type, Udt, unqualified};
use super::{Pdb, Result, cached, primitives};
use crate::symbolize::records::{Budget, MAX_DEPTH, Record};

/// What other streams say about the definitions of types.
pub struct Catalog {
    /// Where each current definition starts.
    places: BTreeMap<TypeIndex, Location>,
    superseded: HashSet<TypeIndex>,
    typedefs: HashMap<TypeIndex, Vec<String>>,
}

impl Catalog {
    fn is_current(&self) -> impl Fn(TypeIndex) -> bool + Copy {
        |index| !self.superseded.contains(&index)
    }
}

impl Pdb {
    fn catalog(&self) -> Result<&Catalog> {
        cached(&self.catalog, || {
            let types = self.types()?;
            let mut places = self.places_of_types()?;
            let superseded = self.superseded(&places)?;
            places.retain(|index, _| !superseded.contains(index));
            let mut typedefs: HashMap<_, Vec<_>> = HashMap::new();
            let typedef = |symbol: Sym| symbol.parse_as().map(|it: syms::Udt| Some((it.type_, unqualified(it.name))));
            for (index, name) in self.globals(&[SymKind::S_UDT], typedef)? {
                if let Type::Udt(udt) = types.unqualified_type(index)?
                    && let Some(udt) = types.definition(udt, |index| !superseded.contains(&index))?
                    && !name.starts_with('<')
                {
                    typedefs.entry(udt.index).or_default().push(name);
                }
            }
            Ok(Catalog { places, superseded, typedefs })
        })
    }

    fn places_of_types(&self) -> Result<BTreeMap<TypeIndex, Location>> {
        let ids = self.ids()?;
        let mut places = BTreeMap::new();
        for index in ids.indices() {
            let record = ids.get(index)?;
            if !matches!(record.kind, Leaf::LF_UDT_SRC_LINE | Leaf::LF_UDT_MOD_SRC_LINE) {
                continue;
            }
            let (udt, file, line) = match record.parse()? {
                TypeData::UdtSrcLine(at) => {
                    let file = ids.get(TypeIndex(at.src.get()))?.parse()?.name();
                    (at.ty.get(), file.unwrap_or_default().to_string(), at.line.get())
                }
                TypeData::UdtModSrcLine(at) => (at.ty.get(), self.file_name(at.src.get())?, at.line.get()),
                _ => continue,
            };
            places.insert(udt, Location { file, line, ..Location::default() });
        }
        Ok(places)
    }

    /// An incremental link keeps the old definition of a struct that was edited.
    fn superseded(&self, places: &BTreeMap<TypeIndex, Location>) -> Result<HashSet<TypeIndex>> {
        let mut superseded = HashSet::new();
        if !self.header.is_incremental {
            return Ok(superseded);
        }
        let types = self.types()?;
        let restored = types.restored()?;
        let mut current = HashMap::new();
        for (&index, place) in places {
            let Some(udt) = types.udt(index)?.filter(|udt| udt.tag().is_some()) else { continue };
            let known = current.entry((udt.name, udt.unique_name, &place.file)).or_insert(index);
            if *known != index {
                superseded.insert(if restored.contains(known) { index } else { std::mem::replace(known, index) });
            }
        }
        Ok(superseded)
    }

    pub(super) fn try_records(&self) -> Result<Vec<Record<TypeIndex>>> {
        let types = self.types()?;
        let catalog = self.catalog()?;
        let mut records = Vec::new();
        for (&id, declared) in &catalog.places {
            let Some(udt) = types.udt(id)?.filter(|udt| !udt.is_forward_reference) else { continue };
            let Some(members) = types.members(udt, &catalog.is_current())? else { continue };
            let fields = members.into_iter().map(|member| member.name).filter(|name| !name.is_empty()).collect();
            let names = udt.tag().into_iter().collect();
            let mut record = Record { id, names, fields, size: udt.size, declared: declared.clone() };
            catalog.typedefs.get(&id).into_iter().flatten().for_each(|name| record.add_name(name.clone()));
            records.push(record);
        }
        Ok(records)
    }

    /// `None` if any part is unknown, since comparing the rest could show a difference that is not there.
    pub(super) fn try_layout(&self, index: TypeIndex, depth: usize, budget: &Budget) -> Result<Option<Layout>> {
        if depth == MAX_DEPTH || budget.spend().is_none() {
            return Ok(None);
        }
        let types = self.types()?;
        Ok(match types.unqualified_type(index)? {
            Type::Primitive(index) => Some(primitives::layout(index)).filter(|layout| layout.size > 0),
            Type::Pointer { target, size } => {
                let numbers = match types.unqualified_type(target)? {
                    Type::Primitive(index) => NumberType::of(&primitives::layout(index)),
                    _ => None,
                };
                let pointee = match types.unqualified_type(target)? {
                    Type::Primitive(index) => primitives::layout(index).name,
                    Type::Udt(Udt { name, .. }) | Type::Enum { name, .. } => unqualified(name),
                    _ => "void".into(),
                };
                Some(Layout { name: format!("{pointee} *"), size, shape: Shape::Pointer(numbers) })
            }
            Type::Array { element, size } => self.try_layout(element, depth + 1, budget)?.map(|element| {
                let length = size.checked_div(element.size).unwrap_or(0);
                let (base, inner) = element.name.split_at(element.name.find('[').unwrap_or(element.name.len()));
                let name = format!("{base}[{length}]{inner}");
                Layout { name, size, shape: Shape::Array { element: element.into(), length } }
            }),
            Type::Enum { name, underlying } => {
                let name = Some(unqualified(name)).filter(|name| !name.starts_with('<')).unwrap_or("enum".into());
                Some(Layout { name, size: primitives::layout(underlying).size, shape: Shape::Integer { signed: true } })
            }
            // Kernels have no bit-fields, and unpack them from whatever integer suits.
            Type::BitField { underlying } => {
                self.try_layout(underlying, depth + 1, budget)?.map(|unit| Layout { shape: Shape::Opaque, ..unit })
            }
            Type::Udt(udt) => self.record_layout(udt, depth, budget)?,
            Type::Other => None,
        })
    }

    pub(super) fn typed_parts(&self, index: TypeIndex) -> Vec<clsan_ipc::TypedPart> {
        crate::symbolize::typed_parts::of(self.try_layout(index, 0, &Budget::default()).ok().flatten())
    }

    fn record_layout(&self, udt: Udt, depth: usize, budget: &Budget) -> Result<Option<Layout>> {
        let types = self.types()?;
        let catalog = self.catalog()?;
        let Some(udt) = types.definition(udt, catalog.is_current())? else { return Ok(None) };
        let Some(members) = types.members(udt, &catalog.is_current())? else { return Ok(None) };
        let mut fields = Vec::new();
        for member in members {
            let Some(mut layout) = self.try_layout(member.member_type, depth + 1, budget)? else { return Ok(None) };
            let owner = catalog.places.get(&member.owner);
            let dimensions = layout.name.matches('[').count();
            let location = owner.and_then(|owner| self.declarations.member(&member.name, dimensions, owner));
            // A template's source has only its parameters' names, and `std::array` is recognised by its own name.
            let owners_tag = types.udt(member.owner)?.and_then(|owner| owner.tag()).unwrap_or_default();
            let owner = owner.filter(|_| !owners_tag.contains('<') && !layout.name.contains('<'));
            let written = owner.and_then(|owner| self.declarations.member_type(&member.name, dimensions, owner));
            if let Some((name, dimensions)) = written {
                let lengths = layout.name.split('[').skip(1).take(dimensions);
                layout.name = lengths.fold(name, |name, length| format!("{name}[{length}"));
            }
            fields.push(Field { name: member.name, offset: member.offset, layout: layout.into(), location });
        }
        // A tag like `_Ray` exists only for its typedef.
        let typedef = catalog.typedefs.get(&udt.index).into_iter().flatten().find(|name| !name.starts_with('_'));
        let name = udt.tag().filter(|tag| !tag.starts_with('_')).or(typedef.cloned()).or(udt.tag());
        let name = name.unwrap_or(if udt.is_union { "union" } else { "struct" }.into());
        let location = catalog.places.get(&udt.index).cloned();
        let shape = Shape::Record { names: udt.tag().into_iter().collect(), is_union: udt.is_union, fields, location };
        Ok(Some(Layout { name, size: udt.size, shape }))
    }
}
