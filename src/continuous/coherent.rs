//! Sources that share a waveform, as a signal and its echoes do.
//!
//! Least squares gives each source an amplitude per snapshot, and so fits noise in all of them. If the
//! sources fill only a few principal components of the snapshots, a search in those alone resolves more.

use nalgebra::DMatrix;

use super::model::Solution;
use super::search::Search;
use crate::{Error, Scalar};

/// The principal components take cubic time, so there is a limit on the snapshots or samples, whichever are fewer.
const MAX_RANK: usize = 256;
/// A principal component holds signal if it has this many times the most energy that noise gives one.
const CLEAR: f64 = 3.0;

/// A fit of the principal components, if it has more sources than there are of those and is no worse
/// on all snapshots than the `fit` of those. Its misfit and its amplitudes are of the components alone.
pub fn refit<W: Scalar<Part = f64>>(
    search: &mut Search<W>,
    empty: &Solution<W>,
    fit: &Solution<W>,
) -> Result<Option<Solution<W>>, Error> {
    let (rule, (rows, columns)) = (search.rule.clone(), empty.residual.shape());
    let is_noisy = rule.goal.auto && !rule.is_met(fit.misfit, fit.count());
    if !is_noisy || fit.count() == 0 || !(2..=MAX_RANK).contains(&columns) || search.refiner.spacing.is_some() {
        return Ok(None);
    }
    let (parts, snapshots) = (W::PARTS as f64, (rule.goal.copies / W::PARTS) as f64);
    let edge = parts * fit.misfit / rule.freedom(fit.count()) * ((rows as f64).sqrt() + snapshots.sqrt()).powi(2);
    let principal = empty.residual.ad_mul(&empty.residual).symmetric_eigen();
    let clear: Vec<usize> = (0..columns).filter(|&k| principal.eigenvalues[k] > CLEAR * edge).collect();
    if clear.is_empty() || clear.len() as f64 >= snapshots {
        return Ok(None);
    }
    let components: DMatrix<W> = &empty.residual * principal.eigenvectors.select_columns(&clear);
    search.rule.unseen = (empty.misfit - components.norm_squared()).max(0.0);
    // The components' waveforms are fitted too.
    search.rule.data -= parts * clear.len() as f64 * (snapshots - clear.len() as f64);
    search.rule.amplitudes *= clear.len() as f64 / snapshots;
    let all = std::mem::replace(&mut search.refiner.model.signals, components);
    let start = search.refiner.model.solve(Vec::new(), 0.0)?;
    let found = search.run(&start)?.filter(|found| found.count() >= fit.count().max(clear.len() + 1));
    (search.rule, search.refiner.model.signals) = (rule, all);
    let Some(found) = found else { return Ok(None) };
    let on_all = search.refiner.model.solve(found.parameters.clone(), found.ridge)?;
    Ok((!search.rule.justifies(on_all.misfit, fit.misfit, fit.count())).then_some(found))
}
