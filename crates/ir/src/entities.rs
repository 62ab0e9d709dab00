//! Typed indices, which Cranelift calls entity references.

macro_rules! entities {
    ($($(#[$doc:meta])* $name:ident,)*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
        pub struct $name(pub u32);
        cranelift_entity::entity_impl!($name);
    )*};
}

entities! {
    /// A constant, a block parameter or an instruction's result. It belongs to one function.
    Value,
    BlockId,
    FunctionId,
    VariableId,
    SubObjectId,
    /// The default is the unknown location.
    SourceLocId,
    /// An instrumented instruction. `clsan-passes` keeps the table that describes each.
    SiteId,
}
