//! All that the atoms need to know of a round's signals.

use std::fmt;

use super::checkpoint::{Format, require_sound};
use super::tally::{Tally, is_size};
use crate::error::{require, require_fit};
use crate::kernel::vector;
use crate::{Error, Scalar};

/// What some signals ask of the atoms, from [`LearningRun::statistics`](crate::LearningRun::statistics).
///
/// For codes X and residuals R these are RXᴴ and XXᴴ, and a few proposals for new atoms: at most
/// 2mn + n²/2 numbers for n atoms of m samples, however many signals there are. With the `serde`
/// feature they can be sent between machines.
#[derive(Clone, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize), serde(bound = ""))]
pub struct Statistics<T: Scalar> {
    pub(super) format: Format<T>,
    /// The dictionary's.
    pub(super) shape: (usize, usize),
    /// The rounds that the atoms had been through.
    pub(super) round: usize,
    pub(super) tally: Tally,
    /// RXᴴ, in packed columns.
    #[cfg_attr(feature = "serde", serde(with = "super::checkpoint::numbers"))]
    pub(super) pulls: Vec<T>,
    /// The diagonal of XXᴴ.
    pub(super) energies: Vec<f64>,
    /// What lies above it.
    pub(super) couplings: Couplings<T>,
    /// Directions that the atoms lack, the most wanted first.
    pub(super) proposals: Vec<Proposal<T>>,
    /// The atom that most seems to stand for two, and the direction in which those differ.
    pub(super) split: Option<(usize, Proposal<T>)>,
}

#[derive(Clone, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize), serde(bound = ""))]
pub struct Proposal<T: Scalar> {
    /// An energy.
    pub merit: f64,
    #[cfg_attr(feature = "serde", serde(with = "super::checkpoint::numbers"))]
    pub direction: Vec<T>,
}

/// For each atom, the earlier ones that share a signal with it, and their entries of XXᴴ.
#[derive(Clone, Default, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize), serde(bound = ""))]
pub struct Couplings<T: Scalar> {
    ends: Vec<usize>,
    partners: Vec<usize>,
    #[cfg_attr(feature = "serde", serde(with = "super::checkpoint::numbers"))]
    products: Vec<T>,
}

impl<T: Scalar> Couplings<T> {
    /// Keeps what `add` puts, for each atom, into a zero for every earlier one.
    pub fn collect(atoms: usize, mut add: impl FnMut(usize, &mut [T])) -> Self {
        let (mut all, mut sums) = (Self::default(), vec![T::zero(); atoms]);
        let (mut partners, mut products) = (vec![0; atoms], vec![T::zero(); atoms]);
        for atom in 0..atoms {
            add(atom, &mut sums[..atom]);
            // Whether a sum is zero cannot be predicted, so this loop does not branch on it.
            let mut len = 0;
            for (partner, sum) in sums[..atom].iter_mut().enumerate() {
                (partners[len], products[len]) = (partner, *sum);
                len += usize::from(std::mem::take(sum) != T::zero());
            }
            all.partners.extend_from_slice(&partners[..len]);
            all.products.extend_from_slice(&products[..len]);
            all.ends.push(all.partners.len());
        }
        all
    }

    pub fn of(&self, atom: usize) -> (&[usize], &[T]) {
        let entries = atom.checked_sub(1).map_or(0, |before| self.ends[before])..self.ends[atom];
        (&self.partners[entries.clone()], &self.products[entries])
    }

    fn is_sound(&self, atoms: usize) -> bool {
        let len = self.partners.len();
        (self.ends.len() == atoms && self.ends.is_sorted() && self.ends.last() == Some(&len))
            && (self.products.len() == len && self.products.iter().all(T::is_finite))
            && (0..atoms).all(|atom| self.of(atom).0.iter().all(|&partner| partner < atom))
    }
}

