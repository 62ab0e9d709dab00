//! ELF files: their symbols, and where their debug information is kept.

use std::cell::OnceCell;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use clsan_diagnostic::{Layout, Location};
use clsan_ipc::{Base, Variable};
use clsan_os::fs::os_string;
use object::{Object, ObjectSymbol, SymbolKind};

use super::dwarf::{Dwarf, StaticVariable};
use super::file::{MappedObject, map_forever};
use super::format::{Format, RecordId};
use super::records::Record;

/// Holds debug information that was stripped from installed programs.
const DEBUG_DIRECTORY: &str = "/usr/lib/debug";

/// Correct programs ask about statics too, so debug information larger than this is not searched for their
/// declarations.
const MAX_SEARCHED_BYTES: usize = 32 << 20;

pub struct ElfModule {
    path: PathBuf,
    elf: MappedObject,
    companion: Option<MappedObject>,
    symbols: OnceCell<Symbols>,
    dwarf: OnceCell<Option<Dwarf>>,
    statics: OnceCell<BTreeMap<u64, StaticVariable>>,
}

impl ElfModule {
    pub fn open(path: &Path) -> Option<Self> {
        let elf = map_forever(path)?;
        Some(Self {
            path: path.into(),
            companion: open_companion(path, &elf),
            elf,
            symbols: OnceCell::new(),
            dwarf: OnceCell::new(),
            statics: OnceCell::new(),
        })
    }

    fn files(&self) -> impl Iterator<Item = &MappedObject> {
        [&self.elf].into_iter().chain(&self.companion)
    }

    fn symbols(&self) -> &Symbols {
        self.symbols.get_or_init(|| Symbols::read(self.files()))
    }

    fn dwarf(&self) -> Option<&Dwarf> {
        self.dwarf.get_or_init(|| self.files().find_map(|file| Dwarf::borrowed_from(file, &self.path))).as_ref()
    }
}

impl Format for ElfModule {
    fn function(&self, address: u64) -> Option<String> {
        Some(self.symbols().holding(address)?.name())
    }

    fn lines(&self, address: u64) -> Vec<Location> {
        self.dwarf().map(|dwarf| dwarf.lines(address)).unwrap_or_default()
    }

    fn static_variable(&self, address: u64) -> Option<Variable> {
        let symbol = self.symbols().holding(address).filter(|symbol| symbol.is_data)?;
        let statics = self.statics.get_or_init(|| {
            self.dwarf().filter(|dwarf| dwarf.size() <= MAX_SEARCHED_BYTES).map(Dwarf::statics).unwrap_or_default()
        });
        let known = statics.get(&symbol.start);
        let name = known.map_or_else(|| symbol.name(), |known| known.name.clone());
        let declared = known.map(|known| known.declared.clone());
        let parts = known.zip(self.dwarf()).map(|(known, dwarf)| dwarf.typed_parts(known)).unwrap_or_default();
        Some(Variable { name, base: Base::Module, offset: symbol.start as i64, size: symbol.size, declared, parts })
    }

    fn frame_variables(&self, address: u64) -> Vec<Variable> {
        self.dwarf().map(|dwarf| dwarf.frame_variables(address)).unwrap_or_default()
    }

    fn records(&self) -> Vec<Record<RecordId>> {
        self.dwarf().into_iter().flat_map(Dwarf::records).map(|record| record.map_id(RecordId::Dwarf)).collect()
    }

    fn kernel_wrappers(&self) -> Vec<(String, Location)> {
        self.dwarf().into_iter().flat_map(Dwarf::kernel_wrappers).collect()
    }

    fn layout(&self, record: RecordId) -> Option<Layout> {
        let RecordId::Dwarf(id) = record else { return None };
        self.dwarf()?.layout(id)
    }

    fn notice(&self) -> Option<String> {
        self.dwarf.get()?.as_ref().filter(|dwarf| dwarf.lacks_split_file())?;
        let name = self.path.file_name()?.display();
        Some(format!(
            "stack arrays and structs of `{name}` were not all checked: it needs .dwo files, or {name}.dwp, that were not found"
        ))
    }
}

pub fn exported_functions<'a>(elf: &object::File<'a>) -> Vec<&'a [u8]> {
    let functions = elf.dynamic_symbols().filter(|symbol| symbol.is_definition() && symbol.kind() == SymbolKind::Text);
    functions.filter_map(|symbol| symbol.name_bytes().ok()).collect()
}

/// The separate file that holds the debug information stripped from `elf`.
fn open_companion(path: &Path, elf: &MappedObject) -> Option<MappedObject> {
    let build_id = elf.build_id().ok().flatten();
    let mut candidates: Vec<PathBuf> = Vec::new();
    if let Some([first, rest @ ..]) = build_id {
        let rest: String = rest.iter().map(|byte| format!("{byte:02x}")).collect();
        candidates.push(format!("{DEBUG_DIRECTORY}/.build-id/{first:02x}/{rest}.debug").into());
    }
    if let (Ok(Some((name, _))), Some(directory)) = (elf.gnu_debuglink(), path.parent()) {
        let installed = Path::new(DEBUG_DIRECTORY).join(directory.strip_prefix("/").unwrap_or(directory));
        candidates.extend([directory, &directory.join(".debug"), &installed].map(|f| f.join(os_string(name))));
    }
    candidates.iter().filter_map(|path| map_forever(path)).find(|other| other.build_id().ok().flatten() == build_id)
}

#[derive(Clone, Copy)]
struct Symbol {
    start: u64,
    size: u64,
    is_data: bool,
    mangled: &'static str,
}

impl Symbol {
    fn name(&self) -> String {
        // Compilers add `.0` to local statics and `.constprop.0` to clones; linkers add `@VERSION`.
        let name = self.mangled.split(['.', '@']).next().filter(|name| !name.is_empty()).unwrap_or(self.mangled);
        addr2line::demangle_auto(name.into(), None).into_owned()
    }
}

/// Functions and variables, by address and then by size.
struct Symbols(Vec<Symbol>);

impl Symbols {
    fn read<'a>(files: impl Iterator<Item = &'a MappedObject>) -> Self {
        let all = files.flat_map(|elf| elf.symbols().chain(elf.dynamic_symbols()));
        let mut symbols: Vec<_> = all
            .filter(|s| s.is_definition() && s.size() > 0 && matches!(s.kind(), SymbolKind::Text | SymbolKind::Data))
            .filter_map(|s| {
                let is_data = s.kind() == SymbolKind::Data;
                Some(Symbol { start: s.address(), size: s.size(), is_data, mangled: s.name().ok()? })
            })
            .collect();
        // Of aliases such as `abort` and `__GI_abort`, the plainest comes last and is the one found.
        symbols.sort_by_key(|symbol| (symbol.start, symbol.size, std::cmp::Reverse(symbol.mangled.len())));
        Self(symbols)
    }

    fn holding(&self, address: u64) -> Option<Symbol> {
        let before = &self.0[..self.0.partition_point(|symbol| symbol.start <= address)];
        before.last().filter(|symbol| address - symbol.start < symbol.size).copied()
    }
}
