//! Which Gram table a call uses, if any. The answer follows from shapes alone, never from what is
//! cached, so that the same call always gives the same bits.

use super::{Job, Method};
use crate::Scalar;
use crate::dictionary::Gram;
use crate::pursuit::Rule;

#[derive(Clone, Copy)]
pub enum Load {
    /// This many signals, each with its own support.
    Separate(usize),
    Joint,
}

/// Rough costs in nanoseconds per byte of operand, as measured on one core. Only ratios matter.
const GEMM: f64 = 0.0035;
const STREAM: f64 = 0.012;
const FRESH_MEMORY: f64 = 0.3;

/// The Gram table, if one pays for this call.
pub fn gram<'a, T: Scalar>(job: &Job<'a, T>, load: Load, masked: bool) -> Option<Gram<'a, T>> {
    if masked || matches!(job.method, Method::Orthogonal(Rule::PositiveCorrelation)) {
        return None;
    }
    let (store, (rows, count)) = (job.dict.store(), job.dict.shape());
    let (m, n, bytes, parts) = (rows as f64, count as f64, size_of::<T>() as f64, T::PARTS as f64);
    let (signals, screened) = match load {
        Load::Separate(signals) => (signals as f64, m * n * bytes > 512e3),
        Load::Joint => (1.0, false),
    };
    let (rank, budget) = (rows.min(count), job.stop.parts().1);
    let picks = if budget < rank { budget } else { rank.min(4.max(rows / 8)) } as f64;

    let product = m * n * bytes * STREAM;
    let build = n * n * bytes * (0.6 * m * GEMM * parts + FRESH_MEMORY);
    let tabled = n * bytes * (m * GEMM * parts + picks * (picks / 4.0 + 4.0) * STREAM);
    // Where a step needs a whole product anyway, keeping it costs little and helps later calls.
    let keeps_columns = !screened && count <= 16 * rows.max(16) && count <= 4096;
    let otherwise = if keeps_columns {
        (signals * picks).min(n) * (product + n * bytes * FRESH_MEMORY + 200.0) + signals * tabled
    } else {
        // A screened step reads one byte per part, and then spends some more on each atom's bound.
        signals * picks * (n * (m * parts + 24.0) * STREAM + 4.0 * m * picks * bytes * STREAM + 300.0)
    };
    // On a tall dictionary, each step of FOCUSS would otherwise build the table again.
    if build + signals * tabled < otherwise || (rows >= count && !job.method.is_pursuit()) {
        Gram::whole(store, signals > 1.0)
    } else {
        keeps_columns.then(|| Gram::on_demand(store)).flatten()
    }
}
