//! A module's words, indexed by what they define.

mod binary;
mod debug;
mod types;

use std::collections::BTreeMap;
use std::rc::Rc;

pub use binary::{Id, Instruction, words};
pub use debug::{DebugInfo, DebugInst, DebugOp, Flavour, Position};
use rustc_hash::FxHashMap;
use spirv::{AddressingModel, Decoration, ExecutionModel, FunctionControl, LinkageType, Op};
pub use types::{Kind, Ty};

use crate::error::Result;

/// An imported set of extended instructions.
#[derive(Clone, PartialEq, Eq)]
pub enum ExtInstSet {
    OpenCl,
    Debug(Flavour),
    /// Its instructions may be dropped.
    NonSemantic,
    Unknown(String),
}

impl ExtInstSet {
    fn named(name: String) -> Self {
        match name.as_str() {
            "OpenCL.std" => Self::OpenCl,
            "OpenCL.DebugInfo.100" | "SPIRV.debug" => Self::Debug(Flavour::OpenCl100),
            "NonSemantic.Shader.DebugInfo.100" => Self::Debug(Flavour::Shader100),
            "NonSemantic.Shader.DebugInfo.200" => Self::Debug(Flavour::Shader200),
            _ if name == "DebugInfo" || name.starts_with("NonSemantic.") => Self::NonSemantic,
            _ => Self::Unknown(name),
        }
    }
}

/// A function. One that is only declared has no blocks.
pub struct Definition<'a> {
    pub id: Id,
    pub result_type: Id,
    control: u32,
    /// The type and id of each.
    pub parameters: Vec<(Id, Id)>,
    pub blocks: Vec<(Id, Vec<Instruction<'a>>)>,
}

impl<'a> Definition<'a> {
    /// Whether it is marked `optnone`, and so is as the compiler's front end wrote it.
    pub fn is_unoptimised(&self) -> bool {
        self.control & FunctionControl::OPT_NONE_EXT.bits() != 0
    }

    pub fn debug_insts(&self, input: &'a SpirvModule<'a>, op: DebugOp) -> impl Iterator<Item = DebugInst<'a>> {
        self.instructions().filter_map(|inst| DebugInst::of(input, inst)).filter(move |inst| inst.op == Some(op))
    }

    pub fn instructions(&self) -> impl Iterator<Item = Instruction<'a>> {
        self.blocks.iter().flat_map(|(_, block)| block.iter().copied())
    }
}

#[derive(Default)]
pub struct SpirvModule<'a> {
    /// Strings, constants, variables and debug records.
    pub globals: FxHashMap<Id, Instruction<'a>>,
    /// Those at program scope, in order.
    pub variables: Vec<Id>,
    pub functions: Vec<Definition<'a>>,
    /// The name of each kernel, and the index of its function.
    pub kernels: Vec<(String, usize)>,
    pub function_indices: FxHashMap<Id, usize>,
    pub modes: FxHashMap<Id, Vec<Instruction<'a>>>,
    pub sets: FxHashMap<Id, ExtInstSet>,
    /// The debug records at program scope, in order.
    pub debug_records: Vec<Id>,
    pub specialization_sizes: BTreeMap<u32, usize>,
    /// The bits of scalar constants, after specialization.
    numbers: FxHashMap<Id, u64>,
    /// The parts of composite constants, which may span several instructions.
    parts: FxHashMap<Id, Vec<Id>>,
    types: FxHashMap<Id, Rc<Ty>>,
    names: FxHashMap<Id, Instruction<'a>>,
    /// By target. Each starts with the decoration's number, and its operands follow.
    decorations: FxHashMap<Id, Vec<&'a [u32]>>,
}

