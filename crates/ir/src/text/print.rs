//! IR to text.

use rustc_hash::FxHashMap;

use super::labels::{Labels, NO_STRUCT, label_at};
use super::lexer::{quote, type_name, with_attributes};
use super::op::{print_op, print_parameter};
use crate::{
    Block, Constant, Edge, EntityRef, EntryPoint, Function, Inst, Module, SourceLocId, SubObjectKind, Terminator, Type,
    Value, Variable,
};

pub fn print(module: &Module) -> String {
    let printer = Printer { module, labels: Labels::of(module) };
    let labels = &printer.labels;
    let variables = module.variables.iter().zip(&labels.variables).map(|(it, label)| printer.variable(it, label));
    let sub_objects = module.sub_objects.iter().zip(&labels.sub_objects).map(|(it, label)| {
        let record = if let SubObjectKind::Field(record) = &it.kind { record } else { NO_STRUCT };
        let label = quote(label);
        let record = quote(record);
        let loc = printer.loc(it.loc);
        let container = it.container.map_or(String::new(), |it| format!(" at {} of {}", it.offset, it.size));
        format!("sub_object {label} in {record} size {} element {}{container}{loc}\n", it.size, it.element_size)
    });
    let kernels = module.kernels.iter().map(|entry| printer.kernel(entry));
    let constructors = (module.constructors.iter())
        .map(|function| format!("constructor {}\n", quote(&label_at(&labels.functions, function.index()))));
    let head: String = variables.chain(sub_objects).chain(kernels).chain(constructors).collect();
    let functions = module.functions.iter().zip(&labels.functions).map(|(it, label)| printer.function(it, label));
    Some(head).filter(|head| !head.is_empty()).into_iter().chain(functions).collect::<Vec<_>>().join("\n")
}

/// The function need not be one of the module's, which gives the names and lines.
pub fn print_function(module: &Module, function: &Function) -> String {
    Printer { module, labels: Labels::of(module) }.function(function, &function.name)
}

fn commas<T>(items: impl IntoIterator<Item = T>, print: impl FnMut(T) -> String) -> String {
    items.into_iter().map(print).collect::<Vec<_>>().join(", ")
}

fn parenthesized(list: String) -> String {
    if list.is_empty() { list } else { format!("({list})") }
}

struct Printer<'a> {
    module: &'a Module,
    labels: Labels,
}

impl Printer<'_> {
    fn loc(&self, loc: SourceLocId) -> String {
        match self.module.locs.get(loc).line {
            0 => String::new(),
            line => format!(" @{line}"),
        }
    }

    fn variable_label(&self, index: usize) -> String {
        label_at(&self.labels.variables, index)
    }

    fn variable(&self, variable: &Variable, label: &str) -> String {
        let Variable { space, size, align, .. } = variable;
        let mut text = format!("variable {} {} size {size} align {align}", quote(label), space.name());
        if !variable.initial.is_empty() {
            text += " bytes ";
            text.extend(variable.initial.iter().map(|byte| format!("{byte:02x}")));
        }
        for relocation in &variable.relocations {
            let target = quote(&self.variable_label(relocation.target.index()));
            text += &format!(" pointer[{}, {target}, {}]", relocation.offset, relocation.addend);
        }
        text + &self.loc(variable.loc) + "\n"
    }

    fn kernel(&self, EntryPoint { function, info }: &EntryPoint) -> String {
        let parameters = commas(&info.parameters, |it| format!("{}: {}", quote(&it.name), print_parameter(it.kind)));
        let mut text = format!("kernel {}({parameters})", quote(&info.name));
        let function = label_at(&self.labels.functions, function.index());
        if function != info.name {
            text += &format!(" runs {}", quote(&function));
        }
        if let Some([x, y, z]) = info.required_group_size {
            text += &format!(" group[{x}, {y}, {z}]");
        }
        text + if info.uniform_groups { " uniform\n" } else { "\n" }
    }

    fn function(&self, function: &Function, label: &str) -> String {
        let mut numbers = FxHashMap::default();
        for value in function.blocks.iter().flat_map(Block::definitions) {
            let next = numbers.len();
            numbers.entry(value).or_insert(next);
        }
        let body = Body { printer: self, function, numbers };
        let results = commas(&function.results, |&ty| type_name(ty));
        let arrow = if results.is_empty() { "" } else { " -> " };
        let mut text =
            format!("function {}({}){arrow}{results} {{\n", quote(label), body.definitions(function.params()));
        for (index, block) in function.blocks.iter().enumerate() {
            if index > 0 {
                text += &format!("b{index}{}:\n", parenthesized(body.definitions(&block.params)));
            }
            let insts = block.insts.iter().map(|inst| (body.inst(inst), inst.loc));
            for (step, loc) in insts.chain([(body.terminator(&block.end), block.end_loc)]) {
                text += &format!("  {}{}\n", step.trim_end(), self.loc(loc));
            }
        }
        text + "}\n"
    }
}

