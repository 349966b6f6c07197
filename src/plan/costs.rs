//! Estimates of a call's time, in nanoseconds on one core. Only their ratios matter.

use super::choice::LONGEST_LONE_ROW;
use super::{Call, Load, Machine, Plan, Profile, Rule, Source};
use crate::kernel::Element;

/// Per byte that is read.
const FROM_CACHE: f64 = 0.012;
const FROM_MEMORY: f64 = 0.15;

#[derive(Clone, Copy)]
pub struct Costs {
    rows: f64,
    atoms: f64,
    /// That each have their own support.
    signals: f64,
    picks: f64,
    /// Of one number.
    bytes: f64,
    parts: f64,
    masked: bool,
    is_pursuit: bool,
    /// The dictionary's, for ORMP. The screen cannot bound its scores among the neighbours of a pick.
    crowding: f64,
    /// Per multiply-add and byte of its operand.
    gemm: f64,
    /// About this much of a table stays in the last-level cache.
    cached: f64,
}

impl Costs {
    pub fn new<T: Element>(call: &Call, machine: &Machine) -> Self {
        let rank = call.rows.min(call.atoms);
        Self {
            rows: call.rows as f64,
            atoms: call.atoms as f64,
            signals: call.load.supports() as f64,
            picks: if call.budget < rank { call.budget } else { rank.min(4.max(call.rows / 8)) } as f64,
            bytes: size_of::<T>() as f64,
            parts: T::PARTS as f64,
            masked: matches!(call.load, Load::Masked(_)),
            is_pursuit: call.profile.is_pursuit(),
            crowding: if call.profile == Profile::Projection(Rule::Reduction) { call.crowding } else { 0.0 },
            gemm: (0.17 / machine.vector as f64).max(0.0035),
            cached: 0.5 * machine.shared_cache as f64,
        }
    }

    /// Whether scoring each pick's neighbours one by one takes longer than products with the whole matrix.
    pub fn crowd_out_screen(&self) -> bool {
        let Self { rows: m, atoms: n, signals, picks, bytes, .. } = *self;
        // In inner products, one read of the matrix serves several signals, or a lone one's guesses.
        let fewest = if self.masked { 1.0 } else { 3.0 };
        let served = if n * bytes <= LONGEST_LONE_ROW as f64 { signals.clamp(fewest, 12.0) } else { 1.0 };
        let reading = signals * picks / served * m * n * bytes * FROM_CACHE;
        self.crowding > 0.0 && self.search(Source::Matrix, bytes).max(reading) < self.search(Source::Screen, bytes)
    }

    /// Whether the snapshots that it saves repay Gram-Schmidt on the rows, in multiply-adds of GEMM.
    pub fn favour_compression(&self, snapshots: usize) -> bool {
        let (Self { rows: m, atoms: n, picks, .. }, snapshots) = (*self, snapshots as f64);
        let per_snapshot = n * (m + 7.0 * picks) * if self.is_pursuit { 1.0 } else { 16.0 };
        snapshots >= 2.0 * m && (snapshots - m) * per_snapshot > snapshots * m * (10.0 * m + 100.0) + 50_000.0
    }

    /// The memory of one signal's search in inner products.
    pub fn of_search_in_bytes(&self) -> f64 {
        self.atoms * (self.picks + 3.0) * self.bytes
    }

    /// The time of the whole call, on a dictionary with no table yet.
    pub fn of(&self, plan: &Plan) -> f64 {
        let Self { rows: m, atoms: n, signals, picks, bytes, parts, .. } = *self;
        if !plan.single {
            return self.search(plan.source, bytes);
        }
        // Two rounds of refinement, each with two passes over the support and two triangular solves.
        let settling = picks * (4.0 * m * bytes * FROM_CACHE + 2.0 * parts * picks + 60.0) + 150.0;
        // Under a mask, Aᴴb is also found in double precision, and each atom's gain is converted.
        let masking = if self.masked { n * (m * bytes * self.gemm * parts / 2.0 + 0.5) } else { 0.0 };
        self.search(plan.source, bytes / 2.0) + signals * (settling + masking) + m * n * bytes * FROM_MEMORY + 2000.0
    }

    /// The search, in numbers of this many bytes.
    fn search(&self, source: Source, bytes: f64) -> f64 {
        let Self { rows: m, atoms: n, signals, picks, parts, gemm, .. } = *self;
        let (column, steps) = (n * bytes, signals * picks);
        let missed = |table: f64| (1.0 - self.cached / table).max(0.0) * FROM_MEMORY;
        let passes = column * (signals * m * gemm * parts + steps * (picks / 2.0 + 5.0) * FROM_CACHE);
        // Signals share the passes over the matrix that give their columns.
        let product = m * column * (gemm * parts + (gemm + missed(m * column) / 3.0) / signals.min(12.0)) + 100.0;
        let from_table = |columns: f64| {
            let (share, missed) = (columns / n, missed(columns * column));
            // A large table's pages are touched for the first time, and half of it is mirrored.
            let build = columns * column * ((1.0 - share / 2.0) * m * gemm * parts + FROM_CACHE + 5.0 * missed) + 600.0;
            build + steps * (share * column * missed / 2.0 + (1.0 - share) * product) + passes
        };
        match source {
            Source::WholeGram => from_table(n),
            Source::PartOfGram(columns) => from_table(columns as f64),
            Source::GramOnDemand => steps * n / (n + 0.6 * steps) * (product + column * FROM_MEMORY) + passes,
            Source::Matrix => steps * product + passes,
            // A step reads one byte per part, bounds each score, and orthogonalizes one atom.
            Source::Screen => {
                let reading = n * m * parts * 5.0 * gemm * parts;
                let step = reading + (40.0 * n + m * bytes * (2.5 * picks + 10.0)) * FROM_CACHE + 300.0;
                let neighbours = self.crowding * (3.5 * m * bytes * picks * FROM_CACHE + 250.0);
                steps * (step + neighbours * if self.masked { 2.0 } else { 1.0 })
            }
        }
    }
}
