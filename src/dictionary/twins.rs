//! Atoms that are multiples of each other count as one, the first. Rounding would otherwise decide
//! between them, so the later ones are silenced before a selector starts.
//!
//! Twins correlate equally with every vector, and other atoms almost never do with a random one.
//! Groups are twins if they have the same span.

use rand::SeedableRng;

use super::Atoms;
use crate::Scalar;
use crate::kernel::vector::{self, Columns};
use crate::kernel::{Buffer, Real, padded, vectorized};
use crate::random::{Generator, gaussians};

/// Which atoms are the same to a selector.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Twins {
    /// Any multiples.
    #[default]
    Multiples,
    /// Positive multiples, where coefficients have a sign.
    PositiveMultiples,
    /// None, where the coefficients of the columns as given are penalized.
    Distinct,
}

/// The rows of a matrix that a first look reads. They tell most atoms apart.
const GLANCE: usize = 8;
/// With this many probes, hardly any other atoms agree in all, even in single precision.
const MOST_PROBES: usize = 4;
/// Up to this many picks, and this many suspects, are checked one by one.
const FEW: usize = 64;

#[derive(Default)]
pub struct TwinKeys<T: Scalar> {
    correlations: Buffer<T>,
    keys: Buffer<f32>,
}

pub struct TwinSearch<'a, T: Scalar> {
    atoms: Atoms<'a, T>,
    twins: Twins,
    /// How far rounding may set twins, or their correlations, apart.
    tolerance: f64,
}

impl<'a, T: Scalar> TwinSearch<'a, T> {
    #[inline]
    pub fn new(atoms: Atoms<'a, T>, twins: Twins) -> Self {
        // Projections and rotations add their own rounding errors.
        let tolerance = T::DEPENDENT.sqrt() * if atoms.store.reduced().is_some() { 8.0 } else { 1.0 };
        Self { atoms, twins, tolerance }
    }

    /// Each candidate that has an earlier twin, with the first of those.
    pub fn pairs(&self) -> Vec<(usize, usize)> {
        let (mut rng, mut keys) = (Generator::seed_from_u64(0), Vec::new());
        let store = self.atoms.store;
        let budget = self.atoms.count().saturating_mul(8 + self.atoms.rows() / 16);
        loop {
            let mut correlations = vec![T::zero(); self.atoms.stride()];
            self.probe(keys.is_empty(), &mut rng, &mut correlations);
            let key = |candidate| store.members(&candidate).iter().map(|&atom| correlations[atom].power()).sum::<f64>();
            keys.push((0..store.candidates()).map(|candidate| key(candidate).sqrt()).collect());
            drop(correlations);
            if let Some(pairs) = self.match_keys(&keys, if keys.len() < MOST_PROBES { budget } else { usize::MAX }) {
                return pairs;
            }
        }
    }

    /// Whether one of the `picks` has an earlier twin. That is rare, and far cheaper to ask than to
    /// find all twins. `known` holds the correlations with a signal, and its norm.
    #[inline]
    pub fn any_is_later(&self, picks: &[usize], known: Option<(&[T], f64)>, scratch: &mut TwinKeys<T>) -> bool {
        if picks.len() > FEW {
            return self.any_is_paired(picks);
        }
        let (correlations, norm) = known.unwrap_or_else(|| {
            self.probe(true, &mut Generator::seed_from_u64(0), scratch.correlations.reuse(self.atoms.stride()));
            (&scratch.correlations, 1.0)
        });
        let (keys, scale) = (scratch.keys.reuse(self.atoms.stride()), T::Part::narrow(1.0 / norm));
        let tolerance = self.tolerance as f32;
        let agree = |key: f32, own: f32| (key - own).abs() <= tolerance * (own.sqrt() + tolerance) + 2e-7 * own;
        let all_stand_alone = vectorized!(_ => {
            keys.iter_mut().zip(correlations).for_each(|(key, x)| *key = x.scale(scale).modulus_squared().wide() as f32);
            let mut agreeing = 0;
            for &atom in picks {
                agreeing += keys[..padded(atom + 1)].iter().map(|&key| u32::from(agree(key, keys[atom]))).sum::<u32>();
            }
            agreeing as usize == picks.len()
        });
        if all_stand_alone {
            return false;
        }
        let keys = &*keys;
        let like = |&atom: &usize| (0..atom).filter(move |&j| agree(keys[j], keys[atom])).map(move |j| (j, atom));
        let suspects: Vec<(usize, usize)> = picks.iter().flat_map(like).take(FEW).collect();
        suspects.iter().any(|&(earlier, atom)| self.covers(earlier, atom))
            || (suspects.len() == FEW && self.any_is_paired(picks))
    }

