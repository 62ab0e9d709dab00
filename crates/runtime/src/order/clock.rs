//! Vector clocks over chains of commands.
//!
//! Commands are dealt into chains in which each is ordered after the one before. A clock says how far along each
//! chain is known to be complete. An in-order queue needs one chain, and a chain is free for any command once the
//! host has waited for its end, so there are only as many as there are independent commands in flight.

use smallvec::SmallVec;

/// Beyond this, independent commands share chains. That can hide a race but never invents one.
const MOST_CHAINS: usize = 64;

/// A command's place in its chain. Position 0 is before every command.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Step {
    pub chain: usize,
    pub position: u64,
}

#[derive(Clone, Debug, Default)]
pub struct Clock(SmallVec<[u64; 4]>);

impl Clock {
    pub const fn new() -> Self {
        Self(SmallVec::new_const())
    }

    fn get(&self, chain: usize) -> u64 {
        self.0.get(chain).copied().unwrap_or(0)
    }

    pub fn includes(&self, step: Step) -> bool {
        self.get(step.chain) >= step.position
    }

    pub fn include(&mut self, step: Step) {
        if self.0.len() <= step.chain {
            self.0.resize(step.chain + 1, 0);
        }
        self.0[step.chain] = self.0[step.chain].max(step.position);
    }

    pub fn join(&mut self, other: &Self) {
        for (chain, &position) in other.0.iter().enumerate().rev() {
            self.include(Step { chain, position });
        }
    }
}

/// The last step of every chain.
pub struct Chains {
    ends: Clock,
    shared: usize,
}

impl Chains {
    pub const fn new() -> Self {
        Self { ends: Clock::new(), shared: 0 }
    }

    /// Whether a clock includes every step so far.
    pub fn are_all_in(&self, clock: &Clock) -> bool {
        self.ends.0.iter().enumerate().all(|(chain, &end)| clock.get(chain) >= end)
    }

    /// A step for a command that comes after `dependencies` and everything in `known`.
    pub fn extend(&mut self, mut dependencies: impl Iterator<Item = Step>, known: &Clock) -> Step {
        let ends = &self.ends;
        let continued = dependencies.find(|step| step.position != 0 && ends.get(step.chain) == step.position);
        let free = || (0..MOST_CHAINS).find(|&chain| known.get(chain) == ends.get(chain));
        let chain = continued.map(|step| step.chain).or_else(free).unwrap_or_else(|| {
            self.shared = (self.shared + 1) % MOST_CHAINS;
            self.shared
        });
        let step = Step { chain, position: self.ends.get(chain) + 1 };
        self.ends.include(step);
        step
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_independent_commands_need_new_chains() {
        let (mut chains, mut host) = (Chains::new(), Clock::new());
        let first = chains.extend([].into_iter(), &host);
        let second = chains.extend([first].into_iter(), &host);
        let branch = chains.extend([first].into_iter(), &host);
        assert_eq!((first.chain, second.chain, branch.chain), (0, 0, 1));

        host.include(second);
        assert!(host.includes(first) && !host.includes(branch));
        assert_eq!(chains.extend([].into_iter(), &host), Step { chain: 0, position: 3 });
    }

    #[test]
    fn clocks_stay_small() {
        let mut chains = Chains::new();
        assert!((0..1000).all(|_| chains.extend([].into_iter(), &Clock::new()).chain < MOST_CHAINS));
    }
}