impl<T: Scalar> Statistics<T> {
    /// The number of signals that they sum up. Those that need no atom are left out.
    pub fn signal_count(&self) -> usize {
        self.tally.signals
    }

    /// Adds those of other signals. The order of merging matters only to rounding.
    ///
    /// # Errors
    /// If the two are not of one shape and one round, or if either was damaged on its way.
    pub fn merge(&mut self, other: &Self) -> Result<(), Error> {
        self.require_of(self.shape, self.round)?;
        other.require_of(self.shape, self.round)?;
        T::learning().merge(self, other);
        Ok(())
    }

    /// Those of no signals.
    pub(super) fn empty(shape: (usize, usize), round: usize) -> Self {
        Self {
            format: Format::default(),
            shape,
            round,
            tally: Tally::default(),
            pulls: vec![T::zero(); shape.0 * shape.1],
            energies: vec![0.0; shape.1],
            couplings: Couplings { ends: vec![0; shape.1], ..Couplings::default() },
            proposals: Vec::new(),
            split: None,
        }
    }

    pub(super) fn add(&mut self, other: &Self) {
        let (own, theirs) = self.tally.add(&other.tally);
        vector::scale(&mut self.pulls, own);
        vector::add_scaled(&mut self.pulls, T::one().times(theirs), &other.pulls);
        self.energies.iter_mut().zip(&other.energies).for_each(|(sum, other)| *sum = own * *sum + theirs * other);

        let sides = [(&*self, own), (other, theirs)];
        let couplings = Couplings::collect(self.shape.1, |atom, sums| {
            for (side, factor) in sides {
                let (partners, products) = side.couplings.of(atom);
                partners.iter().zip(products).for_each(|(&partner, &product)| sums[partner] += product.times(factor));
            }
        });
        let weighed =
            |proposal: &Proposal<T>, factor: f64| Proposal { merit: proposal.merit * factor, ..proposal.clone() };
        let all = sides.iter().flat_map(|&(side, factor)| side.proposals.iter().map(move |one| weighed(one, factor)));
        let mut proposals: Vec<Proposal<T>> = all.collect();
        proposals.sort_by(|a, b| b.merit.total_cmp(&a.merit));
        proposals.truncate(self.shape.1);
        let splits =
            sides.map(|(side, factor)| side.split.as_ref().map(|(atom, split)| (*atom, weighed(split, factor))));
        self.split = splits.into_iter().flatten().max_by(|a, b| a.1.merit.total_cmp(&b.1.merit));
        (self.couplings, self.proposals) = (couplings, proposals);
    }

    /// Refuses these unless they are sound, and for atoms of this shape after so many rounds.
    pub(super) fn require_of(&self, shape: (usize, usize), round: usize) -> Result<(), Error> {
        require_fit(self.shape == shape, ("statistics", self.shape), ("dictionary", shape))?;
        require(self.round == round, "the round of the statistics", self.round, "that of the atoms they are for")?;
        let (rows, atoms) = shape;
        let has = |numbers: &[T], len| Some(numbers.len()) == len && numbers.iter().all(T::is_finite);
        let is_sound = |proposal: &Proposal<T>| is_size(proposal.merit) && has(&proposal.direction, Some(rows));
        let split = self.split.as_ref().is_none_or(|(atom, split)| *atom < atoms && is_sound(split));
        let energies = self.energies.len() == atoms && self.energies.iter().copied().all(is_size);
        let parts = [
            ("tally", self.tally.is_sound()),
            ("pulls", has(&self.pulls, rows.checked_mul(atoms))),
            ("energies", energies),
            ("couplings", self.couplings.is_sound(atoms)),
            ("proposals", split && self.proposals.iter().all(is_sound)),
        ];
        require_sound("the statistics", parts)
    }
}

impl<T: Scalar> fmt::Debug for Statistics<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        (f.debug_struct("Statistics").field("shape", &self.shape).field("round", &self.round))
            .field("signals", &self.tally.signals)
            .finish_non_exhaustive()
    }
}
