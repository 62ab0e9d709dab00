//! An index of one LLVM module's text.

use std::cell::RefCell;

use clsan_ir::Space;
use rustc_hash::FxHashMap;

use super::operand::skip_attributes;
use super::types::address_space;
use super::{Cursor, Node, Ty, Typed};
use crate::error::Result;

#[derive(Default)]
pub struct LlvmModule<'a> {
    pub(super) types: FxHashMap<&'a str, &'a str>,
    pub(super) parsed_types: RefCell<FxHashMap<&'a str, Ty>>,
    pub(super) metadata: FxHashMap<u32, &'a str>,
    attributes: FxHashMap<u32, &'a str>,
    /// Names, with the text after the `=`.
    pub globals: Vec<(&'a str, &'a str)>,
    pub functions: Vec<Definition<'a>>,
    function_positions: FxHashMap<&'a str, usize>,
}

/// A function with a body.
pub struct Definition<'a> {
    pub name: &'a str,
    pub header: &'a str,
    /// One label or instruction each.
    pub body: Vec<&'a str>,
}

pub struct Signature<'a> {
    pub result: Ty,
    /// The name, the type and the `byval` type of each.
    pub params: Vec<(&'a str, Ty, Option<Ty>)>,
}

pub struct Global<'a> {
    pub space: Space,
    pub ty: Ty,
    /// `None` when the variable is only declared.
    pub initial: Option<Typed<'a>>,
    pub align: u64,
    pub debug: Option<u32>,
}

impl Definition<'_> {
    pub fn is_kernel(&self) -> bool {
        self.header.split('@').next().is_some_and(|start| start.contains(" spir_kernel "))
    }

    /// The metadata attached under a name such as `dbg`.
    pub fn attachment(&self, name: &str) -> Option<u32> {
        Cursor::new(self.header).trailing(&format!(" !{name} !"))
    }
}

impl<'a> LlvmModule<'a> {
    pub fn new(text: &'a str) -> Result<Self> {
        let mut input = Self::default();
        let mut lines = text.lines();
        while let Some(line) = lines.next() {
            let mut cursor = Cursor::new(line);
            if cursor.at("%") {
                let name = cursor.name("%")?;
                cursor.expect("= type")?;
                input.types.insert(name, cursor.rest());
            } else if cursor.at("@") {
                let name = cursor.name("@")?;
                cursor.expect("=")?;
                input.globals.push((name, cursor.rest()));
            } else if cursor.eat("!") || cursor.eat("attributes #") {
                let table = if line.starts_with('!') { &mut input.metadata } else { &mut input.attributes };
                if let (Ok(id), true) = (cursor.number(), cursor.eat("=")) {
                    table.insert(id, cursor.rest());
                }
            } else if let Some(header) = line.strip_prefix("define") {
                let name = Cursor::new(&header[header.find('@').unwrap_or(0)..]).name("@")?;
                let body = lines.by_ref().take_while(|&line| line != "}").filter(|line| !line.is_empty()).collect();
                input.function_positions.insert(name, input.functions.len());
                input.functions.push(Definition { name, header, body });
            }
        }
        Ok(input)
    }

    /// The name of each alias, with its aliasee and the text of its definition.
    pub fn aliases(&self) -> impl Iterator<Item = (&'a str, (&'a str, &'a str))> {
        self.globals.iter().filter_map(|&(name, text)| {
            let mut words = text.split(' ').take_while(|word| !matches!(*word, "global" | "constant"));
            let target = words.any(|word| word == "alias").then(|| text.rfind('@'))??;
            Some((name, (Cursor::new(&text[target..]).name("@").ok()?, text)))
        })
    }

    pub fn function(&self, name: &str) -> Option<&Definition<'a>> {
        self.function_positions.get(name).map(|&position| &self.functions[position])
    }

    pub fn node(&self, id: u32) -> Node<'a> {
        Node::parse(self.metadata.get(&id).copied().unwrap_or_default())
    }

    pub fn has_attribute(&self, function: &Definition, attribute: &str) -> bool {
        let group = Cursor::new(function.header).trailing(" #");
        group.and_then(|group| self.attributes.get(&group)).is_some_and(|group| group.contains(attribute))
    }

    pub fn signature(&self, function: &Definition<'a>) -> Result<Signature<'a>> {
        let mut cursor = Cursor::new(function.header);
        let result = self.ty(&mut cursor)?;
        cursor.name("@")?;
        cursor.expect("(")?;
        let params = cursor.list(")", |cursor| {
            if cursor.at("...") {
                return Err(unsupported!("a function with a variable number of arguments"));
            }
            let ty = self.ty(cursor)?;
            let by_value = skip_attributes(self, cursor)?;
            Ok((cursor.name("%")?, ty, by_value))
        })?;
        Ok(Signature { result, params })
    }

    pub fn global(&self, text: &'a str) -> Result<Global<'a>> {
        let mut cursor = Cursor::new(text);
        let mut space = Space::Private;
        let mut declared = false;
        while !cursor.eat_word("global") && !cursor.eat_word("constant") {
            match cursor.peek() {
                "" => return Err(cursor.unexpected()),
                "addrspace" => space = address_space(&mut cursor)?,
                _ => declared |= cursor.word().starts_with("extern"),
            }
        }
        let ty = self.ty(&mut cursor)?;
        let initial = if declared { None } else { Some(self.operand(&mut cursor, ty.clone())?) };
        let align = cursor.trailing(", align ").unwrap_or_else(|| ty.align());
        Ok(Global { space, ty, initial, align, debug: cursor.trailing("!dbg !") })
    }
}
