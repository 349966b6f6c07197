//! Whether a call uses the Gram table. The answer follows from shapes alone, never from what is
//! cached, so that the same call always gives the same bits.

use super::{Job, Method};
use crate::Scalar;
use crate::dictionary::{Atoms, Gram};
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

/// The Gram table, built if need be, if it pays for this call.
pub fn gram<'a, T: Scalar>(job: &Job<'a, T>, load: Load, masked: bool) -> Option<&'a Gram<T>> {
    let wanted = !masked && !matches!(job.method, Method::Orthogonal(Rule::PositiveCorrelation)) && pays(job, load);
    wanted.then(|| Atoms::whole(job.dict.store()).gram(matches!(load, Load::Separate(2..)))).flatten()
}

fn pays<T: Scalar>(job: &Job<T>, load: Load) -> bool {
    let (rows, count) = job.dict.shape();
    let (m, n, bytes) = (rows as f64, count as f64, size_of::<T>() as f64);
    let build = n * n * bytes * (0.6 * m * GEMM * T::PARTS as f64 + FRESH_MEMORY);
    // A table that is this quick to build is worth it for the calls that are likely to follow.
    let (signals, affordable) = match load {
        Load::Separate(signals) => (signals as f64, 8e4 * bytes),
        Load::Joint => (1.0, 1.5e6 * bytes),
    };
    // On a tall dictionary, each step of FOCUSS would otherwise build the table again.
    if (build <= affordable && count <= 16 * rows.max(16)) || (rows >= count && !job.method.is_pursuit()) {
        return true;
    }
    let budget = job.stop.parts().1.min(rows).min(count);
    let picks = if budget < rows.min(count) { budget } else { budget.min(4.max(rows / 8)) } as f64;
    // A screened step reads one byte per part, and then spends some more on each atom's bound.
    let explicit = picks * (n * (m * T::PARTS as f64 + 24.0) * STREAM + 4.0 * m * picks * bytes * STREAM + 300.0);
    let tabled = n * bytes * (m * GEMM * T::PARTS as f64 + picks * (picks / 4.0 + 4.0) * STREAM);
    build + signals * tabled < signals * explicit
}
