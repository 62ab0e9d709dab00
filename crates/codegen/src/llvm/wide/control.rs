//! Moves lanes from node to node. `%b3` runs node 3, and `%g3` first gathers the lanes that wait for it.

use clsan_ir::{Terminator, Type, Value};
use clsan_passes::vectorise::{Node, Route, Uniformity};

use super::WidePrinter;

/// A value on its way into a stack slot.
struct Transfer {
    slot: String,
    ty: Type,
    shape: Uniformity,
    name: String,
}

impl WidePrinter<'_> {
    pub(super) fn node(&self, position: usize) {
        let flow = &self.wide.flow;
        let masks = self.vector(Type::I1);
        self.position.set(position);
        self.at_hand.take();
        if flow.gathers[position] {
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
        self.mask.replace(if flow.waiting[position].is_empty() {
            "%all".into()
        } else {
            self.read_slot("%mask", &masks)
        });
        match self.wide.order.nodes[position] {
            Node::Block(block) => {
                let block = self.function.block(block);
                for &param in &block.params {
                    let ty = self.carrier(self.function.ty(param), self.wide.shape(param));
                    let passed = self.read_slot(&format!("%p{}", param.0), &ty);
                    put!(self, "%v{} = bitcast {ty} {passed} to {ty}", param.0);
                    self.pass_out(param);
                }
                block.insts.iter().for_each(|inst| self.inst(inst));
                self.leave(&block.end);
            }
            Node::LoopEnd(header) => {
                let transfers = self.function.block(header).params.iter().enumerate().map(|(index, &param)| {
                    let ty = self.function.ty(param);
                    let waited = self.wide.next_round_shape(header, index);
                    let shape = self.wide.shape(param);
                    let name = self.read_slot(&format!("%n{}", param.0), &self.carrier(ty, waited));
                    let name = match (waited, shape) {
                        (Uniformity::Step(step), Uniformity::Varying) => self.stepping(&name, ty, step),
                        _ => name,
                    };
                    Transfer { slot: format!("%p{}", param.0), ty, shape, name }
                });
                self.take_edge(&[self.wide.order.position(header)], 0, &transfers.collect::<Vec<_>>());
            }
            Node::Exit if self.executable.sync_points.is_empty() => {}
            Node::Exit => {
                let sync_point_ids = self.read_slot("%stop", &self.vector(Type::I32));
                let address = self.compute("getelementptr i32, ptr %stops, i64 %item");
                self.store_run(&address, Type::I32, self.lanes, &sync_point_ids, "%all");
            }
        }
    }

    pub(super) fn clear_waiting(&self, position: usize) {
        self.write_slot(&format!("%w{position}"), &self.vector(Type::I1), "zeroinitializer");
    }

    fn transfer(&self, slot: String, value: Value, shape: Uniformity) -> Transfer {
        let name = if shape == Uniformity::Varying { self.lanes_of(value) } else { self.first_of(value) };
        Transfer { slot, ty: self.function.ty(value), shape, name }
    }

    fn leave(&self, end: &Terminator) {
        let position = self.position.get();
        let targets = self.wide.order.targets(self.function, position);
        if let Terminator::Return(values) = end {
            let stop = values.iter().filter(|_| !self.executable.sync_points.is_empty());
            let stop: Vec<_> = stop.map(|&stop| self.transfer("%stop".into(), stop, Uniformity::Varying)).collect();
            return self.take_edge(&targets, 0, &stop);
        }
        let transfers = end.edges().iter().zip(&targets).map(|(edge, &target)| {
            let pairs = edge.args.iter().zip(&self.function.block(edge.target).params).enumerate();
            let transfers = pairs.map(|(index, (&arg, &param))| match self.wide.order.nodes[target] {
                Node::LoopEnd(header) => {
                    self.transfer(format!("%n{}", param.0), arg, self.wide.next_round_shape(header, index))
                }
                _ => self.transfer(format!("%p{}", param.0), arg, self.wide.shape(param)),
            });
            transfers.collect::<Vec<_>>()
        });
        let transfers: Vec<_> = transfers.collect();
        if self.wide.flow.splits[position] {
            for ((mask, &target), transfers) in self.split_mask(end).iter().zip(&targets).zip(&transfers) {
                self.wait(target, mask, transfers);
            }
            return self.follow(self.wide.flow.route(position, &targets, 0), 0);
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
                let is = |&case| {
                    self.compute(format_args!(
                        "icmp eq {} {lanes}, {}",
                        self.vector(ty),
                        self.widely(|| self.number(ty, case))
                    ))
                };
                cases.iter().map(is).collect()
            }
            _ => vec![lanes],
        };
        let any = conditions
            .iter()
            .fold("zeroinitializer".to_owned(), |any, one| self.compute(format_args!("or {masks} {any}, {one}")));
        conditions.push(self.negated(&any));
        conditions.iter().map(|condition| self.masked(condition)).collect()
    }

    /// All running lanes take one edge.
    fn take_edge(&self, targets: &[usize], edge: usize, transfers: &[Transfer]) {
        let route = self.wide.flow.route(self.position.get(), targets, edge);
        let mask = self.mask.borrow();
        if route == Route::Direct {
            transfers.iter().for_each(|to| self.write_slot(&to.slot, &self.carrier(to.ty, to.shape), &to.name));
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
        for Transfer { slot, ty, shape, name } in transfers {
            match self.wide.flow.mixes[target] {
                true => self.blend_slot(slot, *ty, name, mask),
                false => self.write_slot(slot, &self.carrier(*ty, *shape), name),
            }
        }
        let slot = format!("%w{target}");
        let masks = self.vector(Type::I1);
        let earlier = self.read_slot(&slot, &masks);
        self.write_slot(&slot, &masks, &self.compute(format_args!("or {masks} {earlier}, {mask}")));
    }
}
