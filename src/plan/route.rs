//! Which way a call goes. The answer follows from the shapes and the dictionary's crowding, never
//! from what is cached, so that the same call always gives the same bits.

use super::Profile;
use crate::Scalar;
use crate::dictionary::{Gram, Store};
use crate::kernel::CACHE_BYTES;
use crate::kernel::quantized::Quantized;
use crate::kernel::scores::Rule;

/// What a plan is made for.
#[derive(Clone, Copy)]
pub struct Call<'a, T: Scalar> {
    pub store: &'a Store<T>,
    pub profile: Profile,
    pub budget: usize,
}

#[derive(Clone, Copy)]
pub enum Load {
    /// This many signals, each with its own support.
    Separate(usize),
    /// The same, each under its own mask.
    Masked(usize),
    /// This many signals with one support.
    Joint(usize),
}

impl Load {
    pub fn separate(signals: usize, masked: bool) -> Self {
        if masked { Self::Masked(signals) } else { Self::Separate(signals) }
    }
}

#[derive(Clone, Copy)]
pub struct Route<'a, T: Scalar> {
    /// The table that pays for this call: at most one of the two.
    pub gram: Option<Gram<'a, T>>,
    pub screen: Option<&'a Quantized>,
    /// Whether a pursuit works on inner products rather than on the residual.
    pub in_products: bool,
    /// Whether snapshots are first compressed to as many as there are rows.
    pub compresses: bool,
}

/// What gives a step its products with all atoms.
#[derive(Clone, Copy, PartialEq)]
enum Source {
    WholeGram,
    GramOnDemand,
    Screen,
    Matrix,
}

/// With no table, a dozen signals at once keep rows of all atoms' overlaps, of up to this many bytes.
const LONGEST_ROW: usize = 64 << 10;

impl<'a, T: Scalar> Route<'a, T> {
    pub fn choose(call: &Call<'a, T>, load: Load) -> Self {
        let store = call.store;
        let (gram, screen) = match source(call, load) {
            Source::WholeGram => (Gram::whole(store, matches!(load, Load::Separate(2..))), None),
            Source::GramOnDemand => (Gram::on_demand(store), None),
            Source::Screen => (None, store.screen()),
            Source::Matrix => (None, None),
        };
        let is_small = store.dense().is_some() && screen.is_none() && store.count * size_of::<T>() <= LONGEST_ROW;
        let in_products = match call.profile {
            Profile::Projection(Rule::PositiveCorrelation) | Profile::General => false,
            Profile::Projection(_) => gram.is_some() || is_small,
            Profile::Matching | Profile::Path => gram.is_some(),
        };
        let compresses = match load {
            Load::Joint(signals) if call.profile != Profile::Path => {
                Costs::new(call, signals, false).favour_compression(call.profile)
            }
            _ => false,
        };
        Self { gram, screen, in_products, compresses }
    }
}

fn source<T: Scalar>(call: &Call<T>, load: Load) -> Source {
    let (store, (rows, count)) = (call.store, (call.store.rows, call.store.count));
    let Some(dense) = store.dense() else { return Source::Matrix };
    let bytes = size_of_val(dense.columns().data);
    let signals = if let Load::Separate(signals) | Load::Masked(signals) = load { signals } else { 1 };
    let costs = Costs::new(call, signals, matches!(load, Load::Masked(_)));
    let plain = if dense.has_screen() && !costs.crowd_out_screen() { Source::Screen } else { Source::Matrix };
    match (call.profile, load) {
        // A masked product reads only the observed rows, and a batch shares each product.
        (Profile::Projection(Rule::Correlation | Rule::Reduction), Load::Masked(8..)) if bytes <= CACHE_BYTES => {
            return Source::Matrix;
        }
        (_, Load::Masked(_)) => return if bytes <= CACHE_BYTES / 2 { Source::Matrix } else { plain },
        (Profile::Projection(Rule::PositiveCorrelation), _) => return plain,
        _ => {}
    }
    // Keeping a column costs little beside computing it, and a dictionary usually serves many calls.
    let kept = if count <= 16 * rows.max(16) && count <= 4096 { Source::GramOnDemand } else { Source::Matrix };
    let unscreened = match load {
        Load::Joint(_) => true,
        _ if plain == Source::Matrix => true,
        _ => bytes <= CACHE_BYTES / 2 && kept != Source::Matrix && (signals == 1 || costs.of(kept) < costs.of(plain)),
    };
    let otherwise = if unscreened { kept } else { plain };
    // On a tall dictionary, each step of FOCUSS would otherwise build the table again.
    let pays = costs.of(Source::WholeGram) < costs.of(otherwise) || (rows >= count && !call.profile.is_pursuit());
    if pays && Gram::fits(store) { Source::WholeGram } else { otherwise }
}

