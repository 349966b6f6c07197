//! The atoms while they are learned.

use nalgebra::DMatrix;

use crate::kernel::Real;
use crate::kernel::scaling::make_safe;
use crate::kernel::vector::{self, Columns};
use crate::{Dictionary, Error, Scalar};

/// Packed columns of unit norm.
#[derive(Clone, Debug)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize), serde(bound = ""))]
pub struct UnitAtoms<T: Scalar> {
    pub rows: usize,
    pub non_negative: bool,
    #[cfg_attr(feature = "serde", serde(with = "super::checkpoint::numbers"))]
    pub entries: Vec<T>,
}

impl<T: Scalar> UnitAtoms<T> {
    pub fn shape(&self) -> (usize, usize) {
        (self.rows, self.entries.len() / self.rows)
    }

    pub fn columns(&self) -> Columns<'_, T> {
        Columns::packed(&self.entries, self.rows)
    }

    pub fn dictionary(&self) -> Result<Dictionary<T>, Error> {
        Dictionary::new(DMatrix::from_column_slice(self.rows, self.shape().1, &self.entries))
    }

    /// Turns `x` into the nearest atom that is allowed; false if there is none.
    pub fn project(&self, x: &mut [T]) -> bool {
        if self.non_negative {
            x.iter_mut().for_each(|x| *x = if x.real().wide() < 0.0 { T::zero() } else { *x });
        }
        normalize(x)
    }

    /// Replaces an atom with the [projection](Self::project) of `x`, if there is one.
    pub fn set(&mut self, atom: usize, x: &mut [T]) -> bool {
        let exists = self.project(x);
        if exists {
            self.entries[atom * self.rows..][..self.rows].copy_from_slice(x);
        }
        exists
    }

    pub fn is_sound(&self) -> bool {
        let is_unit = |atom: &[T]| (vector::norm(atom) - 1.0).abs() < T::EPS.sqrt();
        (!self.entries.is_empty() && self.entries.len().is_multiple_of(self.rows))
            && self.entries.chunks(self.rows).all(is_unit)
            && !(self.non_negative && has_negative(&self.entries))
    }
}

pub fn has_negative<T: Scalar>(x: &[T]) -> bool {
    x.iter().any(|x| x.real().wide() < 0.0)
}

/// Scales to unit norm; false if `x` is zero or not finite.
pub fn normalize<T: Scalar>(x: &mut [T]) -> bool {
    let norm = make_safe(x).map_or(0.0, |scaled| scaled.norm);
    if norm > 0.0 {
        vector::scale(x, 1.0 / norm);
    }
    norm > 0.0
}
