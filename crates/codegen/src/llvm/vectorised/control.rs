//! Masked control flow. `%b3` runs node 3, and `%g3` first reconverges the lanes that wait for it.

use clsan_ir::{Terminator, Type, Value};
use clsan_passes::vectorise::{Node, Route, Uniformity};

use super::VectorPrinter;
use super::runs::Run;

/// A value on its way into a stack slot.
struct Transfer {
    slot: String,
    ty: Type,
    uniformity: Uniformity,
    name: String,
}

impl VectorPrinter<'_> {
    pub(super) fn node(&self, position: usize) {
        let flow = &self.region.flow;
        let masks = self.vector(Type::I1);
        self.position.set(position);
        self.loaded.take();
        if flow.reconverges[position] {
            self.start_block(&format!("%g{position}"));
            let waiting = self.read_slot(&format!("%w{position}"), &masks);
            self.write_slot("%mask", &masks, &waiting);
            self.clear_waiting(position);
            match flow.waiting[position].first() {
                None => put!(self, "br label %b{position}"),
                Some(next) => {
                    let any = self.test(&waiting, "ne");
                    put!(self, "br i1 {any}, label %b{position}, label %g{next}");
                }
            }
        }
        self.start_block(&format!("%b{position}"));
        let has_all_lanes = flow.waiting[position].is_empty();
        self.mask.replace(if has_all_lanes { "%all".into() } else { self.read_slot("%mask", &masks) });
        match self.region.order.nodes[position] {
            Node::Block(block) => {
                let block = self.function.block(block);
                for &param in &block.params {
                    let ty = self.carrier(self.function.ty(param), self.region.uniformity(param));
                    let passed = self.read_slot(&format!("%p{}", param.0), &ty);
                    put!(self, "%v{} = bitcast {ty} {passed} to {ty}", param.0);
                    self.store_if_escaping(param);
                }
                block.insts.iter().for_each(|inst| self.inst(inst));
                self.leave(&block.end);
            }
            Node::LoopEnd(header) => {
                let transfers = self.function.block(header).params.iter().enumerate().map(|(index, &param)| {
                    let ty = self.function.ty(param);
                    let waited = self.region.carried_uniformity(header, index);
                    let uniformity = self.region.uniformity(param);
                    let name = self.read_slot(&format!("%n{}", param.0), &self.carrier(ty, waited));
                    let name = match (waited, uniformity) {
                        (Uniformity::Strided(step), Uniformity::Varying) => self.strided(&name, ty, step),
                        _ => name,
                    };
                    Transfer { slot: format!("%p{}", param.0), ty, uniformity, name }
                });
                self.take_edge(&[self.region.order.position(header)], 0, &transfers.collect::<Vec<_>>());
            }
            Node::Exit if self.executable.sync_points.is_empty() => {}
            Node::Exit => {
                let sync_point_ids = self.read_slot("%sync_point_id", &self.vector(Type::I32));
                let first = compute!(self, "getelementptr i32, ptr %sync_point_ids, i64 %item");
                self.store_run(&Run { first, ty: Type::I32, stride: 1, mask: "%all".into() }, &[sync_point_ids]);
            }
        }
    }

    pub(super) fn clear_waiting(&self, position: usize) {
        self.write_slot(&format!("%w{position}"), &self.vector(Type::I1), "zeroinitializer");
    }

    fn transfer(&self, slot: String, value: Value, uniformity: Uniformity) -> Transfer {
        let name = if uniformity == Uniformity::Varying { self.lanes_of(value) } else { self.first_of(value) };
        Transfer { slot, ty: self.function.ty(value), uniformity, name }
    }

    fn leave(&self, end: &Terminator) {
        let position = self.position.get();
        let targets = self.region.order.targets(self.function, position);
        if let Terminator::Return(values) = end {
            let id = values.iter().filter(|_| !self.executable.sync_points.is_empty());
            let id: Vec<_> = id.map(|&id| self.transfer("%sync_point_id".into(), id, Uniformity::Varying)).collect();
            return self.take_edge(&targets, 0, &id);
        }
        let transfers = end.edges().iter().zip(&targets).map(|(edge, &target)| {
            let pairs = edge.args.iter().zip(&self.function.block(edge.target).params).enumerate();
            let transfers = pairs.map(|(index, (&arg, &param))| match self.region.order.nodes[target] {
                Node::LoopEnd(header) => {
                    self.transfer(format!("%n{}", param.0), arg, self.region.carried_uniformity(header, index))
                }
                _ => self.transfer(format!("%p{}", param.0), arg, self.region.uniformity(param)),
            });
            transfers.collect::<Vec<_>>()
        });
        let transfers: Vec<_> = transfers.collect();
        if self.region.flow.divergent_branches[position] {
            for ((mask, &target), transfers) in self.split_mask(end).iter().zip(&targets).zip(&transfers) {
                self.wait(target, mask, transfers);
            }
            return self.follow(self.region.flow.route(position, &targets, 0), 0);
        }
        let labels: Vec<String> = targets.iter().map(|_| self.fresh()).collect();
        let names = end.operands().iter().map(|&value| (value, self.first_of(value))).collect();
        self.with_names(names, || self.branch(end, &labels));
        for (edge, label) in labels.iter().enumerate() {
            self.start_block(label);
            self.take_edge(&targets, edge, &transfers[edge]);
        }
    }

    /// The lanes that take each edge.
    fn split_mask(&self, end: &Terminator) -> Vec<String> {
        let value = end.operands()[0];
        let masks = self.vector(Type::I1);
        let ty = self.function.ty(value);
        let lanes = self.lanes_of(value);
        let mut conditions = match end {
            Terminator::Switch(_, cases, _) => {
                let constant = |case| self.with_vector_types(|| self.number(ty, case));
                let is = |&case| compute!(self, "icmp eq {} {lanes}, {}", self.vector(ty), constant(case));
                cases.iter().map(is).collect()
            }
            _ => vec![lanes],
        };
        let any =
            conditions.iter().fold("zeroinitializer".to_owned(), |any, one| compute!(self, "or {masks} {any}, {one}"));
        conditions.push(self.negated(&any));
        conditions.iter().map(|condition| self.masked(condition)).collect()
    }

    /// All active lanes take one edge.
    fn take_edge(&self, targets: &[usize], edge: usize, transfers: &[Transfer]) {
        let route = self.region.flow.route(self.position.get(), targets, edge);
        let mask = self.mask.borrow();
        if route == Route::Direct {
            transfers.iter().for_each(|to| self.write_slot(&to.slot, &self.carrier(to.ty, to.uniformity), &to.name));
            self.write_slot("%mask", &self.vector(Type::I1), &mask);
        } else {
            self.wait(targets[edge], &mask, transfers);
        }
        self.follow(route, targets[edge]);
    }

    fn follow(&self, route: Route, target: usize) {
        match route {
            Route::Direct => put!(self, "br label %b{target}"),
            Route::Wait(next) => put!(self, "br label %g{next}"),
        }
    }

    fn wait(&self, target: usize, mask: &str, transfers: &[Transfer]) {
        for Transfer { slot, ty, uniformity, name } in transfers {
            match self.region.flow.divergent_joins[target] {
                true => self.blend_slot(slot, *ty, name, mask),
                false => self.write_slot(slot, &self.carrier(*ty, *uniformity), name),
            }
        }
        let slot = format!("%w{target}");
        let masks = self.vector(Type::I1);
        let earlier = self.read_slot(&slot, &masks);
        self.write_slot(&slot, &masks, &compute!(self, "or {masks} {earlier}, {mask}"));
    }
}