/// Nanoseconds per byte of operand, as measured on one core. Only their ratios matter.
const GEMM: f64 = 0.0035;
const FROM_CACHE: f64 = 0.012;
const FROM_MEMORY: f64 = 0.15;
/// About this much of a table stays in the last-level cache.
const SHARED_CACHE_BYTES: f64 = 12e6;

/// The sizes from which a call's time is estimated.
struct Costs {
    rows: f64,
    atoms: f64,
    signals: f64,
    picks: f64,
    /// Of one number.
    bytes: f64,
    parts: f64,
    masked: bool,
    /// The dictionary's, for ORMP. The screen cannot bound its scores among the neighbours of a pick.
    crowding: f64,
}

impl Costs {
    fn new<T: Scalar>(call: &Call<T>, signals: usize, masked: bool) -> Self {
        let (store, budget) = (call.store, call.budget);
        let is_ormp = matches!(call.profile, Profile::Projection(Rule::Reduction));
        let crowding = store.dense().filter(|_| is_ormp).map_or(0.0, |dense| dense.crowding);
        let rank = store.rows.min(store.count);
        let picks = if budget < rank { budget } else { rank.min(4.max(store.rows / 8)) } as f64;
        let (rows, atoms, signals) = (store.rows as f64, store.count as f64, signals as f64);
        Self { rows, atoms, signals, picks, bytes: size_of::<T>() as f64, parts: T::PARTS as f64, masked, crowding }
    }

    /// Whether scoring each pick's neighbours one by one takes longer than products with the whole matrix.
    fn crowd_out_screen(&self) -> bool {
        let Self { rows: m, atoms: n, signals, picks, bytes, .. } = *self;
        // In inner products, one read of the matrix serves several signals, or a lone one's guesses.
        let fewest = if self.masked { 1.0 } else { 3.0 };
        let served = if n * bytes <= LONGEST_ROW as f64 { signals.clamp(fewest, 12.0) } else { 1.0 };
        let reading = signals * picks / served * m * n * bytes * FROM_CACHE;
        self.crowding > 0.0 && self.of(Source::Matrix).max(reading) < self.of(Source::Screen)
    }

    /// Whether the snapshots that it saves repay Gram-Schmidt on the rows, in multiply-adds of GEMM.
    fn favour_compression(&self, profile: Profile) -> bool {
        let Self { rows: m, atoms: n, signals, picks, .. } = *self;
        let per_snapshot = n * (m + 7.0 * picks) * if profile.is_pursuit() { 1.0 } else { 16.0 };
        signals >= 2.0 * m && (signals - m) * per_snapshot > signals * m * (10.0 * m + 100.0) + 50_000.0
    }

    /// The time of the whole call, on a dictionary with no table yet.
    fn of(&self, source: Source) -> f64 {
        let Self { rows: m, atoms: n, signals, picks, bytes, parts, masked, crowding } = *self;
        let (column, steps) = (n * bytes, signals * picks);
        let passes = column * (signals * m * GEMM * parts + steps * (picks / 4.0 + 4.0) * FROM_CACHE);
        // Signals share the passes over the matrix that give their columns.
        let product = m * column * GEMM * (parts + 1.0 / signals) + 100.0;
        match source {
            Source::WholeGram => {
                let missed = (1.0 - SHARED_CACHE_BYTES / (n * column)).max(0.0) * FROM_MEMORY;
                let build = n * column * (0.5 * m * GEMM * parts + FROM_CACHE + missed) + 600.0;
                build + steps * column * missed + passes
            }
            Source::GramOnDemand => steps * n / (n + 0.6 * steps) * (product + column * FROM_MEMORY) + passes,
            Source::Matrix => steps * product + passes,
            // A step reads one byte per part, bounds each score, and orthogonalizes one atom.
            Source::Screen => {
                let step = (n * (m * parts + 40.0) + m * bytes * (2.5 * picks + 10.0)) * FROM_CACHE + 300.0;
                let neighbours = crowding * (3.5 * m * bytes * picks * FROM_CACHE + 250.0);
                steps * (step + neighbours * if masked { 2.0 } else { 1.0 })
            }
        }
    }
}
