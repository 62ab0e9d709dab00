//! Guards and accesses.

use std::mem::offset_of;

use clsan_ir::abi::{Object, sub_object_tag};
use clsan_ir::memory_model::RELAXED;
use clsan_ir::{Atomic, AtomicOp, Constant, Inst, Op, Space, Type, Value};
use clsan_passes::instrument::bounds::Guard;
use clsan_passes::{AccessSite, Mode};

use super::{Check, Home, Printer, type_name, unsupported};
use crate::CodegenError;

/// The longest vector that is loaded or stored at once.
const WIDEST_ACCESS: u64 = 16;

const MISALIGNED: u64 = 2;

impl<'a> Printer<'a> {
    fn site(&self, guard: Guard) -> &'a AccessSite {
        self.kernel.code.sites.access(guard.site)
    }

    /// The objects that an access may be to, with their spaces.
    fn candidates(&self, guard: Guard) -> Vec<(usize, &'static str)> {
        let known = self.function.constant(guard.object);
        let wanted = self.site(guard).space;
        let objects = self.target.homes.iter().enumerate().filter_map(|(object, home)| {
            let (space, name) = match home {
                Home::Global => (if wanted == Space::Constant { wanted } else { Space::Global }, "global"),
                Home::Local { .. } => (Space::Local, "local"),
                Home::Value { .. } | Home::Private => (Space::Private, "private"),
                Home::Nowhere => return None,
            };
            let fits = known
                .map_or([space, Space::Generic].contains(&wanted), |known| known == Constant::Object(object as u32));
            fits.then_some((object, name))
        });
        objects.collect()
    }

    /// Puts the offset in the guard's first result, and in its second 0 to drop the access, 1 to carry it out, or
    /// [`MISALIGNED`] to carry it out byte by byte.
    pub(super) fn guard(&mut self, inst: &Inst) {
        let Some(guard) = Guard::of(inst) else { return };
        let site = self.site(guard);
        let proved = self.target.proof.site(guard.site);
        let [offset, fine, bytes, pointer] =
            [inst.results[0], inst.results[1], guard.bytes, guard.pointer].map(|value| self.v(value));
        self.guards.insert(inst.results[0], guard);
        put!(self, "{offset} = {pointer} - {}; {fine} = 1;", self.v(guard.base));
        if !site.proved && !proved.in_bounds {
            let of_object = |fact: &dyn Fn(usize) -> String| {
                self.candidates(guard).into_iter().fold("0UL".to_owned(), |others, (object, _)| {
                    format!("({} == {object} ? {} : {others})", self.v(guard.object), fact(object))
                })
            };
            let size = of_object(&|object| match site.mode {
                Mode::Read => self.fact(object, 2),
                Mode::Write => self.fact(object, 3),
                Mode::Update => format!("min({}, {})", self.fact(object, 2), self.fact(object, 3)),
            });
            let lead = of_object(&|object| self.fact(object, 5));
            let span = of_object(&|object| match self.target.homes[object] {
                Home::Value { .. } if site.mode.writes() => "0UL".into(),
                _ => self.fact(object, 6),
            });
            let fits = |offset: &str, size: &str| format!("{offset} < sub_sat({size}, {bytes} - 1)");
            let tag = self.v(guard.sub_object_tag);
            let inside = format!("{pointer} - {}", self.v(guard.sub_object_start));
            let in_member = fits(&inside, &format!("{tag} >> {}", sub_object_tag::SHIFT));
            let is_aligned = format!("!(({offset} - {}) & {})", site.align_offset, site.align - 1);
            put!(
                self,
                "{fine} = {} && {is_aligned} && ({tag} == {}UL || {in_member});",
                fits(&offset, &size),
                sub_object_tag::NONE
            );
            // No device has a misaligned atomic.
            let is_atomic = site.atomic_scope.is_some() && site.mode.writes();
            let if_misaligned = if is_atomic { 0 } else { MISALIGNED };
            let stays = fits(&format!("{offset} + {lead}"), &span);
            let mut failure = self.fail_if("true", Check::Access, inst.loc);
            if is_atomic {
                failure += &self.fail_if(&format!("{stays} && !{is_aligned}"), Check::MisalignedAtomic, inst.loc);
            }
            let dropped = self.fail_if(&format!("!{fine}"), Check::Dropped, inst.loc);
            let carry_out = format!("{fine} = !({stays}) ? 0 : {is_aligned} ? 1 : {if_misaligned};");
            put!(self, "if (!{fine} && {bytes}) {{ {failure} {carry_out} {dropped} }}");
        }
        for (object, _) in self.candidates(guard).into_iter().filter(|_| !proved.race_free) {
            let Home::Local { cells: Some(shift) } = self.target.homes[object] else { continue };
            let kind = if site.atomic_scope.is_some() {
                2
            } else if site.mode.writes() {
                3
            } else {
                1
            };
            let failure = self.fail_if(
                &format!("clsan_mark(cells{object} + i, phase << 18 | me << 5 | {kind} << 3)"),
                Check::Race,
                inst.loc,
            );
            let cells = format!("uint i = {offset} >> {shift}; i <= ({offset} + {bytes} - 1) >> {shift}; i++");
            put!(self, "if ({fine} && {} == {object}) for ({cells}) {failure}", self.v(guard.object));
        }
    }

    /// Prints `statement` for the object that the pointer is in, with `p` as its address there.
    fn through(
        &mut self,
        pointer: Value,
        name: &str,
        mut statement: impl FnMut(&mut Self, &str) -> Result<(), CodegenError>,
    ) -> Result<(), CodegenError> {
        let guard =
            *self.guards.get(&pointer).ok_or_else(|| CodegenError::Internal("an access has no guard".into()))?;
        let fine = self.v(self.definitions[&pointer].results[1]);
        for (object, space) in self.candidates(guard) {
            put!(
                self,
                "if ({fine} && {} == {object}) {{ {space} uchar *{name} = m{object} + {};",
                self.v(guard.object),
                self.v(pointer)
            );
            statement(self, space)?;
            put!(self, "}}");
        }
        Ok(())
    }

    pub(super) fn access(&mut self, inst: &Inst) -> Result<(), CodegenError> {
        let args = &inst.args[..];
        let arg = inst.args.iter().map(|&arg| self.v(arg)).collect::<Vec<_>>();
        inst.results.iter().for_each(|&result| put!(self, "{} = 0;", self.v(result)));
        self.through(args[0], "p", |this, space| {
            match inst.op {
                Op::Load(_) => this.lanes(args[0], space, &inst.results, |memory, lane| format!("{lane} = {memory};")),
                Op::Store(_) => this.lanes(args[0], space, &args[1..], |memory, lane| format!("{memory} = {lane};")),
                Op::MemSet(_) => put!(this, "for (ulong i = 0; i < {}; i++) p[i] = {};", arg[2], arg[1]),
                Op::Atomic(atomic) => this.atomic(atomic, space, inst)?,
                _ => {
                    put!(
                        this,
                        "if (!{}) for (ulong i = 0; i < {}; i++) p[i] = 0;",
                        this.v(this.definitions[&args[1]].results[1]),
                        arg[2]
                    );
                    this.through(args[1], "q", |this, from| {
                        let words = format!(
                            "for (ulong i = 0; i < {} / 4; i++) (({space} any_uint *)p)[i] = (({from} any_uint *)q)[i];",
                            arg[2]
                        );
                        let is_ahead = if from == space { "p > q" } else { "false" };
                        put!(this, "if ({is_ahead}) for (ulong i = {0}; i-- > 0;) p[i] = q[i];", arg[2]);
                        put!(this, "else if (!(({} | {} | {}) & 3)) {words}", arg[0], arg[1], arg[2]);
                        put!(this, "else for (ulong i = 0; i < {}; i++) p[i] = q[i];", arg[2]);
                        Ok(())
                    })?;
                }
            }
            Ok(())
        })
    }

    fn lanes(&mut self, pointer: Value, space: &str, lanes: &[Value], transfer: impl Fn(&str, &str) -> String) {
        let site = self.site(self.guards[&pointer]);
        let ty = self.function.ty(lanes[0]);
        let count = lanes.len() as u64;
        let name = type_name(ty);
        let names = lanes.iter().map(|&lane| self.v(lane)).collect::<Vec<_>>();
        let each = |loc: &dyn Fn(usize) -> String| {
            names.iter().enumerate().map(|(at, lane)| transfer(&loc(at), lane)).collect::<String>()
        };
        let is_aligned_for = |bytes: u64| u64::from(site.align) >= bytes && u64::from(site.align_offset) % bytes == 0;
        let volatile = if site.volatile || site.atomic_scope.is_some() { "volatile " } else { "" };
        let aligned = each(&|at| format!("(({volatile}{space} any_{name} *)p)[{at}]"));
        let packed = each(&|at| format!("(({space} packed_{name} *)p)[{at}].value"));
        if !site.proved && !self.target.proof.site(self.guards[&pointer].site).in_bounds && site.align > 1 {
            let fine = self.v(self.definitions[&pointer].results[1]);
            put!(self, "if ({fine} == {MISALIGNED}) {{ {packed} }} else");
        }
        let whole = count * ty.bytes();
        if count > 1
            && count.is_power_of_two()
            && whole <= WIDEST_ACCESS
            && is_aligned_for(whole)
            && volatile.is_empty()
        {
            let memory = format!("*({space} any_{name}{count} *)p");
            let parts = each(&|at| format!("w.s{at:x}"));
            let all = transfer(&memory, "w");
            let steps = if site.mode.writes() { [parts, all] } else { [all, parts] };
            put!(self, "{{ {name}{count} w; {} }}", steps.concat());
        } else if is_aligned_for(ty.bytes()) {
            put!(self, "{{ {aligned} }}");
        } else {
            put!(self, "if ({} & {}) {{ {packed} }} else {{ {aligned} }}", self.v(pointer), ty.bytes() - 1);
        }
    }

    fn atomic(&mut self, Atomic { op, is_opencl1 }: Atomic, space: &str, inst: &Inst) -> Result<(), CodegenError> {
        let sample = *inst.results.first().unwrap_or(&inst.args[inst.args.len() - 1]);
        let ty = self.function.ty(sample);
        let operands = inst.args[3..].iter().map(|&arg| self.v(arg)).collect::<Vec<_>>();
        if ty.bits() < 32 || space == "private" || !is_opencl1 && self.function.bits(inst.args[1]) != Some(RELAXED) {
            return unsupported("it has atomics that OpenCL 1.2 cannot express");
        }
        let prefix = if ty.bits() == 32 { "atomic" } else { "atom" };
        let unsigned = type_name(ty.as_int());
        let int = if matches!(op, AtomicOp::SMin | AtomicOp::SMax) { &unsigned[1..] } else { unsigned };
        let loc = format!("(volatile {space} {int} *)p");
        let float = type_name(ty);
        let call = |name: &str| {
            let operands: String = operands.iter().map(|operand| format!(", as_{int}({operand})")).collect();
            format!("{int} old = {prefix}_{name}({loc}{operands});")
        };
        let retry = |new: String| {
            format!(
                "{int} old = *{loc}, guess; do {{ guess = old; old = {prefix}_cmpxchg({loc}, guess, as_{int}({new})); }} while (old != guess);"
            )
        };
        let statement = match op {
            AtomicOp::Load => format!("{int} old = *{loc};"),
            AtomicOp::Store | AtomicOp::Exchange => call("xchg"),
            AtomicOp::CompareExchange => call("cmpxchg"),
            AtomicOp::SMin | AtomicOp::SMax | AtomicOp::UMin | AtomicOp::UMax => call(&op.name()[1..]),
            AtomicOp::Nand => retry(format!("~(guess & {})", operands[0])),
            AtomicOp::FAdd => retry(format!("as_{float}(guess) + {}", operands[0])),
            AtomicOp::FMin | AtomicOp::FMax => retry(format!("{}(as_{float}(guess), {})", op.name(), operands[0])),
            _ => call(op.name()),
        };
        put!(self, "{statement}");
        inst.results.iter().for_each(|&result| put!(self, "{} = as_{float}(old);", self.v(result)));
        Ok(())
    }

    /// Reads a field of an object, or part of an argument.
    pub(super) fn peek(&mut self, inst: &Inst) {
        let mut root = inst.args[0];
        let mut offset = 0;
        let result = inst.results[0];
        while let Some(step) = self.definitions.get(&root).filter(|step| step.op == Op::PtrAdd) {
            (root, offset) = (step.args[0], offset + self.function.bits(step.args[1]).unwrap_or(0) as usize);
        }
        let parameter = self.function.params().iter().position(|&param| param == root);
        let expression = match (self.function.constant(root), parameter) {
            (Some(Constant::Object(object)), _) => match offset.checked_sub(offset_of!(Object, geometry)) {
                Some(skipped) => format!("geometry{object}.s{}", skipped / 8),
                None => self.fact(object as usize, 1 + offset / 8),
            },
            (_, Some(object)) if self.function.ty(result) == Type::I1 => format!("m{object}[{offset}] & 1"),
            (_, Some(object)) => format!("*(private any_{} *)(m{object} + {offset})", self.ty(result)),
            // Only the hook for stray pointers asks about an object that is not known, and that is left out.
            _ => "0".into(),
        };
        put!(self, "{} = {expression};", self.v(result));
    }
}
