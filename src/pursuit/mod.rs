//! The sequential methods: BMP, MMP and ORMP.
//!
//! MMP and ORMP differ only in their [`Rule`]. They run on explicit vectors in [`orthogonal`], or on
//! inner products alone in [`gram`], which hands back any signal that it cannot solve accurately.

mod bmp;
mod gram;
mod groups;
mod mmp;
mod non_negative;
mod ormp;
mod orthogonal;
mod scan;
mod screened;
mod search;

pub use self::bmp::Bmp;
pub use self::mmp::Mmp;
pub use self::ormp::Ormp;
pub use self::orthogonal::Pursuit;
pub use crate::kernel::scores::Rule;
use crate::problem::{Block, Emit};
use crate::{Error, Fit, Problem, Scalar, local};

/// MMP or ORMP on one problem.
pub fn solve<T: Scalar>(problem: &Problem<T>, rule: Rule) -> Result<Fit<T>, Error> {
    if let Some(fit) = local::pursue(problem, rule)? {
        return Ok(fit);
    }
    let mut fit = problem.empty_fit();
    problem.scratch(|pursuit: &mut Pursuit<T>| pursuit.run(problem, rule, &mut fit))?;
    Ok(fit)
}

/// MMP or ORMP on a block: in inner products if the plan has provided those.
fn solve_block<T: Scalar>(block: &Block<T>, rule: Rule, emit: Emit<T>) -> Result<(), Error> {
    gram::solve_block(block, rule, &|problem| solve(problem, rule), emit)
}