impl<'a> SpirvModule<'a> {
    /// `chosen` holds the bits of specialization constants, by `SpecId`.
    pub fn new(words: &'a [u32], chosen: &BTreeMap<u32, u64>) -> Result<Self> {
        let mut input = Self::default();
        let mut instructions = binary::instructions(words)?.into_iter();
        let mut entries = Vec::new();
        let mut has_memory_model = false;
        let mut last_composite = 0;
        while let Some(inst) = instructions.next() {
            match inst.op {
                Op::MemoryModel if inst.word(0)? == AddressingModel::Physical64 as u32 => has_memory_model = true,
                Op::MemoryModel => {
                    return Err(unsupported!("its addressing model is not Physical64, which the device has"));
                }
                Op::EntryPoint if inst.word(0)? == ExecutionModel::Kernel as u32 => {
                    entries.push((binary::text(inst.rest(2)), inst.word(1)?));
                }
                Op::Function => input.add_function(inst, &mut instructions)?,
                Op::ConstantComposite | Op::SpecConstantComposite => {
                    last_composite = inst.word(1)?;
                    input.parts.insert(last_composite, inst.rest(2).to_vec());
                    input.globals.insert(last_composite, inst);
                }
                Op::ConstantCompositeContinuedINTEL | Op::SpecConstantCompositeContinuedINTEL => {
                    input.parts.entry(last_composite).or_default().extend(inst.rest(0));
                }
                _ => input.add_global(inst, chosen)?,
            }
        }
        if !has_memory_model {
            return Err(invalid!("it has no OpMemoryModel, so it may be cut short"));
        }
        let missing = |what: String| invalid!("{what} is missing, so it may be cut short");
        for (name, id) in entries {
            let index = input.function_indices.get(&id).filter(|&&at| !input.functions[at].blocks.is_empty());
            let &index = index.ok_or_else(|| missing(format!("the code of the kernel `{}`", name.escape_debug())))?;
            input.kernels.push((name, index));
        }
        for call in input.functions.iter().flat_map(Definition::instructions) {
            if call.op == Op::FunctionCall && !input.function_indices.contains_key(&call.word(2)?) {
                return Err(missing(format!("the function %{}", call.word(2)?)));
            }
        }
        Ok(input)
    }

    fn add_global(&mut self, inst: Instruction<'a>, chosen: &BTreeMap<u32, u64>) -> Result<()> {
        match inst.op {
            Op::String => drop(self.globals.insert(inst.word(0)?, inst)),
            Op::Name => drop(self.names.insert(inst.word(0)?, inst)),
            Op::ExtInstImport => drop(self.sets.insert(inst.word(0)?, ExtInstSet::named(binary::text(inst.rest(1))))),
            Op::ExecutionMode | Op::ExecutionModeId => self.modes.entry(inst.word(0)?).or_default().push(inst),
            Op::Decorate | Op::DecorateId | Op::DecorateString => self.decorate(inst.word(0)?, inst.rest(1)),
            Op::GroupDecorate => {
                for decoration in self.decorations.get(&inst.word(0)?).cloned().unwrap_or_default() {
                    inst.rest(1).iter().for_each(|&target| self.decorate(target, decoration));
                }
            }
            Op::Constant | Op::ConstantTrue | Op::ConstantFalse => self.add_number(inst, None)?,
            Op::SpecConstant | Op::SpecConstantTrue | Op::SpecConstantFalse => {
                let id = self.decoration_literal(inst.word(1)?, Decoration::SpecId);
                let size = self.ty(inst.word(0)?)?.size as usize;
                self.specialization_sizes.extend(id.filter(|_| size <= 8).map(|id| (id, size)));
                self.add_number(inst, id.and_then(|id| chosen.get(&id).copied()))?;
            }
            Op::Variable | Op::UntypedVariableKHR => {
                self.variables.push(inst.word(1)?);
                self.globals.insert(inst.word(1)?, inst);
            }
            Op::ExtInst | Op::ExtInstWithForwardRefsKHR => {
                self.debug_records.push(inst.word(1)?);
                self.globals.insert(inst.word(1)?, inst);
            }
            op if op.is_type() && op != Op::TypeStructContinuedINTEL || op == Op::TypeForwardPointer => {
                let ty = Ty::read(self, inst)?;
                self.types.insert(inst.word(0)?, Rc::new(ty));
            }
            op if op.is_constant() || matches!(op, Op::Undef | Op::ConstantFunctionPointerINTEL | Op::AsmINTEL) => {
                self.globals.insert(inst.word(1)?, inst);
            }
            _ => {}
        }
        Ok(())
    }

    /// The number of decorations on one id is capped, so that no module can make a lookup slow.
    fn decorate(&mut self, target: Id, decoration: &'a [u32]) {
        const MAX_DECORATIONS: usize = 64;
        let list = self.decorations.entry(target).or_default();
        list.extend((list.len() < MAX_DECORATIONS).then_some(decoration));
    }

    fn add_number(&mut self, inst: Instruction<'a>, chosen: Option<u64>) -> Result<()> {
        let bits = match inst.op {
            Op::Constant | Op::SpecConstant => {
                let high = inst.rest(3).first().map_or(0, |&high| u64::from(high) << 32);
                chosen.unwrap_or(high | u64::from(inst.word(2)?))
            }
            op => chosen.map_or(matches!(op, Op::ConstantTrue | Op::SpecConstantTrue), |byte| byte != 0).into(),
        };
        self.numbers.insert(inst.word(1)?, bits);
        self.globals.insert(inst.word(1)?, inst);
        Ok(())
    }

