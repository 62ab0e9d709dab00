//! Windows' executables and DLLs. Their debug information is in a PDB or, from MinGW, in DWARF sections. One module
//! can have both, since MinGW's start-up code brings its own DWARF.

mod image;

use std::cell::{Cell, OnceCell};
use std::collections::BTreeMap;
use std::ffi::CStr;

use clsan_diagnostic::{Layout, Location};
use clsan_ipc::{Base, Variable};
use clsan_os::library::is_users_source;
use image::Functions;
use object::read::pe::PeFile64;
use object::{Object, ObjectSection};

use super::dwarf::{Dwarf, StaticVariable};
use super::file::FileVersion;
use super::format::{Format, RecordId};
use super::frame_filter;
use super::pdb::{self, Pdb, PdbError};
use super::records::Record;

pub struct PeModule {
    file: FileVersion,
    is_dll: bool,
    /// The address that the module was linked for, from which its DWARF counts.
    image_base: u64,
    pdb_reference: Option<pdb::Reference>,
    /// Whether an answer depended on the PDB.
    needed_pdb: Cell<bool>,
    functions: OnceCell<Functions>,
    pdb: OnceCell<Result<Pdb, PdbError>>,
    dwarf: OnceCell<Option<Dwarf>>,
    dwarf_statics: OnceCell<BTreeMap<u64, StaticVariable>>,
}

impl PeModule {
    pub fn open(file: &FileVersion) -> Option<Self> {
        let bytes = file.map()?;
        let image = PeFile64::parse(&*bytes).ok()?;
        Some(Self {
            file: file.clone(),
            is_dll: image.kind() == object::ObjectKind::Dynamic,
            image_base: image.relative_address_base(),
            pdb_reference: pdb::Reference::of(&image),
            needed_pdb: Cell::new(false),
            functions: OnceCell::new(),
            pdb: OnceCell::new(),
            dwarf: OnceCell::new(),
            dwarf_statics: OnceCell::new(),
        })
    }

    fn functions(&self) -> &Functions {
        let read = || Some(Functions::read(&PeFile64::parse(&*self.file.map()?).ok()?));
        self.functions.get_or_init(|| read().unwrap_or_default())
    }

    fn pdb(&self) -> Option<&Pdb> {
        let reference = self.pdb_reference.as_ref()?;
        self.pdb.get_or_init(|| Pdb::find(reference, &self.file.path)).as_ref().ok()
    }

    /// The PDB, for a question whose lack of an answer the user should hear of.
    fn needed_pdb(&self) -> Option<&Pdb> {
        self.needed_pdb.set(true);
        self.pdb()
    }

    fn dwarf(&self) -> Option<&Dwarf> {
        let load = || {
            let bytes = self.file.map()?;
            let image = object::File::parse(&*bytes).ok()?;
            Dwarf::copied_from(&image, &self.file.path).or_else(|| self.companions_dwarf(&image))
        };
        self.dwarf.get_or_init(load).as_ref()
    }

    /// The DWARF that `objcopy` moved to a file beside the module.
    fn companions_dwarf(&self, image: &object::File) -> Option<Dwarf> {
        let link = image.section_by_name(".gnu_debuglink")?.data().ok()?;
        let name = CStr::from_bytes_until_nul(link).ok()?.to_str().ok()?;
        let bytes = FileVersion::current(&self.file.path.with_file_name(clsan_os::path::file_name(name)))?.map()?;
        // The link ends in the checksum of the file that it was made for.
        let is_current = link.ends_with(&crc32fast::hash(&bytes).to_le_bytes());
        Dwarf::copied_from(&object::File::parse(&*bytes).ok().filter(|_| is_current)?, &self.file.path)
    }

    fn linked_address(&self, address: u64) -> u64 {
        self.image_base.wrapping_add(address)
    }

