//! The choice of a plan: the cheapest of those that a call allows.

use super::costs::Costs;
use super::tables::PANEL;
use super::{Call, Load, Machine, Plan, Profile, Rule, Source};
use crate::Scalar;
use crate::kernel::quantized::LONGEST;
use crate::kernel::{Element, padded};

/// The most atoms for the inner-product route, which keeps several numbers for each atom and pick.
const MOST_ATOMS_IN_PRODUCTS: usize = 1 << 17;
/// The same with no table and too few signals to share a product, in bytes of one number for each atom.
pub(super) const LONGEST_LONE_ROW: usize = 64 << 10;
/// The most memory for each of a dozen searches that share their products with the matrix.
const MOST_SEARCH_BYTES: f64 = 16e6;
/// The signals from which a product with the matrix runs at the speed of GEMM.
const SHARING: usize = 4;

impl Plan {
    /// A plan with this source, in the signals' own precision and with no limit on memory.
    pub fn with(source: Source, in_products: bool) -> Self {
        Self { source, in_products, single: false, room_for_gram: true, room_for_copy: true, compresses: false }
    }

    /// The cheapest plan for a call.
    pub fn choose<T: Scalar>(call: &Call, machine: &Machine) -> Self {
        let costs = Costs::new::<T>(call, machine);
        let compresses = matches!(call.load, Load::Joint(signals) if costs.favour_compression(signals));
        if !call.dense {
            return Self { compresses, ..Self::with(Source::Matrix, false) }.allowed_by::<T>(call);
        }
        let (usual, is_batch) = (without_whole_gram::<T>(call, machine, &costs), call.is_batch_of_projections());
        let row = call.atoms.saturating_mul(size_of::<T>());
        let in_products = usual == Source::GramOnDemand || row <= LONGEST_LONE_ROW;
        let mut best = call.fitted::<T>(Self::with(usual, in_products));

        if call.profile == Profile::Path {
            // The Lasso reads G only for one real signal at a time, and a few of those need few of its columns.
            if T::COMPLEX || call.grouped || matches!(call.load, Load::Joint(_)) {
                return call.fitted::<T>(Self::with(Source::Matrix, false));
            } else if call.load.supports() < SHARING && row.saturating_mul(call.rows) > 1 << 20 {
                return best;
            }
        }
        // On a tall dictionary, each step of FOCUSS would otherwise build the table again.
        let needs_gram = call.rows >= call.atoms && !call.profile.is_pursuit();
        let shares_products =
            is_batch && usual != Source::GramOnDemand && costs.of_search_in_bytes() <= MOST_SEARCH_BYTES;
        best.in_products |= shares_products && usual == Source::Matrix;
        let (mut least, searches_in_single) = (costs.of(&best), is_batch && T::EPS < T::Single::EPS);
        let offers = [
            (Source::Matrix, false, shares_products),
            (Source::Matrix, true, shares_products && searches_in_single),
            (Source::WholeGram, false, true),
            (Source::WholeGram, true, searches_in_single),
        ];
        for (source, single, _) in offers.into_iter().filter(|&(.., is_offered)| is_offered) {
            let plan = call.fitted::<T>(Self { single, ..Self::with(source, true) });
            let (has_table, cost) = (plan.source != Source::Matrix, costs.of(&plan));
            if (has_table && needs_gram) || ((has_table || shares_products) && cost < least) {
                (best, least) = (plan, cost);
            }
        }
        Self { compresses, ..best }.allowed_by::<T>(call)
    }

