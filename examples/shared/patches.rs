//! From a plane of pixels to its overlapping patches, and back.

use std::ops::Range;

use basis_selection::nalgebra::{DMatrix, Scalar};
use basis_selection::rand::Rng;
use basis_selection::rand::seq::index::sample;

use super::{Outcome, progress_bar};

pub const SIDE: usize = 8;
pub const PIXELS: usize = SIDE * SIDE;
/// Patches are coded this many at a time, so that memory does not grow with the picture.
const BATCH: usize = 16_384;

/// The number of patches in a plane.
pub fn count<V>(plane: &DMatrix<V>) -> usize {
    (plane.nrows() + 1 - SIDE) * (plane.ncols() + 1 - SIDE)
}

/// Where each column of patch `index` starts among the pixels of a plane of this height.
fn column_starts(height: usize, index: usize) -> impl Iterator<Item = usize> {
    let (top, left) = (index % (height + 1 - SIDE), index / (height + 1 - SIDE));
    (left..left + SIDE).map(move |column| column * height + top)
}

/// The listed patches, one per column.
pub fn extract<V: Scalar + Copy>(plane: &DMatrix<V>, indices: impl ExactSizeIterator<Item = usize>) -> DMatrix<V> {
    let mut pixels = Vec::with_capacity(PIXELS * indices.len());
    for start in indices.flat_map(|index| column_starts(plane.nrows(), index)) {
        pixels.extend_from_slice(&plane.as_slice()[start..start + SIDE]);
    }
    DMatrix::from_vec(PIXELS, pixels.len() / PIXELS, pixels)
}

/// Takes its mean from each patch, and returns the means.
pub fn remove_means(patches: &mut DMatrix<f32>) -> Vec<f32> {
    let remove = |patch: &mut [f32]| {
        let mean = patch.iter().sum::<f32>() / PIXELS as f32;
        patch.iter_mut().for_each(|pixel| *pixel -= mean);
        mean
    };
    patches.as_mut_slice().chunks_mut(PIXELS).map(remove).collect()
}

/// Up to 40,000 random patches, less their means.
pub fn training_set(plane: &DMatrix<f32>, rng: &mut impl Rng) -> Outcome<DMatrix<f32>> {
    let mut patches = extract(plane, sample(rng, count(plane), count(plane).min(40_000)).into_iter());
    remove_means(&mut patches);
    if plane.min() == plane.max() {
        Err("the picture is of one shade, so there is nothing to learn".into())
    } else {
        Ok(patches)
    }
}

/// Replaces each pixel with its mean over all patches that cover it. `estimate` gives a range of
/// patches, and a value to add to each.
pub fn restore(
    plane: &DMatrix<f32>,
    mut estimate: impl FnMut(Range<usize>) -> Outcome<(DMatrix<f32>, Vec<f32>)>,
) -> Outcome<DMatrix<f32>> {
    let ((height, width), bar) = (plane.shape(), progress_bar("coding", count(plane))?);
    let mut sums = DMatrix::<f32>::zeros(height, width);
    for first in (0..count(plane)).step_by(BATCH) {
        let (patches, means) = estimate(first..count(plane).min(first + BATCH))?;
        for ((index, patch), mean) in (first..).zip(patches.as_slice().chunks(PIXELS)).zip(means) {
            for (start, column) in column_starts(height, index).zip(patch.chunks(SIDE)) {
                sums.as_mut_slice()[start..start + SIDE]
                    .iter_mut()
                    .zip(column)
                    .for_each(|(sum, pixel)| *sum += pixel + mean);
            }
        }
        bar.inc(patches.ncols() as u64);
    }
    bar.finish_and_clear();
    let cover = |at: usize, len: usize| (at.min(len - SIDE) + 1 - at.saturating_sub(SIDE - 1)) as f32;
    Ok(sums.map_with_location(|y, x, sum| sum / (cover(y, height) * cover(x, width))))
}
