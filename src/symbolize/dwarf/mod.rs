//! A module's DWARF, and a handle that makes its entries easy to follow.

mod kernels;
mod records;
mod split;
mod types;
mod variables;

use std::borrow::Cow;
use std::cell::OnceCell;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use addr2line::gimli::{self, AttributeValue, DwAt, DwTag, UnitOffset, UnitType};
use addr2line::{LookupContinuation, LookupResult};
use clsan_diagnostic::Location;
use object::{Object, ObjectSection};
use split::{SplitFiles, SplitUnits};
pub use variables::StaticVariable;

use super::file::MappedObject;
use super::records::MAX_DEPTH;

type Reader = gimli::EndianSlice<'static, gimli::NativeEndian>;
type Unit<'a> = gimli::UnitRef<'a, Reader>;

pub struct Dwarf {
    architecture: object::Architecture,
    sections: Arc<gimli::Dwarf<Reader>>,
    lines: addr2line::Context<Reader>,
    units: OnceCell<Vec<MainUnit>>,
    split_files: SplitFiles,
}

/// A unit of the module itself, and its split units if it is a skeleton.
struct MainUnit {
    unit: gimli::Unit<Reader>,
    split: OnceCell<Option<SplitUnits>>,
}

/// A missing or damaged section is empty. In a `.dwo` file each type unit has a section of its own, all of one name.
fn section_bytes<'a>(file: &object::File<'a>, name: Option<&str>) -> Cow<'a, [u8]> {
    let first = name.and_then(|name| file.section_by_name(name));
    let parts = file.sections().filter(|other| first.as_ref().is_some_and(|first| first.name() == other.name()));
    let parts: Vec<_> = parts.filter_map(|part| part.uncompressed_data().ok()).collect();
    match parts[..] {
        [Cow::Borrowed(bytes)] => bytes.into(),
        _ => parts.concat().into(),
    }
}

fn reader(bytes: Cow<'static, [u8]>) -> Reader {
    let bytes = match bytes {
        Cow::Borrowed(bytes) => bytes,
        Cow::Owned(bytes) => bytes.leak(),
    };
    Reader::new(bytes, gimli::NativeEndian::default())
}

fn section(file: &MappedObject, name: Option<&str>) -> Reader {
    reader(section_bytes(file, name))
}

fn parse_units(sections: &gimli::Dwarf<Reader>) -> Vec<gimli::Unit<Reader>> {
    let mut code = sections.units();
    let mut types = sections.type_units();
    let headers = std::iter::from_fn(|| code.next().ok()?).chain(std::iter::from_fn(|| types.next().ok()?));
    headers.filter_map(|header| sections.unit(header).ok()).collect()
}

impl Dwarf {
    /// `file` is the module at `path`, or the file with its debug information.
    pub fn borrowed_from(file: &MappedObject, path: &Path) -> Option<Self> {
        Self::load(file, |name| section(file, Some(name)), path)
    }

    /// The same for a file that will not stay mapped.
    pub fn copied_from(file: &object::File, path: &Path) -> Option<Self> {
        Self::load(file, |name| reader(section_bytes(file, Some(name)).into_owned().into()), path)
    }

    fn load(file: &object::File, section: impl Fn(&str) -> Reader, path: &Path) -> Option<Self> {
        file.section_by_name(".debug_info")?;
        let architecture = file.architecture();
        let sections = Arc::new(gimli::Dwarf::load(|id| Ok::<_, ()>(section(id.name()))).ok()?);
        let lines = addr2line::Context::from_arc_dwarf(sections.clone()).ok()?;
        Some(Self { architecture, sections, lines, units: OnceCell::new(), split_files: SplitFiles::new(path) })
    }

    /// Whether a `.dwo` file was needed and not found.
    pub fn lacks_split_file(&self) -> bool {
        self.units.get().into_iter().flatten().any(|main| matches!(main.split.get(), Some(None)))
    }

    /// The functions and lines of an address, innermost first.
    pub fn lines(&self, address: u64) -> Vec<Location> {
        let Ok(mut frames) = self.with_split_files(self.lines.find_frames(address)) else { return Vec::new() };
        let locate = |frame: addr2line::Frame<_>| {
            let location = frame.location?;
            Some(Location {
                file: location.file?.into(),
                line: location.line?,
                column: location.column.unwrap_or(0),
                function: frame.function.and_then(|name| Some(name.demangle().ok()?.into_owned())),
                ..Location::default()
            })
        };
        std::iter::from_fn(|| frames.next().ok()?).filter_map(locate).collect()
    }

