//! Text to IR. Values may have any names; blocks are `b1`, `b2` and so on, in order.

use rustc_hash::FxHashMap;

use super::labels::{Labels, NO_STRUCT, name_in};
use super::lexer::{Line, Result, SyntaxError, with_attributes};
use super::op::{parse_op, parse_parameter};
use crate::{
    BlockId, Constant, Container, Edge, EntityRef, EntryPoint, Function, FunctionId, Inst, KernelInfo, Module,
    Parameter, Relocation, SourceLoc, SourceLocId, Space, SubObject, SubObjectKind, Terminator, Type, Value, Values,
    Variable, VariableId,
};

const PARENTHESES: [char; 2] = ['(', ')'];
const BRACKETS: [char; 2] = ['[', ']'];

#[derive(Debug, thiserror::Error)]
#[error("line {line}: {problem}")]
pub struct ParseError {
    line: usize,
    problem: String,
}

/// Checks the syntax and the names. [`crate::verify`] checks the rest.
pub fn parse(text: &str) -> Result<Module, ParseError> {
    let mut lines = Vec::new();
    for (index, text) in text.lines().enumerate() {
        lines.push((index + 1, Line::lex(text).map_err(|error| at(index + 1, &error))?));
    }
    lines.retain(|(_, line)| !line.is_empty());
    let mut parser = Parser { module: Module::default(), labels: Labels::default() };
    // Anything may be used above its declaration.
    each(&mut lines.clone(), |line| parser.declare(line))?;
    let mut rest = &mut lines[..];
    while let Some((number, line)) = rest.first_mut() {
        let count = if line.eat_word("function") {
            let unclosed = at(*number, "this function has no closing `}`");
            let end = rest.iter().position(|(_, line)| line.ends_with('}')).ok_or(unclosed)?;
            parser.function(&mut rest[..=end])?;
            end + 1
        } else {
            parser.item(line).and_then(|()| line.finish()).map_err(|error| at(*number, &error))?;
            1
        };
        rest = &mut rest[count..];
    }
    Ok(parser.module)
}

fn at(line: usize, error: &(impl ToString + ?Sized)) -> ParseError {
    ParseError { line, problem: error.to_string() }
}

fn each(lines: &mut [(usize, Line)], mut step: impl FnMut(&mut Line) -> Result<()>) -> Result<(), ParseError> {
    lines.iter_mut().try_for_each(|(number, line)| step(line).map_err(|error| at(*number, &error)))
}

/// A word and its attributes, if `read` can make `what` of them.
fn attributed<T>(line: &mut Line, what: &str, read: impl FnOnce(&str, &[&str]) -> Option<T>) -> Result<T> {
    let word = line.word()?;
    let attributes = line.attributes()?;
    read(&word, &attributes.iter().map(String::as_str).collect::<Vec<_>>())
        .ok_or_else(|| SyntaxError(format!("`{}` is not {what}", with_attributes(&word, &attributes))))
}

struct Parser {
    module: Module,
    labels: Labels,
}

impl Parser {
    fn declare(&mut self, line: &mut Line) -> Result<()> {
        let Labels { functions, variables, sub_objects } = &mut self.labels;
        let tables = [("function", functions), ("variable", variables), ("sub_object", sub_objects)];
        // `sub_object` also starts an instruction, where a bracket follows it.
        if let Some((_, labels)) = tables.into_iter().find(|(keyword, _)| line.eat_word(keyword))
            && let Ok(label) = line.word()
        {
            if labels.contains(&label) {
                return Err(SyntaxError(format!("`{label}` is declared twice")));
            }
            labels.push(label);
        }
        Ok(())
    }

    fn variable_id(&self, label: &str) -> Option<VariableId> {
        self.labels.variables.iter().position(|known| known == label).map(VariableId::new)
    }

    fn function_id(&self, label: &str) -> Result<FunctionId> {
        let index = self.labels.functions.iter().position(|known| known == label);
        index.map(FunctionId::new).ok_or_else(|| SyntaxError(format!("there is no function `{label}`")))
    }

    fn loc(&mut self, line: &mut Line) -> Result<SourceLocId> {
        let line = if line.eat('@') { line.number()? } else { 0 };
        Ok(self.module.locs.add(SourceLoc { line, ..SourceLoc::default() }))
    }

    fn item(&mut self, line: &mut Line) -> Result<()> {
        match &*line.word()? {
            "variable" => self.variable(line).map(|variable| self.module.variables.push(variable)),
            "sub_object" => self.sub_object(line).map(|sub_object| _ = self.module.add_sub_object(sub_object)),
            "kernel" => self.kernel(line).map(|entry| self.module.kernels.push(entry)),
            "constructor" => self.function_id(&line.word()?).map(|function| self.module.constructors.push(function)),
            other => Err(SyntaxError(format!("`{other}` does not start a declaration"))),
        }
    }

