//! New work for useless atoms. Moving atoms downhill cannot take one from where there are two to
//! where one has to stand for two.

use nalgebra::DMatrix;

use super::round::{Round, normalize};
use crate::Scalar;
use crate::kernel::vector::{self, Columns};
use crate::kernel::{matrix, padded, scores};

/// How many of the atoms whose users are fitted worst are examined for a split.
const SPLIT_CANDIDATES: usize = 8;

fn column<T: Scalar>(atoms: &mut DMatrix<T>, atom: usize) -> &mut [T] {
    let rows = atoms.nrows();
    &mut atoms.as_mut_slice()[atom * rows..][..rows]
}

fn median(values: &[f64]) -> f64 {
    *values.to_vec().select_nth_unstable_by(values.len() / 2, f64::total_cmp).1
}

/// The indices from the largest value to the smallest.
fn descending(values: &[f64]) -> Vec<usize> {
    let mut order: Vec<usize> = (0..values.len()).collect();
    order.sort_by(|&a, &b| values[b].total_cmp(&values[a]));
    order
}

/// For each atom, the most similar other atom and their squared cosine.
fn neighbours<T: Scalar>(atoms: &DMatrix<T>) -> Vec<(usize, f64)> {
    const BLOCK: usize = 64;
    let (all, stride) = (Columns::packed(atoms.as_slice(), atoms.nrows()), padded(atoms.ncols()));
    let (mut cosines, mut neighbours) = (vec![T::zero(); BLOCK * stride], Vec::new());
    for block in atoms.as_slice().chunks(BLOCK * atoms.nrows()) {
        matrix::adjoint_product(all, Columns::packed(block, atoms.nrows()), &mut cosines, stride);
        for cosines in cosines.chunks_mut(stride).take(block.len() / atoms.nrows()) {
            cosines[neighbours.len()] = T::zero();
            let best = scores::largest(cosines);
            neighbours.push((best.index, best.score));
        }
    }
    neighbours
}

/// Replaces the useless atoms, given their energies since the last renewal. While there is `heat`, it
/// also takes weak atoms and near twins, and splits.
pub fn renew<T: Scalar>(atoms: &mut DMatrix<T>, energies: &[f64], round: &Round<T>, heat: Option<f64>) {
    let neighbours = neighbours(atoms);
    let (weak, twin) = if heat.is_some() { (0.01 * median(energies), 0.95_f64) } else { (0.0, 0.9995) };
    let is_useless = |&atom: &usize| {
        let (other, similarity) = neighbours[atom];
        energies[atom] <= weak || (similarity > twin.powi(2) && (energies[atom], other) < (energies[other], atom))
    };
    let useless: Vec<usize> = (0..atoms.ncols()).filter(is_useless).collect();

    let misfits: Vec<f64> = (0..round.len()).map(|signal| vector::energy(round.residual(signal))).collect();
    let rounding = (64.0 * T::EPS).powi(2) * round.energy;
    if !useless.is_empty() {
        let worst = descending(&misfits).into_iter().take_while(|&signal| misfits[signal] > rounding);
        for (&atom, signal) in useless.iter().zip(worst) {
            column(atoms, atom).copy_from_slice(round.residual(signal));
            normalize(column(atoms, atom));
        }
    }
    if let Some(heat) = heat.filter(|_| round.unexplained > rounding) {
        // Late in the annealing, a sacrificed true atom has little time to come back.
        let threshold = 0.35 + 0.3 * heat;
        let worth = |(energy, (_, similarity)): (&f64, &(usize, f64))| energy * (1.0 - similarity);
        let worths: Vec<f64> = energies.iter().zip(&neighbours).map(worth).collect();
        let spare = descending(&worths).into_iter().rfind(|atom| useless.binary_search(atom).is_err());
        if let Some(spare) = spare.filter(|&spare| worths[spare] < threshold * median(&worths)) {
            // An offset is used by every signal, and would always seem to need splitting.
            let (mut spared, total) = (useless, energies.iter().sum::<f64>());
            spared.extend(
                (0..atoms.ncols()).filter(|&atom| energies[atom] > total * (8.0 / atoms.ncols() as f64).max(0.2)),
            );
            spared.sort_unstable();
            split(atoms, spare, round, &misfits, &spared);
        }
    }
}

/// Gives up `spare` to split the atom whose users' residuals most share a direction.
fn split<T: Scalar>(atoms: &mut DMatrix<T>, spare: usize, round: &Round<T>, misfits: &[f64], spared: &[usize]) {
    let burden = |atom| round.main_users(atom).iter().map(|&signal| misfits[signal]).sum();
    let burdens: Vec<f64> = (0..atoms.ncols()).map(burden).collect();
    let candidates =
        descending(&burdens).into_iter().filter(|atom| *atom != spare && spared.binary_search(atom).is_err());
    let examined =
        candidates.take(SPLIT_CANDIDATES).filter_map(|atom| Some((atom, principal_direction(round, atom, misfits)?)));
    if let Some((atom, (direction, _))) = examined.max_by(|(_, a), (_, b)| a.1.total_cmp(&b.1)) {
        let original = column(atoms, atom).to_vec();
        for (target, side) in [(atom, 0.5), (spare, -0.5)] {
            let target = column(atoms, target);
            target.copy_from_slice(&original);
            vector::add_scaled(target, T::one().times(side), &direction);
            normalize(target);
        }
    }
}

/// The top eigenvector and eigenvalue of Σ r·rᴴ over an atom's users, by power iteration.
fn principal_direction<T: Scalar>(round: &Round<T>, atom: usize, misfits: &[f64]) -> Option<(Vec<T>, f64)> {
    let users = &round.main_users(atom)[..];
    let mut direction = round.residual(*users.iter().max_by(|&&a, &&b| misfits[a].total_cmp(&misfits[b]))?).to_vec();
    let (residuals, mut overlaps) = (Columns::packed(&round.residuals[..], direction.len()), Vec::new());
    for _ in 0..8 {
        normalize(&mut direction);
        overlaps.clear();
        overlaps.extend(users.iter().map(|&signal| vector::dot(round.residual(signal), &direction)));
        direction.fill(T::zero());
        vector::add_combination(&mut direction, residuals, Some(users), &overlaps);
    }
    normalize(&mut direction).then(|| (direction, vector::energy(&overlaps)))
}
