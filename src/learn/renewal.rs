//! New work for useless atoms. Moving atoms downhill cannot take one from where there are two to
//! where one has to stand for two.

use super::atoms::{UnitAtoms, normalize};
use super::data::quantile;
use super::round::Round;
use super::statistics::{Proposal, Statistics};
use super::tally::Tally;
use crate::Scalar;
use crate::kernel::vector::{self, Columns};
use crate::kernel::{matrix, padded, scores};

/// Atoms whose spread is under this are all alike, as spectra are.
const ALIKE: f64 = 0.1;

/// The indices of the `count` largest values, from the largest down.
fn largest(values: &[f64], count: usize) -> Vec<usize> {
    let order = |&a: &usize, &b: &usize| values[b].total_cmp(&values[a]).then(a.cmp(&b));
    let mut indices: Vec<usize> = (0..values.len()).collect();
    if count < values.len() {
        indices.select_nth_unstable_by(count, order);
        indices.truncate(count);
    }
    indices.sort_unstable_by(order);
    indices
}

/// The energy that is rounding error.
fn rounding<T: Scalar>(tally: &Tally) -> f64 {
    (64.0 * T::EPS).powi(2) * tally.trimmed_energy
}

/// A candidate for each atom: the signals that are fitted worst, or their residuals.
pub fn proposals<T: Scalar>(round: &Round<T>, atoms: &UnitAtoms<T>, tally: &Tally, spread: f64) -> Vec<Proposal<T>> {
    let propose = |signal: usize| {
        let (mut direction, (support, coefficients)) = (round.residuals().column(signal).to_vec(), round.code(signal));
        // A residual is nothing like a non-negative atom, or like atoms that are all alike.
        if atoms.non_negative || spread < ALIKE {
            vector::add_combination(&mut direction, atoms.columns(), Some(support), coefficients);
        }
        atoms.project(&mut direction).then(|| Proposal { merit: round.claims[signal], direction })
    };
    let worst = largest(&round.claims, atoms.shape().1).into_iter();
    worst.take_while(|&signal| round.claims[signal] > rounding::<T>(tally)).filter_map(propose).collect()
}

/// Among the atoms whose users are fitted worst, the one whose users' residuals most share a direction.
pub fn find_split<T: Scalar>(round: &Round<T>, statistics: &Statistics<T>) -> Option<(usize, Proposal<T>)> {
    let (energies, count) = (&statistics.energies, statistics.shape.1);
    // An offset is used by every signal, and would always seem to need splitting.
    let dominant = energies.iter().sum::<f64>() * (8.0 / count as f64).max(0.2);
    let users = |atom: usize| round.main_users(atom, energies[atom]).take_while(move |_| energies[atom] <= dominant);
    let burdens: Vec<f64> = (0..count).map(|atom| users(atom).map(|signal| round.claims[signal]).sum()).collect();
    let candidates = largest(&burdens, count.div_ceil(4).min(8)).into_iter();
    let examined =
        candidates.filter_map(|atom| Some((atom, principal_direction(round, &Vec::from_iter(users(atom)))?)));
    examined
        .max_by(|a, b| a.1.merit.total_cmp(&b.1.merit))
        .filter(|best| best.1.merit > rounding::<T>(&statistics.tally))
}

/// The top eigenvalue and eigenvector of Σ r·rᴴ over these signals, by power iteration.
fn principal_direction<T: Scalar>(round: &Round<T>, signals: &[usize]) -> Option<Proposal<T>> {
    let worst = *signals.iter().max_by(|&&a, &&b| round.claims[a].total_cmp(&round.claims[b]))?;
    let (residuals, mut overlaps) = (round.residuals(), Vec::new());
    let mut direction = residuals.column(worst).to_vec();
    for _ in 0..8 {
        normalize(&mut direction);
        overlaps.clear();
        overlaps.extend(signals.iter().map(|&signal| vector::dot(residuals.column(signal), &direction)));
        direction.fill(T::zero());
        vector::add_combination(&mut direction, residuals, Some(signals), &overlaps);
    }
    normalize(&mut direction).then(|| Proposal { merit: vector::energy(&overlaps), direction })
}

/// For each atom, the most similar other atom and the squared sine of their angle.
fn neighbours<T: Scalar>(atoms: Columns<T>) -> Vec<(usize, f64)> {
    const BLOCK: usize = 64;
    let stride = padded(atoms.count());
    let (mut cosines, mut neighbours) = (vec![T::zero(); BLOCK * stride], Vec::new());
    for block in atoms.data.chunks(BLOCK * atoms.rows) {
        matrix::adjoint_product(atoms, Columns::packed(block, atoms.rows), &mut cosines, stride);
        for cosines in cosines.chunks_mut(stride).take(block.len() / atoms.rows) {
            cosines[neighbours.len()] = T::zero();
            let best = scores::largest(cosines);
            neighbours.push((best.index, (1.0 - best.score).max(0.0)));
        }
    }
    neighbours
}

/// Replaces the useless atoms, given their energies since the last renewal. While there is `heat`, it
/// also takes weak atoms and near twins, and splits. Unrelated atoms are a squared sine of `spread` apart.
pub fn renew<T: Scalar>(
    atoms: &mut UnitAtoms<T>,
    energies: &[f64],
    statistics: &Statistics<T>,
    heat: Option<f64>,
    spread: f64,
) {
    let (neighbours, count) = (neighbours(atoms.columns()), energies.len());
    let (weak, near) = match heat {
        // Among atoms that are all alike, some true ones are much more so.
        Some(_) => (0.01 * quantile(energies.iter().copied(), 0.5), if spread < ALIKE { 0.02 } else { 0.1 }),
        None => (0.0, 0.001),
    };
    let is_useless = |&atom: &usize| {
        let (other, distance) = neighbours[atom];
        let is_twin = distance < (near * spread).max(8.0 * T::EPS);
        energies[atom] <= weak || (is_twin && (energies[atom], other) < (energies[other], atom))
    };
    let useless: Vec<usize> = (0..count).filter(is_useless).collect();
    for (&atom, proposal) in useless.iter().zip(&statistics.proposals) {
        atoms.set(atom, &mut proposal.direction.clone());
    }

    let is_kept = |atom: &usize| useless.binary_search(atom).is_err();
    let (Some(heat), Some((double, split))) = (heat, statistics.split.as_ref().filter(|split| is_kept(&split.0)))
    else {
        return;
    };
    let worths: Vec<f64> = energies.iter().zip(&neighbours).map(|(energy, (_, distance))| energy * distance).collect();
    let spare =
        (0..count).filter(|atom| is_kept(atom) && atom != double).min_by(|&a, &b| worths[a].total_cmp(&worths[b]));
    // Late in the annealing, a sacrificed true atom has little time to come back.
    let threshold = (0.35 + 0.3 * heat) * quantile(worths.iter().copied(), 0.5);
    if let Some(spare) = spare.filter(|&spare| worths[spare] < threshold) {
        let original = atoms.columns().column(*double).to_vec();
        for (atom, side) in [(*double, 0.5), (spare, -0.5)] {
            let mut half = original.clone();
            vector::add_scaled(&mut half, T::one().times(side * spread.sqrt()), &split.direction);
            atoms.set(atom, &mut half);
        }
    }
}