    /// This plan, less whatever has no meaning for the call.
    pub fn allowed_by<T: Scalar>(self, call: &Call) -> Self {
        let (projects, is_masked) = (call.projects(), matches!(call.load, Load::Masked(_)));
        let is_screenable = call.rows * T::PARTS <= LONGEST && !matches!(call.load, Load::Joint(_));
        let source = match self.source {
            Source::Screen if call.dense && is_screenable => Source::Screen,
            Source::Screen => Source::Matrix,
            _ if !call.dense || is_masked || call.profile == Profile::Projection(Rule::PositiveCorrelation) => {
                Source::Matrix
            }
            Source::PartOfGram(columns) if columns >= call.atoms => Source::WholeGram,
            Source::PartOfGram(_) if !(projects && self.in_products) => Source::Matrix,
            source => source,
        };
        let in_products = match (call.profile, source) {
            (_, Source::Screen) | (Profile::General, _) => false,
            (Profile::Projection(_), _) => self.in_products && projects,
            (Profile::Matching | Profile::Path, _) => source != Source::Matrix,
        };
        let is_double_batch = T::EPS < T::Single::EPS && call.load.supports() > 1;
        let single = self.single && is_double_batch && projects && in_products && source != Source::GramOnDemand;
        let compresses = self.compresses && matches!(call.load, Load::Joint(_)) && call.profile != Profile::Path;
        Self { source, in_products, single, compresses, ..self }
    }
}

impl Call {
    /// Whether the inner-product form of MMP and ORMP can serve.
    fn projects(&self) -> bool {
        let has_the_rule = matches!(self.profile, Profile::Projection(Rule::Correlation | Rule::Reduction));
        has_the_rule && self.dense && !self.grouped && self.atoms <= MOST_ATOMS_IN_PRODUCTS
    }

    fn is_batch_of_projections(&self) -> bool {
        self.projects() && self.load.supports() >= SHARING
    }

    /// A plan cut down to the call and its memory limit. Copies of the matrix may take half of that.
    fn fitted<T: Scalar>(&self, plan: Plan) -> Plan {
        let (mut plan, entries) = (plan.allowed_by::<T>(self), self.rows.saturating_mul(padded(self.atoms)));
        let copy = entries.saturating_mul(size_of::<T>());
        // A plan in single precision has two copies of half the size.
        plan.room_for_copy = copy <= self.table_bytes / 2;
        plan.single &= plan.room_for_copy;
        let room = self.table_bytes - if plan.room_for_copy { copy } else { 0 };
        let column = padded(self.atoms) * size_of::<T>();
        let halves = if plan.single { column / 2 } else { 0 };
        let columns = room / if plan.single { halves } else { column };
        plan.room_for_gram = room / (column + halves) >= self.atoms;
        if plan.source == Source::WholeGram && columns < self.atoms {
            plan.source = if columns >= PANEL { Source::PartOfGram(columns / PANEL * PANEL) } else { Source::Matrix };
        }
        plan.allowed_by::<T>(self)
    }
}

/// The source for a call that does not repay a table of G that is built at once.
fn without_whole_gram<T: Scalar>(call: &Call, machine: &Machine, costs: &Costs) -> Source {
    let Call { rows, atoms, .. } = *call;
    let is_small = rows * atoms * size_of::<T>() <= machine.private_cache / 2;
    let suits_screen = machine.suits_screen::<T>(rows, atoms) && !costs.crowd_out_screen();
    let plain = if suits_screen { Source::Screen } else { Source::Matrix };
    // Keeping a column costs little beside computing it, and a dictionary usually serves many calls.
    let keeps =
        atoms <= 16 * rows.max(16) && atoms <= 4096 && atoms * padded(atoms) * size_of::<T>() <= call.table_bytes;
    let kept = if keeps { Source::GramOnDemand } else { Source::Matrix };
    let cost = |source| costs.of(&Plan::with(source, true));
    match call.load {
        // A masked product reads only the observed rows.
        Load::Masked(_) if is_small => Source::Matrix,
        Load::Masked(_) => plain,
        _ if call.profile == Profile::Projection(Rule::PositiveCorrelation) => plain,
        Load::Joint(_) => kept,
        Load::Separate(_) if !suits_screen => kept,
        Load::Separate(signals) if is_small && keeps && (signals == 1 || cost(kept) < cost(plain)) => kept,
        Load::Separate(_) => plain,
    }
}