    fn add_function(&mut self, start: Instruction, rest: &mut impl Iterator<Item = Instruction<'a>>) -> Result<()> {
        let result_type = start.word(0)?;
        let id = start.word(1)?;
        let control = start.word(2)?;
        let mut function = Definition { id, result_type, control, parameters: Vec::new(), blocks: Vec::new() };
        loop {
            let inst = rest.next().ok_or_else(|| invalid!("its last function has no end, so it may be cut short"))?;
            match (inst.op, function.blocks.last_mut()) {
                (Op::FunctionEnd, _) => break,
                (Op::Function, _) => return Err(invalid!("the function %{id} has no end")),
                (Op::FunctionParameter, _) => function.parameters.push((inst.word(0)?, inst.word(1)?)),
                (Op::Label, _) => function.blocks.push((inst.word(0)?, Vec::new())),
                (_, Some((_, block))) => block.push(inst),
                (_, None) => {}
            }
        }
        if self.function_indices.insert(id, self.functions.len()).is_some() {
            return Err(invalid!("the function %{id} is defined twice"));
        }
        self.functions.push(function);
        Ok(())
    }

    pub fn ty(&self, id: Id) -> Result<Rc<Ty>> {
        self.types.get(&id).cloned().ok_or_else(|| invalid!("%{id} as a type, which the module does not define"))
    }

    pub fn supported_ty(&self, id: Id) -> Result<Rc<Ty>> {
        let ty = self.ty(id)?;
        ty.supported()?;
        Ok(ty)
    }

    /// The bits of a scalar constant.
    pub fn number(&self, id: Id) -> Option<u64> {
        self.numbers.get(&id).copied().or_else(|| (self.globals.get(&id)?.op == Op::ConstantNull).then_some(0))
    }

    pub fn parts(&self, id: Id) -> Option<&[Id]> {
        self.parts.get(&id).map(Vec::as_slice)
    }

    pub fn string(&self, id: Id) -> Option<String> {
        self.globals.get(&id).filter(|inst| inst.op == Op::String).map(|inst| binary::text(inst.rest(1)))
    }

    /// The linkage name, or else the `OpName`.
    pub fn name(&self, id: Id) -> Option<String> {
        let linked = self.linkage(id).map(|(name, _)| name);
        linked.or_else(|| self.names.get(&id).map(|inst| binary::text(inst.rest(1))))
    }

    pub fn linkage(&self, id: Id) -> Option<(String, LinkageType)> {
        let (&kind, name) = self.decoration(id, Decoration::LinkageAttributes)?.split_last()?;
        Some((binary::text(name), LinkageType::from_u32(kind).unwrap_or(LinkageType::LinkOnceODR)))
    }

    /// The operands of each decoration of this kind.
    pub fn decorations(&self, id: Id, kind: u32) -> impl Iterator<Item = &'a [u32]> {
        self.decorations.get(&id).into_iter().flatten().filter_map(move |words| words.strip_prefix(&[kind]))
    }

    pub fn decoration(&self, id: Id, kind: Decoration) -> Option<&'a [u32]> {
        self.decorations(id, kind as u32).next()
    }

    /// The operand of a decoration that has one.
    pub fn decoration_literal(&self, id: Id, kind: Decoration) -> Option<u32> {
        self.decoration(id, kind)?.first().copied()
    }

    /// The name by which the host reads and writes a variable.
    pub fn host_name(&self, id: Id) -> Option<String> {
        /// `HostAccessINTEL` in the draft extension that DPC++ uses.
        const DRAFT: u32 = 6147;
        let operands = self.decoration(id, Decoration::HostAccessINTEL).or_else(|| self.decorations(id, DRAFT).next());
        Some(binary::text(operands?.get(1..)?))
    }

    pub fn is_by_value(&self, parameter: Id) -> bool {
        self.has_attribute(parameter, spirv::FunctionParameterAttribute::ByVal)
    }

    pub fn has_attribute(&self, parameter: Id, wanted: spirv::FunctionParameterAttribute) -> bool {
        self.decorations(parameter, Decoration::FuncParamAttr as u32).any(|attribute| attribute == [wanted as u32])
    }
}
