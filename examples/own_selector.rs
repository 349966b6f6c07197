//! A selector of your own: Dai and Milenkovic's subspace pursuit, on the public API alone.
//!
//! `solve` is the whole method. Batches, masks, snapshots, groups, every `Stop` and all four scalar
//! types come with the trait, and so does a place as the learner's coder.

use basis_selection::problems::T1;
use basis_selection::rand::SeedableRng;
use basis_selection::rand::rngs::Xoshiro256PlusPlus;
use basis_selection::{AnySelector, BasisSelector, Error, Fit, Mmp, Problem, Scalar, Stop};

/// Keeps k atoms, and trades them for better ones for as long as the residual falls.
#[derive(Clone, Debug)]
pub struct SubspacePursuit;

impl BasisSelector for SubspacePursuit {
    fn solve<T: Scalar>(&self, problem: &Problem<T>) -> Result<Fit<T>, Error> {
        // The fit's atoms, and the `count` others that correlate best with its residual.
        let expand = |fit: &Fit<T>, count: usize| {
            let (mut support, mut scores) = (problem.support(fit), problem.correlations(fit));
            support.iter().for_each(|&atom| scores[atom] = 0.0);
            support.extend(largest(&scores, count));
            problem.least_squares(&support)
        };
        // The method must be told k, so `grow` tries 1, 2, … until the caller's stop is met.
        problem.grow(|smaller, k| {
            let mut fit = expand(smaller, 1)?;
            loop {
                problem.checkpoint()?;
                let expanded = expand(&fit, k)?;
                let pruned = problem.least_squares(&largest(&problem.magnitudes(&expanded), k))?;
                if pruned.residual_norm() >= 0.9999 * fit.residual_norm() {
                    return Ok(fit);
                }
                fit = pruned;
            }
        })
    }

    fn erased(&self) -> AnySelector {
        AnySelector::new(self.clone())
    }
}

/// Where the `count` highest positive scores are. The sort is stable, so ties go to the lowest index.
fn largest(scores: &[f64], count: usize) -> Vec<usize> {
    let mut order: Vec<usize> = (0..scores.len()).filter(|&index| scores[index] > 0.0).collect();
    order.sort_by(|&a, &b| scores[b].total_cmp(&scores[a]));
    order.truncate(count);
    order
}

fn main() -> Result<(), Error> {
    const TRIALS: usize = 200;
    println!("Trials of {TRIALS} in which 14 atoms of equal size are found among 256, from 64 samples:");
    for selector in [Mmp::default().erased(), SubspacePursuit.erased()] {
        let (mut rng, mut found) = (Xoshiro256PlusPlus::seed_from_u64(0), 0);
        for _ in 0..TRIALS {
            let planted = T1::new(64, 256, 14).unit_amplitudes().generate::<f64>(&mut rng)?;
            let fit = selector.select(&planted.dictionary, &planted.signal, Stop::RelTol(1e-9).at_most(20))?;
            found += usize::from(fit.support() == planted.support);
        }
        println!("{found:>4}  {selector:?}");
    }
    Ok(())
}
