//! Calls: to the program's own functions, to what it imports, and to `assert`.

use clsan_ir::{EntityRef, FunctionId, Op as IrOp, RuntimeCall, Type, Value, Values};
use smallvec::smallvec;
use spirv::Op;

use super::esimd::INTRINSIC_PREFIX;
use super::globals::evaluate;
use super::{Expression, Lowered, Lowering, Result, Symbol};
use crate::builtins;
use crate::spirv::kernel_name;
use crate::spirv::read::{Id, Kind};

/// The device library's bodies for these only record the failure. Their first argument is the condition's text.
const FAILED_ASSERTS: [&str; 3] = ["__assert_fail", "_wassert", "__devicelib_assert_fail"];

impl<'a> Lowering<'a, '_, '_> {
    pub fn call(&mut self, e: &Expression<'a, '_>) -> Lowered {
        match e.op {
            Op::FunctionCall => self.call_function(e).map(Some),
            Op::FunctionPointerCallINTEL => Err(unsupported!("a call through a pointer, or to a virtual function")),
            Op::AsmCallINTEL => Err(unsupported!("inline assembly")),
            _ => Ok(None),
        }
    }

    fn call_function(&mut self, e: &Expression<'a, '_>) -> Result<Values> {
        let callee = e.arg(0)?;
        let args = e.rest(1);
        let results = &e.ty.lanes()?[..];
        let name = self.input.name(callee).unwrap_or_default();
        if let Some(intrinsic) = name.strip_prefix(INTRINSIC_PREFIX) {
            return self.esimd_intrinsic(intrinsic, e);
        }
        if name.contains("__builtin_invoke_simd") {
            return Err(unsupported!("`invoke_simd`, which calls an ESIMD function from a SYCL kernel"));
        }
        if FAILED_ASSERTS.contains(&name.as_str()) {
            let condition = args.first().and_then(|&text| self.string_at(text));
            let what = condition.map_or("a failed `assert`".into(), |text| format!("a failed `assert({text})`"));
            return Ok(self.b.runtime_call(RuntimeCall::Trap(what.into()), &[], results));
        }
        if let Some(&Symbol::Function(id)) = self.cx.symbols.get(&callee) {
            let args = self.concatenate(args)?;
            let (args, mut results) = self.emit_call(id, &args)?;
            if let [result] = &mut results[..] {
                *result = self.bound_by_range(&name, &args, *result);
            }
            return Ok(results);
        }
        if name == "printf" && results == [Type::I32] {
            return self.printf(args);
        }
        let args = args.iter().map(|&arg| Ok(self.operand(arg)?.lanes.to_vec())).collect::<Result<Vec<_>>>()?;
        builtins::expand(&mut self.b, &name, &args, results).map(Values::from).ok_or_else(|| {
            let name = kernel_name::readable(&name);
            unsupported!("`{name}`, which neither the program nor the device defines")
        })
    }

    /// Gives the arguments, as cast to the types of the parameters, and the results.
    pub fn emit_call(&mut self, callee: FunctionId, args: &[Value]) -> Result<(Values, Values)> {
        let function = &self.cx.module.functions[callee.index()];
        let parameters: Vec<Type> = function.params().iter().map(|&param| function.ty(param)).collect();
        let results = function.results.clone();
        let args = self.coerce(args, &parameters)?;
        let results = self.b.emit(IrOp::Call(callee), &args, &results);
        Ok((args, results))
    }

    pub fn printf(&mut self, args: &[Id]) -> Result<Values> {
        let args = args.iter().map(|&arg| {
            let operand = self.operand(arg)?;
            Ok((operand.lanes.to_vec(), matches!(operand.ty.element().kind, Kind::Float(Type::I16))))
        });
        let args = args.collect::<Result<Vec<_>>>()?;
        Ok(smallvec![builtins::printf(&mut self.b, &args)?])
    }

    /// The text of the constant string that a pointer is known to point to.
    fn string_at(&mut self, pointer: Id) -> Option<String> {
        let pointer = self.pointer(pointer).ok()?;
        let (variable, offset) = evaluate(self.b.function, pointer)?;
        let bytes = self.cx.module.variables[variable?.index()].initial.get(offset as usize..)?;
        Some(String::from_utf8_lossy(bytes.split(|&byte| byte == 0).next()?).into_owned())
    }
}