    fn static_variable_in_dwarf(&self, address: u64) -> Option<Variable> {
        let dwarf = self.dwarf()?;
        let statics = self.dwarf_statics.get_or_init(|| dwarf.statics());
        let (start, variable) = statics.range(..=self.linked_address(address)).next_back()?;
        // The linker leaves the address 0 in a variable that it dropped.
        let offset = start.checked_sub(self.image_base)?;
        let size = dwarf.size_of(variable).filter(|size| address - offset < *size)?;
        let declared = Some(variable.declared.clone());
        let parts = dwarf.typed_parts(variable);
        Some(Variable { name: variable.name.clone(), base: Base::Module, offset: offset as i64, size, declared, parts })
    }
}

impl Format for PeModule {
    fn function(&self, address: u64) -> Option<String> {
        self.pdb().and_then(|pdb| pdb.function(address)).or_else(|| {
            let start = self.functions().start(address)?;
            let mangled = self.functions().mangled_name(start).or_else(|| self.pdb()?.public_name(start))?;
            Some(image::demangle(mangled))
        })
    }

    fn lines(&self, address: u64) -> Vec<Location> {
        let in_pdb = self.needed_pdb().map(|pdb| pdb.lines(address)).filter(|lines| !lines.is_empty());
        in_pdb.or_else(|| Some(self.dwarf()?.lines(self.linked_address(address)))).unwrap_or_default()
    }

    fn static_variable(&self, address: u64) -> Option<Variable> {
        let in_pdb = self.needed_pdb().and_then(|pdb| pdb.static_variable(address));
        in_pdb.or_else(|| self.static_variable_in_dwarf(address))
    }

    fn frame_variables(&self, address: u64) -> Vec<Variable> {
        let in_pdb = self.needed_pdb().map(|pdb| pdb.frame_variables(address)).filter(|found| !found.is_empty());
        in_pdb.or_else(|| Some(self.dwarf()?.frame_variables(self.linked_address(address)))).unwrap_or_default()
    }

    fn records(&self) -> Vec<Record<RecordId>> {
        // Every loaded DLL is asked for its structs, and others' DLLs seldom come with their PDBs.
        let pdb = if self.is_dll && self.pdb().is_none() { None } else { self.needed_pdb() };
        let in_pdb = pdb.into_iter().flat_map(Pdb::records).map(|record| record.map_id(RecordId::Pdb));
        let in_dwarf = self.dwarf().into_iter().flat_map(Dwarf::records).map(|record| record.map_id(RecordId::Dwarf));
        let records: Vec<_> = in_pdb.chain(in_dwarf).collect();
        // The start-up code describes its structs even in a program that was compiled without debug information.
        if records.iter().any(|record| is_users_source(&record.declared.file)) { records } else { Vec::new() }
    }

    fn layout(&self, record: RecordId) -> Option<Layout> {
        match record {
            RecordId::Dwarf(id) => self.dwarf()?.layout(id),
            RecordId::Pdb(index) => self.pdb()?.layout(index),
        }
    }

    fn notice(&self) -> Option<String> {
        let path = self.file.path.to_string_lossy();
        if !self.needed_pdb.get() || frame_filter::is_runtime(&path) || frame_filter::is_installed(&path) {
            return None;
        }
        let error = self.pdb.get()?.as_ref().map_or_else(|error| Some(error.clone()), Pdb::shortcoming)?;
        if self.dwarf().is_some_and(|dwarf| dwarf.sources().any(|source| is_users_source(&source))) {
            return None;
        }
        let all =
            if matches!(self.pdb.get(), Some(Ok(_))) && matches!(error, PdbError::Damaged(_)) { " all" } else { "" };
        let name = self.file.path.file_name()?.display();
        Some(format!("stack arrays, static arrays and structs of `{name}` were not{all} checked: {error}"))
    }
}

/// The names that a DLL exports. PE does not say which of them are functions.
pub fn exported_functions<'a>(image: &PeFile64<'a>) -> Vec<&'a [u8]> {
    image::exports(image).into_iter().map(|(name, _)| name).collect()
}
