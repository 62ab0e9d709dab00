//! Gives the variables that [`clsan_passes::values`] chooses for a site their values in one work-item.

use std::sync::Arc;

use clsan_diagnostic::VariableValue;
use clsan_ir::abi::FINISHED;
use clsan_ir::{Query, SiteId};
use clsan_passes::values::{Explaining, Failed, Formula, Position, explain};
use clsan_passes::{Decision, SiteKind};
use smallvec::SmallVec;

use crate::api::{Argument, NdRange, WorkItem};
use crate::exec::{Machine, RunContext};
use crate::races::ASYNC_COPY_ITEM;

/// The slots of one site's variables, as they were at some time. An undefined value is `None`.
#[derive(Clone, Default)]
pub struct Kept(SmallVec<[(u32, Option<u64>); 2]>);

impl Kept {
    /// The work-item must be at the site: running, or waiting for the others if that is a sync point.
    pub fn read(machine: &Machine, site: u32, local: u32) -> Self {
        if machine.run.prepared.variables.slots == 0 {
            return Self::default();
        }
        let variables = explaining(machine, site, local);
        let slots = variables.iter().filter_map(|variable| variable.slot);
        Self(slots.map(|slot| (slot, machine.read_kept(local as usize, slot))).collect())
    }
}

/// The variables behind a site. Those that `kept` lacks are left out, unless they follow from the work-item's ids.
pub fn values_at(machine: &Machine, site: u32, item: WorkItem, kept: &Kept) -> Vec<VariableValue> {
    let value_of = |variable: &Explaining| {
        let bits = match (&variable.formula, variable.slot) {
            (Some(formula), _) => formula.evaluate(&|leaf| leaf_value(&machine.run, item, leaf)),
            (_, Some(slot)) => kept.0.iter().find(|(known, _)| *known == slot)?.1,
            _ => None,
        };
        Some(VariableValue {
            name: variable.name.clone(),
            value: bits.map_or(VariableValue::UNDEFINED.into(), |bits| variable.layout.format_bits(bits)),
            function: variable.function.clone(),
            earlier: variable.is_earlier,
            minor: variable.is_minor,
            work_item: None,
        })
    };
    explaining(machine, site, item.local).iter().filter_map(value_of).collect()
}

fn explaining(machine: &Machine, site: u32, local: u32) -> Arc<[Explaining]> {
    let RunContext { code, module, info, prepared, .. } = machine.run;
    if local == ASYNC_COPY_ITEM {
        return Arc::default();
    }
    let loc = code.loc(site);
    let failed = match code.sync_at(site).is_none().then(|| &code.site(site).kind) {
        None => match machine.sync_point_ids.get(local as usize) {
            Some(&FINISHED) => Failed::Sync(loc, Position::Finished),
            Some(&id) => Failed::Sync(loc, Position::Waiting(machine.sync_point(id).loc)),
            None => return Arc::default(),
        },
        Some(SiteKind::Access(_)) => Failed::Access(SiteId(site)),
        Some(SiteKind::Decision(Decision::Address)) => Failed::Address(loc),
        Some(SiteKind::Decision(Decision::Branch) | SiteKind::Loop { .. }) => Failed::Branch(loc),
        Some(_) => Failed::Operation(loc),
    };
    let find = || explain(module, info, &prepared.code, &prepared.locs, &prepared.variables, failed).into();
    code.explaining.lock().entry(failed).or_insert_with(find).clone()
}

fn leaf_value(run: &RunContext, item: WorkItem, leaf: &Formula) -> Option<u64> {
    match *leaf {
        Formula::Query(query, dimension) => answer(run.launch.range, item, query, dimension.into()),
        Formula::Argument { index, offset, size } => {
            let Argument::Value(bytes) = run.launch.arguments.get(index)? else { return None };
            let own = bytes.get(offset as usize..)?.get(..size as usize)?;
            Some(own.iter().rfold(0, |bits, &byte| bits << 8 | u64::from(byte)))
        }
        _ => None,
    }
}

fn answer(range: NdRange, item: WorkItem, query: Query, axis: usize) -> Option<u64> {
    let (group, size) = range.group(item.group);
    let global = range.global_id(item)[axis];
    Some(match query {
        Query::LocalId => global.wrapping_sub(range.offset[axis]) - group[axis] * range.local[axis],
        Query::LocalLinearId => item.local.into(),
        Query::GlobalId => global,
        Query::GroupId => group[axis],
        Query::LocalSize => size[axis],
        Query::EnqueuedLocalSize => range.local[axis],
        Query::GlobalSize => range.global[axis],
        Query::GlobalOffset => range.offset[axis],
        Query::GroupCount => range.group_counts()[axis],
        Query::Dimensions => range.dimensions.into(),
        Query::SubGroupShift | Query::RequiredSubGroupSize => return None,
    })
}