    fn variable(&mut self, line: &mut Line) -> Result<Variable> {
        let name =
            line.read("a name that starts with `$`", |label| Some(name_in(label.strip_prefix('$')?).to_owned()))?;
        let space = line.read("an address space", Space::from_name)?;
        let mut variable = Variable::new(name, space, line.field("size")?, line.field("align")?);
        if line.eat_word("bytes") {
            variable.initial = line.read("pairs of hexadecimal digits", |digits| {
                (0..digits.len()).step_by(2).map(|at| u8::from_str_radix(digits.get(at..at + 2)?, 16).ok()).collect()
            })?;
        }
        while line.at_word() {
            variable.relocations.push(attributed(line, "a pointer to a variable", |word, attributes| {
                let ("pointer", [offset, target, addend]) = (word, attributes) else { return None };
                let target = self.variable_id(target)?;
                Some(Relocation { offset: offset.parse().ok()?, target, addend: addend.parse().ok()? })
            })?);
        }
        variable.loc = self.loc(line)?;
        Ok(variable)
    }

    fn sub_object(&mut self, line: &mut Line) -> Result<SubObject> {
        let name = name_in(&line.word()?).into();
        line.read("`in`", |word| (word == "in").then_some(()))?;
        let record = line.word()?;
        let size = line.field("size")?;
        let element_size = line.field("element")?;
        let kind = if record == NO_STRUCT { SubObjectKind::Row } else { SubObjectKind::Field(record) };
        let mut container = None;
        if line.eat_word("at") {
            container = Some(Container { offset: line.number()?, size: line.field("of")? });
        }
        Ok(SubObject { kind, name, size, element_size, container, loc: self.loc(line)? })
    }

    fn kernel(&mut self, line: &mut Line) -> Result<EntryPoint> {
        let name = line.word()?;
        let parameters = line.enclosed(PARENTHESES, |line| {
            let name = line.word()?;
            line.expect(':')?;
            let kind = attributed(line, "a kind of parameter", parse_parameter)?;
            Ok(Parameter::new(name, kind))
        })?;
        let function = self.function_id(&if line.eat_word("runs") { line.word()? } else { name.clone() })?;
        let mut required_group_size = None;
        if line.eat_word("group") {
            let sizes = line.enclosed(BRACKETS, Line::number)?;
            required_group_size = Some(sizes.try_into().map_err(|_| SyntaxError("a group has three sizes".into()))?);
        }
        let uniform_groups = line.eat_word("uniform");
        let symbol = name.clone();
        let info = KernelInfo { name, symbol, parameters, required_group_size, uniform_groups, ..Default::default() };
        Ok(EntryPoint { function, info })
    }

    /// From just after `function` to the closing brace.
    fn function(&mut self, lines: &mut [(usize, Line)]) -> Result<(), ParseError> {
        let function = Function::new("", &[], Vec::new());
        let mut body = Body { parser: self, function, values: FxHashMap::default(), results: Vec::new() };
        let (head, lines) = lines.split_at_mut(1);
        each(head, |line| body.header(line))?;
        // Blocks come in any order, so all definitions are read before any use.
        each(lines, |line| body.define(line))?;
        body.results.reverse();
        let mut block = BlockId::ENTRY;
        let mut ended = false;
        each(lines, |line| {
            match (line.eat(':') || line.eat('}'), ended) {
                (true, true) => {
                    block.0 += 1;
                    ended = false;
                }
                (true, false) => return Err(SyntaxError("the block above has no terminator".into())),
                (false, true) => return Err(SyntaxError("expected a block's label after a terminator".into())),
                (false, false) => ended = body.step(line, block)?,
            }
            line.finish()
        })?;
        let function = body.function;
        self.module.functions.push(function);
        Ok(())
    }
}

struct Body<'a> {
    parser: &'a mut Parser,
    function: Function,
    values: FxHashMap<String, Value>,
    /// The results of each instruction or terminator that is still to be read.
    results: Vec<Values>,
}

