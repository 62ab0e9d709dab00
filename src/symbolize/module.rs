//! An executable or library, parsed as far as the questions about it need.

use std::cell::OnceCell;
use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::time::SystemTime;

use clsan_diagnostic::{Layout, Location};
use clsan_ipc::{Base, Variable};

use super::dwarf::Dwarf;
use super::elf::{self, Elf, Symbols};
use super::records::{self, Record};
use super::{types, variables};

/// Correct programs ask about statics too, so debug information larger than this is not searched for their
/// declarations.
const MAX_SEARCHED_BYTES: usize = 32 << 20;

/// The modules opened so far. A script may rebuild one between two runs of it, so its date is part of the key.
#[derive(Default)]
pub struct Modules(HashMap<(PathBuf, SystemTime), Option<Rc<Module>>>);

impl Modules {
    pub fn open(&mut self, path: &str) -> Option<Rc<Module>> {
        let modified = std::fs::metadata(path).ok()?.modified().ok()?;
        self.0.entry((path.into(), modified)).or_insert_with(|| Module::open(path.as_ref()).map(Rc::new)).clone()
    }

    /// Sentences for the summary, about debug information that was needed and not found.
    pub fn notices(&self) -> Vec<String> {
        let lacks_split_file =
            |module: &&Rc<Module>| module.dwarf.get().and_then(Option::as_ref).is_some_and(Dwarf::lacks_split_file);
        let names = self.0.values().flatten().filter(lacks_split_file).filter_map(|module| module.path.file_name());
        let notice = |name: &std::ffi::OsStr| {
            let name = name.display();
            format!(
                "stack arrays and structs of `{name}` were not all checked: it needs .dwo files, or {name}.dwp, that were not found"
            )
        };
        names.map(notice).collect::<BTreeSet<_>>().into_iter().collect()
    }
}

pub struct Module {
    path: PathBuf,
    elf: Elf,
    companion: Option<Elf>,
    symbols: OnceCell<Symbols>,
    dwarf: OnceCell<Option<Dwarf>>,
    records: OnceCell<Vec<Record>>,
    statics: OnceCell<HashMap<u64, (String, Location)>>,
}

impl Module {
    fn open(path: &Path) -> Option<Self> {
        let elf = elf::open(path)?;
        let companion = elf::open_companion(path, &elf);
        Some(Self {
            path: path.into(),
            elf,
            companion,
            symbols: OnceCell::new(),
            dwarf: OnceCell::new(),
            records: OnceCell::new(),
            statics: OnceCell::new(),
        })
    }

    fn symbols(&self) -> &Symbols {
        self.symbols.get_or_init(|| Symbols::read([&self.elf].into_iter().chain(&self.companion)))
    }

    fn dwarf(&self) -> Option<&Dwarf> {
        self.dwarf
            .get_or_init(|| {
                Dwarf::load(&self.elf, &self.path).or_else(|| Dwarf::load(self.companion.as_ref()?, &self.path))
            })
            .as_ref()
    }

    /// The function that holds an address, from the symbol table alone.
    pub fn function(&self, address: u64) -> Option<String> {
        Some(self.symbols().holding(address)?.name())
    }

    /// The source lines of an address: the innermost inlined function first, then its callers.
    pub fn lines(&self, address: u64) -> Vec<Location> {
        let frames = self.dwarf().and_then(|dwarf| dwarf.frames(address));
        let Some(mut frames) = frames else { return Vec::new() };
        let locate = |frame: addr2line::Frame<_>| {
            let location = frame.location?;
            let function = frame.function.and_then(|name| Some(name.demangle().ok()?.into_owned()));
            Some(Location {
                file: location.file?.into(),
                line: location.line?,
                column: location.column.unwrap_or(0),
                function: function.or_else(|| self.function(address)),
                source: None,
            })
        };
        std::iter::from_fn(|| frames.next().ok()?).filter_map(locate).collect()
    }

    pub fn static_variable(&self, address: u64) -> Option<Variable> {
        let symbol = self.symbols().holding(address).filter(|symbol| symbol.is_data)?;
        let statics = self.statics.get_or_init(|| {
            self.dwarf().filter(|dwarf| dwarf.size() <= MAX_SEARCHED_BYTES).map(variables::statics).unwrap_or_default()
        });
        let (name, declared) = statics.get(&symbol.start).cloned().unzip();
        let name = name.unwrap_or_else(|| symbol.name());
        Some(Variable { name, base: Base::Module, offset: symbol.start as i64, size: symbol.size, declared })
    }

    /// The variables in the frame of the function that is running at an address.
    pub fn frame_variables(&self, address: u64) -> Vec<Variable> {
        self.dwarf().map(|dwarf| variables::in_frame(dwarf, address)).unwrap_or_default()
    }

    /// Every struct, class and union that the module defines.
    pub fn records(&self) -> &[Record] {
        self.records.get_or_init(|| self.dwarf().map(records::index).unwrap_or_default())
    }

    /// The layout of one of [`Self::records`].
    pub fn layout(&self, record: &Record) -> Option<Layout> {
        let layout = types::layout(&self.dwarf()?.entry_by_id(record.id)?);
        // Later names may be a library's, such as `value_type`. A tag like `_Ray` exists only for its typedef.
        let name = record.names.iter().find(|name| !name.starts_with('_')).or(record.names.first());
        Some(Layout { name: name.cloned().unwrap_or(layout.name), ..layout })
    }
}