    /// The main source file of each unit.
    pub fn sources(&self) -> impl Iterator<Item = String> {
        let text = |text: Option<Reader>| text.map(|text| text.to_string_lossy()).unwrap_or_default();
        self.units().map(move |unit| format!("{}/{}", text(unit.comp_dir), text(unit.name)))
    }

    fn with_split_files<L: LookupContinuation<Buf = Reader>>(&self, mut lookup: LookupResult<L>) -> L::Output {
        loop {
            lookup = match lookup {
                LookupResult::Output(output) => return output,
                LookupResult::Load { load, continuation } => {
                    continuation.resume(self.split_by_id(load.dwo_id).map(|split| split.sections.clone()))
                }
            }
        }
    }

    fn main_units(&self) -> &[MainUnit] {
        let main = |unit| MainUnit { unit, split: OnceCell::new() };
        self.units.get_or_init(|| parse_units(&self.sections).into_iter().map(main).collect())
    }

    fn split<'a>(&'a self, main: &'a MainUnit) -> Option<&'a SplitUnits> {
        main.unit.dwo_id?;
        main.split.get_or_init(|| self.split_files.load(main.unit.unit_ref(&self.sections))).as_ref()
    }

    fn split_by_id(&self, id: gimli::DwoId) -> Option<&SplitUnits> {
        self.split(self.main_units().iter().find(|main| main.unit.dwo_id == Some(id))?)
    }

    pub fn size(&self) -> usize {
        gimli::Section::reader(&self.sections.debug_info).len()
    }

    fn units(&self) -> impl Iterator<Item = Unit<'_>> {
        let split = self.main_units().iter().filter_map(|main| self.split(main));
        let split = split.chain(self.split_files.package_types(&self.sections));
        let main = self.main_units().iter().map(|main| main.unit.unit_ref(&self.sections));
        main.chain(split.flat_map(|split| split.units.iter().map(|unit| unit.unit_ref(&split.sections))))
    }

    /// Every entry that has one of these tags.
    fn each_entry<'a>(&'a self, tags: &[DwTag], mut visit: impl FnMut(Entry<'a>)) {
        for unit in self.units() {
            let Ok(mut raw) = unit.unit.entries_raw(None) else { continue };
            while !raw.is_empty() {
                let offset = raw.next_offset();
                let Ok(abbreviation) = raw.read_abbreviation() else { break };
                let Some(abbreviation) = abbreviation else { continue };
                if raw.skip_attributes(abbreviation.attributes()).is_err() {
                    break;
                }
                if tags.contains(&abbreviation.tag())
                    && let Some(entry) = self.entry(unit, offset)
                {
                    visit(entry);
                }
            }
        }
    }

    /// The root of the unit whose code holds an address.
    fn unit_holding(&self, address: u64) -> Option<Entry<'_>> {
        let mut unit = self.with_split_files(self.lines.find_dwarf_and_unit(address))?;
        // addr2line's copy of a split unit has no line table, by which declarations name their files.
        if let Some(split) = unit.dwo_id.and_then(|id| self.split_by_id(id)) {
            unit = split.units.iter().find(|own| own.dwo_id == unit.dwo_id)?.unit_ref(&split.sections);
        }
        self.entry(unit, unit.header.root_offset())
    }

    fn entry<'a>(&'a self, unit: Unit<'a>, offset: UnitOffset) -> Option<Entry<'a>> {
        Some(Entry { dwarf: self, unit, raw: unit.entry(offset).ok()? })
    }

    /// Finds an entry again from its [`Entry::id`].
    fn entry_by_id(&self, (unit, offset): EntryId) -> Option<Entry<'_>> {
        self.entry(self.units().find(|other| unit_id(other) == unit)?, offset)
    }
}

/// An entry's unit, and its offset there.
pub type EntryId = (UnitId, UnitOffset);
/// A section and an offset. Those repeat in each split file, so a split unit also has its id or its type's signature.
type UnitId = (gimli::SectionId, usize, Option<u64>);

fn unit_id(unit: &Unit) -> UnitId {
    let split_id = match unit.header.type_() {
        _ if unit.dwarf.file_type == gimli::DwarfFileType::Main => None,
        UnitType::Type { type_signature, .. } | UnitType::SplitType { type_signature, .. } => Some(type_signature.0),
        _ => unit.dwo_id.map(|id| id.0),
    };
    (unit.header.section(), unit.header.offset().0, split_id)
}