struct Body<'a> {
    printer: &'a Printer<'a>,
    function: &'a Function,
    numbers: FxHashMap<Value, usize>,
}

impl Body<'_> {
    fn value(&self, value: Value) -> String {
        let ty = self.function.ty(value);
        let constant = match self.function.constant(value) {
            // Broken IR is printed too, as that is when it is read most.
            None => {
                return self.numbers.get(&value).map_or_else(|| format!("undefined{}", value.0), |n| format!("v{n}"));
            }
            Some(Constant::Bits(bits)) => number(ty, bits),
            Some(Constant::Uninit(None)) => "undef".into(),
            Some(Constant::Uninit(Some((variable, offset)))) => {
                with_attributes("uninit", &[self.printer.variable_label(variable.index()), offset.to_string()])
            }
            Some(Constant::Address(variable)) => quote(&self.printer.variable_label(variable.index())),
            Some(Constant::Object(index)) => format!("object[{index}]"),
        };
        format!("{constant}:{}", type_name(ty))
    }

    fn values(&self, values: &[Value]) -> String {
        commas(values, |&value| self.value(value))
    }

    fn definitions(&self, values: &[Value]) -> String {
        commas(values, |&value| format!("{}:{}", self.value(value), type_name(self.function.ty(value))))
    }

    fn inst(&self, inst: &Inst) -> String {
        let results = self.definitions(&inst.results);
        let equals = if inst.results.is_empty() { "" } else { " = " };
        format!("{results}{equals}{} {}", print_op(&inst.op, &self.printer.labels), self.values(&inst.args))
    }

    fn edge(&self, edge: &Edge) -> String {
        format!("b{}{}", edge.target.0, parenthesized(self.values(&edge.args)))
    }

    fn terminator(&self, end: &Terminator) -> String {
        let edges = commas(end.edges(), |edge| self.edge(edge));
        match end {
            Terminator::Jump(_) => format!("jump {edges}"),
            Terminator::Branch(condition, _) => format!("branch {}, {edges}", self.value(*condition)),
            Terminator::Switch(value, cases, _) => {
                format!("switch[{}] {}, {edges}", commas(cases, u64::to_string), self.value(*value))
            }
            Terminator::Return(values) => format!("return {}", self.values(values)),
        }
    }
}

/// Hexadecimal stands for the bits themselves, in any type.
fn number(ty: Type, bits: u64) -> String {
    let single = f32::from_bits(bits as u32);
    let double = f64::from_bits(bits);
    match ty {
        Type::I1 => bits.to_string(),
        Type::F32 if !single.is_nan() => format!("{single:?}"),
        Type::F64 if !double.is_nan() => format!("{double:?}"),
        _ if !ty.is_float() && ty.signed(bits).unsigned_abs() < 1 << 20 => ty.signed(bits).to_string(),
        _ => format!("{bits:#x}"),
    }
}
