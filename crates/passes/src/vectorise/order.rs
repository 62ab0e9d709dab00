//! A topological order of the blocks, ignoring back edges, in which each loop is contiguous.

use clsan_ir::graph::Cfg;
use clsan_ir::{BlockId, EntityRef, Function, Terminator};

use crate::analysis::loops::blocks_of;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Node {
    Block(BlockId),
    /// The single latch of this header's loop, where the lanes that take a back edge reconverge.
    LoopEnd(BlockId),
    /// Where the lanes that have returned wait.
    Exit,
}

pub struct BlockOrder {
    pub nodes: Vec<Node>,
    /// By block.
    positions: Vec<usize>,
    /// By a header's position: that of its loop's end.
    ends: Vec<usize>,
    /// By position: those of the headers of the loops around it, outermost first.
    loops: Vec<Vec<usize>>,
}

impl BlockOrder {
    /// `None` when a loop is irreducible.
    pub fn new(function: &Function) -> Option<Self> {
        let cfg = Cfg::new(function);
        // By block: the ranks of the headers around it. Sorting by these, then by its own rank, gives the order.
        let mut paths = vec![Vec::new(); function.blocks.len()];
        let mut keyed = vec![(vec![usize::MAX], Node::Exit)];
        for (rank, &header) in cfg.order.iter().enumerate() {
            let entries = cfg.predecessors[header.index()].iter().copied();
            let latches: Vec<BlockId> = entries.filter(|&from| cfg.is_back_edge(from, header)).collect();
            if !latches.is_empty() {
                latches.iter().all(|&latch| cfg.dominates(header, latch)).then_some(())?;
                blocks_of(&cfg, header, &latches).into_iter().for_each(|block| paths[block.index()].push(rank));
                keyed.push(([&paths[header.index()][..], &[usize::MAX]].concat(), Node::LoopEnd(header)));
            }
            keyed.push(([&paths[header.index()][..], &[rank]].concat(), Node::Block(header)));
        }
        keyed.sort_by(|a, b| a.0.cmp(&b.0));
        let mut positions = vec![0; function.blocks.len()];
        let mut ends = vec![0; keyed.len()];
        for (position, (_, node)) in keyed.iter().enumerate() {
            match node {
                Node::Block(block) => positions[block.index()] = position,
                Node::LoopEnd(header) => ends[positions[header.index()]] = position,
                Node::Exit => {}
            }
        }
        let around =
            |key: &[usize]| key[..key.len() - 1].iter().map(|&rank| positions[cfg.order[rank].index()]).collect();
        let loops = keyed.iter().map(|(key, _)| around(key)).collect();
        Some(Self { nodes: keyed.into_iter().map(|(_, node)| node).collect(), positions, ends, loops })
    }

    pub fn position(&self, block: BlockId) -> usize {
        self.positions[block.index()]
    }

    pub fn is_header(&self, position: usize) -> bool {
        self.ends[position] != 0
    }

    /// The position of each of a node's successors.
    pub fn targets(&self, function: &Function, from: usize) -> Vec<usize> {
        match self.nodes[from] {
            Node::Exit => Vec::new(),
            Node::LoopEnd(header) => vec![self.position(header)],
            Node::Block(block) if matches!(function.block(block).end, Terminator::Return(_)) => {
                vec![self.nodes.len() - 1]
            }
            Node::Block(block) => {
                let targets = function.block(block).end.edges().iter().map(|edge| self.position(edge.target));
                targets.map(|target| if target <= from { self.ends[target] } else { target }).collect()
            }
        }
    }

    /// The positions of the headers of the loops around a position.
    pub fn loops_around(&self, position: usize) -> &[usize] {
        &self.loops[position]
    }

    /// The positions of the headers of the loops that are around one position but not the other.
    pub fn loops_left(&self, from: usize, to: usize) -> impl Iterator<Item = usize> {
        self.loops[from].iter().copied().filter(move |&header| !(header..=self.ends[header]).contains(&to))
    }
}