#[derive(Clone)]
struct Entry<'a> {
    dwarf: &'a Dwarf,
    unit: Unit<'a>,
    raw: gimli::DebuggingInformationEntry<Reader>,
}

impl<'a> Entry<'a> {
    fn id(&self) -> EntryId {
        (unit_id(&self.unit), self.raw.offset())
    }

    fn tag(&self) -> DwTag {
        self.raw.tag()
    }

    fn children(&self) -> Vec<Self> {
        let mut children = Vec::new();
        let Ok(mut tree) = self.unit.entries_tree(Some(self.raw.offset())) else { return children };
        let Ok(mut nodes) = tree.root().map(|root| root.children()) else { return children };
        while let Ok(Some(node)) = nodes.next() {
            children.push(Self { dwarf: self.dwarf, unit: self.unit, raw: node.entry().clone() });
        }
        children
    }

    /// The entry that has an attribute: this one, or the declaration or abstract origin that it completes.
    fn owner_of(&self, name: DwAt) -> Option<Cow<'_, Self>> {
        let mut entry = Cow::Borrowed(self);
        for _ in 0..MAX_DEPTH {
            if entry.raw.has_attr(name) {
                return Some(entry);
            }
            let links = [gimli::DW_AT_abstract_origin, gimli::DW_AT_specification];
            entry = Cow::Owned(links.into_iter().find_map(|link| entry.follow(link))?);
        }
        None
    }

    fn follow(&self, name: DwAt) -> Option<Self> {
        let (unit, offset) = match self.raw.attr_value(name)? {
            AttributeValue::UnitRef(offset) => (self.unit, offset),
            AttributeValue::DebugInfoRef(offset) => self
                .dwarf
                .units()
                .filter(|unit| std::ptr::eq(unit.dwarf, self.unit.dwarf))
                .find_map(|unit| Some((unit, offset.to_unit_offset(&unit.header)?)))?,
            AttributeValue::DebugTypesRef(wanted) => self.dwarf.units().find_map(|unit| match unit.header.type_() {
                UnitType::Type { type_signature, type_offset }
                | UnitType::SplitType { type_signature, type_offset }
                    if type_signature == wanted =>
                {
                    Some((unit, type_offset))
                }
                _ => None,
            })?,
            _ => return None,
        };
        self.dwarf.entry(unit, offset)
    }

    /// The entry's type, or `None` for `void`.
    fn target(&self) -> Option<Self> {
        let target = self.owner_of(gimli::DW_AT_type)?.follow(gimli::DW_AT_type)?;
        Some(target.follow(gimli::DW_AT_signature).unwrap_or(target))
    }

    fn number(&self, name: DwAt) -> Option<u64> {
        self.owner_of(name)?.raw.attr_value(name)?.udata_value()
    }

    fn name(&self) -> Option<String> {
        let owner = self.owner_of(gimli::DW_AT_name)?;
        owner.text(owner.raw.attr_value(gimli::DW_AT_name)?)
    }

    fn text(&self, value: AttributeValue<Reader>) -> Option<String> {
        Some(self.unit.attr_string(value).ok()?.to_string_lossy().into_owned())
    }

    fn holds(&self, address: u64) -> bool {
        let Ok(mut ranges) = self.unit.die_ranges(&self.raw) else { return false };
        std::iter::from_fn(|| ranges.next().ok()?).any(|range| (range.begin..range.end).contains(&address))
    }

    fn declared(&self) -> Option<Location> {
        let owner = self.owner_of(gimli::DW_AT_decl_file)?;
        let AttributeValue::FileIndex(index) = owner.raw.attr_value(gimli::DW_AT_decl_file)? else { return None };
        let header = owner.unit.line_program.as_ref()?.header();
        let file = header.file(index)?;
        let mut path: PathBuf = owner.unit.comp_dir.iter().map(|dir| dir.to_string_lossy().into_owned()).collect();
        if file.directory_index() != 0 {
            path.extend(file.directory(header).and_then(|directory| owner.text(directory)));
        }
        path.push(owner.text(file.path_name())?);
        Some(Location {
            file: path.to_string_lossy().into_owned(),
            line: self.number(gimli::DW_AT_decl_line)? as u32,
            column: self.number(gimli::DW_AT_decl_column).unwrap_or(0) as u32,
            ..Location::default()
        })
    }
}
