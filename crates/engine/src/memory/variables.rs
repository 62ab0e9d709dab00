//! The memory of a program's global and constant variables.

use std::sync::Arc;

use clsan_ir::{EntityRef, Module, Space, VariableId};
use clsan_passes::MAX_ALIGN;

use super::{Allocation, Region, RegionKind};

/// By variable.
pub struct ProgramVariables(Vec<Option<Region>>);

impl ProgramVariables {
    pub fn new(module: &Module) -> Option<Self> {
        let mut regions = vec![None; module.variables.len()];
        // Constants get their own allocation, so that they need no race checks when a kernel writes a variable.
        for space in [Space::Constant, Space::Global] {
            let mut end = 0u64;
            let mut greatest_align = MAX_ALIGN;
            let mut placed = Vec::new();
            for (index, variable) in module.variables.iter().enumerate().filter(|(_, found)| found.space == space) {
                let align = variable.align.checked_next_power_of_two()?;
                greatest_align = greatest_align.max(align);
                end = end.checked_next_multiple_of(align)?;
                placed.push((index, end as usize, variable.size as usize));
                end = end.checked_add(variable.size)?.checked_add(1)?.checked_next_multiple_of(MAX_ALIGN)?;
            }
            if placed.is_empty() {
                continue;
            }
            let bytes = end.checked_add(greatest_align - MAX_ALIGN)? as usize;
            let allocation = Arc::new(Allocation::new(bytes)?);
            allocation.mark_written(0..bytes);
            let skew = allocation.as_ptr().align_offset(greatest_align as usize);
            for (index, offset, size) in placed {
                regions[index] = Some(Region {
                    allocation: allocation.clone(),
                    offset: skew + offset,
                    size,
                    kind: RegionKind::Buffer,
                    readable: true,
                    writable: space == Space::Global,
                    created: Default::default(),
                    clause: None,
                    released: None,
                });
            }
        }
        let variables = Self(regions);
        variables.initialise(module);
        Some(variables)
    }

    fn initialise(&self, module: &Module) {
        for (id, region) in self.iter() {
            let variable = &module.variables[id.index()];
            let mut bytes = variable.initial.clone();
            for relocation in &variable.relocations {
                let address =
                    self.get(relocation.target).map_or(0, Region::start).wrapping_add_signed(relocation.addend);
                let slot = relocation.offset as usize..relocation.offset as usize + size_of::<u64>();
                bytes.resize(bytes.len().max(slot.end), 0);
                bytes[slot].copy_from_slice(&address.to_le_bytes());
            }
            bytes.truncate(region.size);
            region.bytes().slice(0..bytes.len()).write(&bytes);
        }
    }

    pub fn get(&self, variable: VariableId) -> Option<&Region> {
        self.0[variable.index()].as_ref()
    }

    pub fn holds(&self, address: u64) -> bool {
        self.iter().any(|(_, region)| address.wrapping_sub(region.start()) < region.size as u64)
    }

    pub fn iter(&self) -> impl Iterator<Item = (VariableId, &Region)> {
        self.0.iter().enumerate().filter_map(|(index, region)| Some((VariableId::new(index), region.as_ref()?)))
    }
}
