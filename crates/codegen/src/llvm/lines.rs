//! Debug information: the source line of each instruction, and the calls that it was inlined through.

use std::cell::RefCell;

use clsan_ir::{Function, SourceLocId};
use rustc_hash::FxHashMap;

use super::Debugging;

/// The module's other metadata has lower numbers.
const FIRST_NODE: usize = 10;

pub struct Lines<'a> {
    pub debugging: &'a Debugging<'a>,
    nodes: RefCell<Vec<String>>,
    /// By a function's node and a source location.
    locations: RefCell<FxHashMap<(usize, SourceLocId), usize>>,
}

fn quoted(text: &str) -> String {
    text.bytes().map(|byte| format!("\\{byte:02X}")).collect()
}

impl<'a> Lines<'a> {
    pub fn new(debugging: &'a Debugging) -> Self {
        Self { debugging, nodes: RefCell::default(), locations: RefCell::default() }
    }

    fn add(&self, node: String) -> usize {
        self.nodes.borrow_mut().push(node);
        FIRST_NODE + self.nodes.borrow().len() - 1
    }

    fn file(&self, loc: SourceLocId) -> usize {
        let path = (self.debugging.path_of)(self.debugging.locs.file(loc));
        self.add(format!("!DIFile(filename: \"{}\", directory: \"\")", quoted(&path)))
    }

    fn subprogram(&self, loc: SourceLocId) -> usize {
        let name = quoted(self.debugging.locs.get(loc).function.as_deref().unwrap_or("kernel"));
        let file = self.file(loc);
        self.add(format!(
            "distinct !DISubprogram(name: \"{name}\", file: !{file}, type: !6, spFlags: DISPFlagDefinition, unit: !4)"
        ))
    }

    /// The node of a whole function.
    pub fn function(&self, function: &Function) -> usize {
        let locs = self.debugging.locs;
        let known = function.insts().map(|inst| inst.loc).find(|&loc| locs.get(loc).line != 0).unwrap_or_default();
        self.subprogram(locs.callers(known).last().unwrap_or(known))
    }

    pub fn location(&self, function: usize, id: SourceLocId) -> usize {
        if let Some(&known) = self.locations.borrow().get(&(function, id)) {
            return known;
        }
        let loc = self.debugging.locs.get(id);
        let (scope, inlined) = match loc.caller {
            Some(caller) => (self.subprogram(id), format!(", inlinedAt: !{}", self.location(function, caller))),
            None => {
                let file = self.file(id);
                let node = format!("!DILexicalBlockFile(scope: !{function}, file: !{file}, discriminator: 0)");
                (self.add(node), String::new())
            }
        };
        let location = self.add(format!("!DILocation(line: {}, scope: !{scope}{inlined})", loc.line));
        self.locations.borrow_mut().insert((function, id), location);
        location
    }

    pub fn finish(self) -> String {
        let head = "!llvm.dbg.cu = !{!4}\n!llvm.module.flags = !{!2, !3}\n\
                    !2 = !{i32 2, !\"Debug Info Version\", i32 3}\n!3 = !{i32 7, !\"Dwarf Version\", i32 4}\n\
                    !4 = distinct !DICompileUnit(language: DW_LANG_C99, file: !5, emissionKind: FullDebug)\n\
                    !5 = !DIFile(filename: \"kernel\", directory: \"\")\n!6 = !DISubroutineType(types: !0)\n";
        (FIRST_NODE..)
            .zip(self.nodes.into_inner())
            .fold(head.into(), |text, (number, node)| text + &format!("!{number} = {node}\n"))
    }
}