impl Body<'_> {
    fn header(&mut self, line: &mut Line) -> Result<()> {
        self.function.name = name_in(&line.word()?).into();
        self.function.blocks[0].params = line.enclosed(PARENTHESES, |line| self.definition(line))?;
        if line.eat_word("->") {
            self.function.results = line.list(Line::ty)?;
        }
        line.expect('{').and_then(|()| line.finish())
    }

    fn definition(&mut self, line: &mut Line) -> Result<Value> {
        let name = line.word()?;
        line.expect(':')?;
        let value = self.function.add_value(line.ty()?);
        let is_new = self.values.insert(name.clone(), value).is_none();
        if is_new { Ok(value) } else { Err(SyntaxError(format!("`{name}` is defined twice"))) }
    }

    /// Takes the definitions off a line. Of a label, it leaves only the colon.
    fn define(&mut self, line: &mut Line) -> Result<()> {
        if line.ends_with(':') {
            let block = self.function.add_block();
            let label = format!("b{}", block.0);
            line.read(&format!("`{label}`"), |word| (word == label).then_some(()))?;
            self.function.block_mut(block).params = line.enclosed(PARENTHESES, |line| self.definition(line))?;
        } else if line.contains('=') {
            let results = line.list(|line| self.definition(line))?;
            self.results.push(results.into());
            line.expect('=')?;
            if !line.at_word() {
                return Err(SyntaxError("expected an operation after `=`".into()));
            }
        } else {
            self.results.push(Values::new());
        }
        Ok(())
    }

    /// Reads an instruction or a terminator, and says whether it was the latter.
    fn step(&mut self, line: &mut Line, block: BlockId) -> Result<bool> {
        let results = self.results.pop().unwrap_or_default();
        if results.is_empty()
            && let Some(end) = self.terminator(line)?
        {
            let loc = self.parser.loc(line)?;
            let block = self.function.block_mut(block);
            block.end = end;
            block.end_loc = loc;
            return Ok(true);
        }
        let op = attributed(line, "an operation", |word, attributes| parse_op(word, attributes, &self.parser.labels))?;
        let inst = Inst { op, args: line.list(|line| self.value(line))?.into(), results, loc: self.parser.loc(line)? };
        self.function.block_mut(block).insts.push(inst);
        Ok(false)
    }

    fn terminator(&mut self, line: &mut Line) -> Result<Option<Terminator>> {
        Ok(Some(if line.eat_word("jump") {
            Terminator::Jump(self.edge(line)?)
        } else if line.eat_word("branch") {
            let (condition, edges) = self.choice(line)?;
            Terminator::Branch(condition, edges.try_into().map_err(|_| SyntaxError("a branch has two edges".into()))?)
        } else if line.eat_word("switch") {
            let cases = line.enclosed(BRACKETS, Line::number)?;
            let (value, edges) = self.choice(line)?;
            Terminator::Switch(value, cases, edges)
        } else if line.eat_word("return") {
            Terminator::Return(line.list(|line| self.value(line))?.into())
        } else {
            return Ok(None);
        }))
    }

    fn choice(&mut self, line: &mut Line) -> Result<(Value, Vec<Edge>)> {
        let value = self.value(line)?;
        line.expect(',')?;
        Ok((value, line.list(|line| self.edge(line))?))
    }

    fn edge(&mut self, line: &mut Line) -> Result<Edge> {
        let exists = |&index: &usize| index < self.function.blocks.len();
        let target = line.read("a block", |word| word.strip_prefix('b')?.parse().ok().filter(exists))?;
        Ok(Edge { target: BlockId::new(target), args: line.enclosed(PARENTHESES, |line| self.value(line))?.into() })
    }

    fn value(&mut self, line: &mut Line) -> Result<Value> {
        let word = line.word()?;
        let attributes = line.attributes()?;
        let unknown = |what| SyntaxError(format!("`{}` is not {what}", with_attributes(&word, &attributes)));
        if !line.eat(':') {
            return self.values.get(&word).copied().filter(|_| attributes.is_empty()).ok_or_else(|| unknown("defined"));
        }
        let ty = line.ty()?;
        let constant = self.constant(&word, &attributes, ty).ok_or_else(|| unknown("a constant of this type"))?;
        Ok(self.function.add_constant(ty, constant))
    }

    fn constant(&self, word: &str, attributes: &[String], ty: Type) -> Option<Constant> {
        Some(match (word, attributes) {
            ("undef", []) => Constant::Uninit(None),
            ("uninit", [variable, offset]) => {
                Constant::Uninit(Some((self.parser.variable_id(variable)?, offset.parse().ok()?)))
            }
            ("object", [index]) => Constant::Object(index.parse().ok()?),
            (_, []) if word.starts_with('$') => Constant::Address(self.parser.variable_id(word)?),
            (_, []) => Constant::Bits(bits(word, ty)?),
            _ => return None,
        })
    }
}

fn bits(word: &str, ty: Type) -> Option<u64> {
    let bits = match (word.strip_prefix("0x"), ty) {
        (Some(digits), _) => u64::from_str_radix(digits, 16).ok()?,
        (None, Type::F32) => word.parse::<f32>().ok()?.to_bits().into(),
        (None, Type::F64) => word.parse::<f64>().ok()?.to_bits(),
        _ if word.starts_with('-') => word.parse().ok().filter(|&n: &i64| ty.signed(n as u64) == n)? as u64 & ty.mask(),
        _ => word.parse().ok()?,
    };
    (bits <= ty.mask()).then_some(bits)
}
