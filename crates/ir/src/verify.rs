//! The verifier. The crate's documentation lists what it guarantees.

use crate::graph::Cfg;
use crate::{BlockId, Cast, EntityRef, Function, Op, Terminator, Type, Value};

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[error("in `{function}`, block {}: {problem}", block.0)]
pub struct VerifyError {
    function: String,
    block: BlockId,
    problem: String,
}

pub fn verify(function: &Function) -> Result<(), VerifyError> {
    let fail = |block, problem| Err(VerifyError { function: function.name.clone(), block, problem });
    let graph = Cfg::new(function);
    if !graph.predecessors[0].is_empty() {
        return fail(BlockId::ENTRY, "the entry has a predecessor".into());
    }
    let types = |values: &[Value]| values.iter().map(|&value| function.ty(value)).collect::<Vec<_>>();
    let mut defined_in = vec![None; function.value_count()];
    for &id in &graph.order {
        let block = function.block(id);
        let steps = block.insts.iter().map(|inst| (inst.args.to_vec(), &inst.results[..]));
        let steps = [(Vec::new(), &block.params[..])].into_iter().chain(steps);
        for (uses, definitions) in steps.chain([(block.end.uses().collect(), &[][..])]) {
            for value in uses.into_iter().filter(|&value| function.constant(value).is_none()) {
                if !defined_in[value.index()].is_some_and(|defined_in| graph.dominates(defined_in, id)) {
                    return fail(id, format!("value {} is used where it is not defined", value.0));
                }
            }
            if let Some(value) = definitions.iter().find(|value| defined_in[value.index()].replace(id).is_some()) {
                return fail(id, format!("value {} is defined twice", value.0));
            }
        }
        for inst in &block.insts {
            let args = types(&inst.args);
            let results = types(&inst.results);
            if !has_signature(&inst.op, &args, &results) {
                return fail(id, format!("{:?} from {args:?} to {results:?}", inst.op));
            }
        }
        for edge in block.end.edges() {
            if types(&edge.args) != types(&function.block(edge.target).params) {
                return fail(id, format!("the edge to block {} has the wrong arguments", edge.target.0));
            }
        }
        let is_valid_terminator = match &block.end {
            Terminator::Jump(_) => true,
            Terminator::Branch(condition, _) => function.ty(*condition) == Type::I1,
            Terminator::Switch(value, cases, edges) => function.ty(*value).is_int() && cases.len() + 1 == edges.len(),
            Terminator::Return(values) => types(values) == function.results,
        };
        if !is_valid_terminator {
            return fail(id, "the terminator has the wrong operands".into());
        }
    }
    Ok(())
}

fn has_signature(op: &Op, args: &[Type], results: &[Type]) -> bool {
    use Type::{I1, I8, I32, I64, Ptr};
    let same_type = |lanes: &[Type]| !lanes.is_empty() && lanes.iter().all(|&lane| lane == lanes[0] && lane != I1);
    match (op, args, results) {
        (Op::Binary(_), [a, b], [result]) => a == b && a == result && !a.is_pointer(),
        (Op::Unary(_) | Op::ZeroIfUninit, [a], [result]) => a == result,
        (Op::Compare(_), [a, b], [I1]) => a == b,
        (&Op::Cast(cast), &[from], &[to]) => is_valid_cast(cast, from, to),
        (Op::MulAdd { .. }, [a, b, c], [result]) => a.is_float() && same_type(&[*a, *b, *c, *result]),
        (Op::UndefinedIf(_), [value, I1, a, b], [result]) => value == result && a == b,
        (Op::Select, [I1, a, b], [result]) => a == b && a == result,
        (Op::PtrAdd, [pointer @ Ptr(_), I64], [result])
        | (Op::ContainerOf, [pointer @ Ptr(_)] | [pointer @ Ptr(_), I64], [result])
        | (Op::SubObject(_), [pointer @ Ptr(_)] | [pointer @ Ptr(_), I1], [result]) => pointer == result,
        (Op::Load(_), [Ptr(_)], lanes) | (Op::Store(_), [Ptr(_), lanes @ ..], []) => same_type(lanes),
        (Op::Query(_, 0..3), [], [I64])
        | (Op::LibCall(_) | Op::UseVar(_) | Op::Reload(_) | Op::InterleavedElement(_), _, [_])
        | (Op::LifetimeStart, [Ptr(_)], [])
        | (Op::MemMove(_), [Ptr(_), Ptr(_), I64], [])
        | (Op::MemSet(_), [Ptr(_), I8, I64], [])
        | (Op::Atomic(_), [Ptr(_), I32, I32, ..], [] | [_])
        | (Op::Fence, [I32, I32, I32], [])
        | (Op::CheckAccess(_), [Ptr(_), Ptr(_), I64, I64, I64, I64, I1], [Ptr(_), Ptr(_)])
        | (Op::DefVar(_) | Op::Spill(_), [_], [])
        | (Op::Keep(_) | Op::Mirror(..), [_] | [_, I1], [])
        | (Op::DeoptUnless | Op::DeoptIfUninit | Op::Cover(_) | Op::Record(_), [I1], [])
        | (Op::AppendStore, [Ptr(_), I64] | [Ptr(_), I64, I64], [I1])
        | (Op::DeviceAddress(_), [I64, I64], [Ptr(_)])
        | (Op::Context | Op::Frame, [], [Ptr(_)])
        | (Op::BufferSurface, [I32], [Ptr(_)])
        | (Op::ImageSurface, [I32], [I64, Ptr(_)])
        | (Op::UncheckedLoad, [Ptr(_)], [_])
        | (Op::Sync(_) | Op::RuntimeCall(_) | Op::Call(_), ..) => true,
        (Op::CallHook(_), words, _) | (Op::CallHookIf(_), [I1, words @ ..], _) => {
            results.len() <= 2 && words.iter().chain(results).all(|&ty| ty == I64)
        }
        _ => false,
    }
}

fn is_valid_cast(cast: Cast, from: Type, to: Type) -> bool {
    match cast {
        Cast::Trunc => from.is_int() && to.is_int() && from.bits() > to.bits(),
        Cast::ZExt | Cast::SExt => from.is_int() && to.is_int() && from.bits() < to.bits(),
        Cast::Float => from.is_float() && to.is_float(),
        Cast::SignedToFloat | Cast::UnsignedToFloat => from.is_int() && to.is_float(),
        Cast::Bitcast => from.bits() == to.bits(),
        _ => from.is_float() && to.is_int(),
    }
}
