//! The ways in which one kernel can be instrumented.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tier {
    /// Asks the executor about every access, explains every mistake and goes on after it.
    Careful,
    /// Checks inline, and gives the launch up at the first doubt.
    Fast,
}

/// What fast code must be ready to do for an object. Code that is ready for more serves a launch that needs less.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Watch {
    pub reads: bool,
    pub writes: bool,
    /// A read may find unwritten bytes.
    pub unwritten: bool,
}

impl Watch {
    pub const ALL: Self = Self { reads: true, writes: true, unwritten: true };

    pub fn union(self, other: Self) -> Self {
        Self {
            reads: self.reads | other.reads,
            writes: self.writes | other.writes,
            unwritten: self.unwritten | other.unwritten,
        }
    }
}

/// Bounds are always checked, since a stray access would harm the program.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Variant {
    pub tier: Tier,
    pub races: bool,
    pub unwritten: bool,
    pub arithmetic: bool,
    /// By object. Objects past its end are watched in full.
    pub watches: Vec<Watch>,
}

impl Variant {
    /// `object` is `None` when it is known only at run time.
    pub fn watch(&self, object: Option<u32>) -> Watch {
        object.and_then(|object| self.watches.get(object as usize)).copied().unwrap_or(Watch::ALL)
    }
}
