//! Every choice of route, and every machine constant.

mod choice;
mod costs;
pub(crate) mod focuss;
pub(crate) mod lasso;
pub(crate) mod local;
mod machine;
pub(crate) mod matching;
pub(crate) mod pursuit;
pub(crate) mod tables;

pub use self::machine::Machine;
pub(crate) use self::machine::check_environment;
pub use crate::kernel::scores::Rule;

/// Which way a call goes. It follows from the [`Call`] and the [`Machine`], never from what is
/// cached, so that the same call always gives the same bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Plan {
    /// What gives a step its products with all atoms.
    pub source: Source,
    /// Whether a pursuit works on inner products rather than on the residual.
    pub in_products: bool,
    /// Whether double-precision signals are searched in single precision, and then settled in double.
    pub single: bool,
    /// Whether there is room for all of G in the signals' own precision, should a solver come to need it.
    pub room_for_gram: bool,
    /// Whether there is room to keep a transposed copy of the matrix.
    pub room_for_copy: bool,
    /// Whether snapshots are first compressed to as many as there are rows.
    pub compresses: bool,
}

/// What gives a step its products with all atoms.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Source {
    /// All of G = AᴴA, built at once.
    WholeGram,
    /// This many of its first columns. The others are computed each time that they are needed.
    PartOfGram(usize),
    /// Columns of G that are computed when they are first needed, and kept.
    GramOnDemand,
    /// Bounds from a copy of one byte per entry, and exact products for the atoms that can win.
    Screen,
    /// The dictionary itself.
    Matrix,
}

/// What a plan is made for.
#[derive(Clone, Copy, Debug)]
pub struct Call {
    /// m.
    pub rows: usize,
    /// n.
    pub atoms: usize,
    /// Whether the dictionary is a stored matrix.
    pub dense: bool,
    /// Whether its atoms are picked in groups.
    pub grouped: bool,
    /// About how many atoms lie too near each one for the screen to tell them apart.
    pub crowding: f64,
    /// The most memory that its tables may take.
    pub table_bytes: usize,
    /// The selector's.
    pub profile: Profile,
    /// The most atoms for one signal.
    pub budget: usize,
    /// The signals.
    pub load: Load,
}

/// The signals of a call.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Load {
    /// This many, each with its own support.
    Separate(usize),
    /// The same, each under its own mask.
    Masked(usize),
    /// This many with one support.
    Joint(usize),
}

impl Load {
    pub(crate) fn separate(signals: usize, masked: bool) -> Self {
        if masked { Self::Masked(signals) } else { Self::Separate(signals) }
    }

    /// How many supports are searched for.
    pub(crate) fn supports(self) -> usize {
        if let Self::Separate(signals) | Self::Masked(signals) = self { signals } else { 1 }
    }
}

/// What the owner of a dictionary has said about its plans.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Settings {
    pub table_bytes: usize,
    /// For tests: the plan of every call, as far as the call allows.
    pub forced: Option<Plan>,
}

impl Default for Settings {
    fn default() -> Self {
        Self { table_bytes: if usize::BITS >= 64 { 1 << 30 } else { 1 << 28 }, forced: None }
    }
}

/// The kind of work that a selector does, from which the plan follows.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Profile {
    /// Products with all atoms and least-squares fits, so many that one signal is worth a task.
    General,
    /// Cheap steps that each update Aᴴr by one column of the Gram matrix.
    Matching,
    /// Steps that each project the signal off one more atom, picked by this rule.
    Projection(Rule),
    /// As `Matching`, but atoms also leave, and snapshots must be seen as they were given.
    Path,
}

impl Profile {
    /// Whether a solve is a short run of steps.
    pub(crate) fn is_pursuit(self) -> bool {
        self != Self::General
    }
}