    #[cold]
    fn any_is_paired(&self, picks: &[usize]) -> bool {
        let pairs = self.pairs();
        picks.iter().any(|atom| pairs.binary_search_by_key(atom, |pair| pair.0).is_ok())
    }

    /// Writes the correlations with a random vector. At a `glance`, that may be zero in most rows.
    fn probe(&self, glance: bool, rng: &mut Generator, out: &mut [T]) {
        let (atoms, first) = (self.atoms, self.atoms.rows().saturating_sub(GLANCE) / 2);
        let Some(dense) = atoms.store.dense().filter(|_| glance && first > 0) else {
            return atoms.correlate(&gaussians(atoms.rows(), rng), out);
        };
        out.fill(T::zero());
        if let Some(mask) = atoms.mask {
            let Some(adjoint) = dense.adjoint() else { return self.probe(false, rng, out) };
            vector::add_combination(out, adjoint, Some(&mask.rows[first..]), &gaussians(GLANCE, rng));
        } else {
            let middle = Columns { data: &dense.columns().data[first..], rows: GLANCE, ..dense.columns() };
            vector::correlate(middle, &gaussians(GLANCE, rng), &mut out[..atoms.count()]);
        }
        vector::weigh(out, atoms.gains());
    }

    /// The pairs, found in buckets of the newest keys, unless that takes more work than `budget`.
    fn match_keys(&self, keys: &[Vec<f64>], mut budget: usize) -> Option<Vec<(usize, usize)>> {
        let (newest, margin) = (&keys[keys.len() - 1], 3.0 * self.tolerance);
        let buckets = 3 * newest.len();
        let scale = buckets as f64 / newest.iter().fold(margin, |top, &key| if key > top { key } else { top });
        let bucket = |key: f64| ((key * scale) as u32 as usize).min(buckets - 1);
        // Each bucket is a list of candidates, counted from one, that have no earlier twin.
        let (mut heads, mut next, mut pairs) = (vec![0_u32; buckets], vec![0_u32; newest.len()], Vec::new());
        'candidates: for (candidate, &key) in newest.iter().enumerate() {
            if key == 0.0
                && self.atoms.store.members(&candidate).iter().all(|&atom| self.atoms.gain(atom).wide() == 0.0)
            {
                continue;
            }
            for &head in &heads[bucket(key - margin)..=bucket(key + margin)] {
                let mut link = head;
                while let Some(earlier) = (link as usize).checked_sub(1) {
                    let agrees = keys.iter().rev().all(|keys| (keys[earlier] - keys[candidate]).abs() <= margin);
                    if agrees && self.covers(earlier, candidate) {
                        pairs.push((candidate, earlier));
                        continue 'candidates;
                    }
                    budget = budget.checked_sub(if agrees { 32 + self.atoms.rows() } else { 1 })?;
                    link = next[earlier];
                }
            }
            next[candidate] = std::mem::replace(&mut heads[bucket(key)], candidate as u32 + 1);
        }
        Some(pairs)
    }

    /// Whether each atom of `later` lies in the span of `earlier`.
    fn covers(&self, earlier: usize, later: usize) -> bool {
        let (store, is_live) = (self.atoms.store, |atom: &&usize| self.atoms.gain(**atom).wide() > 0.0);
        // Multiples differ by a few ε, and single precision has no digits to spare beyond that.
        let nearest = self.tolerance * if T::EPS < 1e-10 { 1.0 } else { 3.0 / 16.0 };
        let (mut rest, mut other) = (Buffer::default(), Buffer::default());
        store.members(&later).iter().filter(is_live).all(|&atom| {
            let span = self.atoms.write_span(atom, &mut rest);
            let mut outside = 0.0;
            for &earlier in store.members(&earlier).iter().filter(is_live) {
                let own = self.atoms.write_span(earlier, &mut other);
                let shared = span.start.max(own.start)..span.end.min(own.end);
                if !shared.is_empty() {
                    let (before, inside) = other.split_at(shared.start - own.start);
                    let (inside, after) = inside.split_at(shared.len());
                    let rest = &mut rest[shared.start - span.start..][..shared.len()];
                    let factor = vector::dot(inside, rest).times(1.0 / vector::energy(&other));
                    if self.twins == Twins::PositiveMultiples && factor.real().wide() < 0.0 {
                        return false;
                    }
                    vector::add_scaled(rest, -factor, inside);
                    outside += factor.power() * (vector::energy(before) + vector::energy(after));
                }
            }
            vector::energy(&rest) + outside <= nearest * nearest
        })
    }
}
