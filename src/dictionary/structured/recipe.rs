//! From the parameters of a built-in dictionary to its stored or matrix-free form.

use std::sync::Arc;

use nalgebra::DMatrix;

use super::convolution;
use super::dct::Dct;
use super::dft::Dft;
use super::fourier::Fourier;
use super::gabor::{Gabor, Lattice};
use super::identity::Identity;
use super::product;
use super::separable::Separable;
use super::union::Union;
use super::wavelets::{Pyramid, Wavelet, Wavelets};
use crate::dictionary::Store;
use crate::dictionary::operator::check_shape;
use crate::error::{require, require_fit};
use crate::limits::check_size;
use crate::{Dictionary, Error, Operator, Scalar};

/// Plain data, which [`Self::build`] checks.
#[derive(Clone)]
#[cfg_attr(
    feature = "serde",
    derive(serde::Serialize, serde::Deserialize),
    serde(bound = "", rename_all = "snake_case")
)]
pub enum Recipe<T: Scalar> {
    Dft {
        samples: usize,
        frequencies: usize,
    },
    Dct {
        samples: usize,
        atoms: usize,
    },
    Dct2d {
        patch: (usize, usize),
        atoms: (usize, usize),
    },
    Gabor {
        samples: usize,
        window: usize,
        hop: usize,
    },
    Identity {
        samples: usize,
    },
    Wavelets {
        shape: (usize, usize),
        wavelet: Wavelet,
        levels: usize,
    },
    Fourier {
        shape: (usize, usize),
        frequencies: Vec<(usize, usize)>,
    },
    Convolution {
        samples: usize,
        #[cfg_attr(feature = "serde", serde(with = "crate::saved::matrix"))]
        kernels: DMatrix<T>,
    },
    Union(Vec<Dictionary<T>>),
    Product(Dictionary<T>, Dictionary<T>),
}

impl<T: Scalar> Recipe<T> {
    /// Each shape is checked before its operator builds any table.
    pub fn build(&self) -> Result<Store<T>, Error> {
        Store::from_operator(match *self {
            Self::Dft { .. } if !T::COMPLEX => return Err(Error::Unsupported("a DFT needs complex scalars")),
            Self::Dft { samples, frequencies } => {
                check_shape((samples, frequencies))?;
                Arc::new(Dft::new(samples, frequencies))
            }
            Self::Dct { samples, atoms } => {
                check_shape((samples, atoms))?;
                Arc::new(Dct::new(samples, atoms))
            }
            Self::Dct2d { patch, atoms } => {
                let (rows, count) = check_shape((patch.0.saturating_mul(patch.1), atoms.0.saturating_mul(atoms.1)))?;
                let operator = Separable::new(Dct::new(patch.0, atoms.0), Dct::new(patch.1, atoms.1));
                // Short transforms are slow, so patches of up to 16×16 pixels get a matrix.
                if rows.saturating_mul(count) <= 1 << 18 {
                    return Store::written_out(&operator);
                }
                Arc::new(operator)
            }
            Self::Gabor { samples, window, hop } => {
                require(window > 0, "the window", window, "at least 1")?;
                require((1..=window.div_ceil(2)).contains(&hop), "the hop", hop, "from 1 to half the window")?;
                check_shape((samples, samples.div_ceil(hop).saturating_mul(window)))?;
                let gabor = Gabor::new(Lattice { samples, len: window, hop });
                let norm = Arc::new(gabor.norms(None));
                return Store::deferring(Arc::new(gabor), norm);
            }
            Self::Identity { samples } => Arc::new(Identity(samples)),
            Self::Wavelets { shape, wavelet, levels } => {
                let samples = shape.0.saturating_mul(shape.1);
                check_shape((samples, samples))?;
                Arc::new(Wavelets::new(Pyramid { shape, levels }, wavelet)?)
            }
            Self::Fourier { shape, ref frequencies } => {
                check_shape((frequencies.len() * 2 / T::PARTS, shape.0.saturating_mul(shape.1)))?;
                Arc::new(Fourier::new(shape, frequencies)?)
            }
            Self::Convolution { samples, ref kernels } => return convolution::build(samples, kernels),
            Self::Union(ref parts) => return union(parts),
            Self::Product(ref left, ref right) => return product::build(left, right),
        })
    }

    /// Whether it is plain that no atom is a multiple of another.
    pub fn is_twinless(&self) -> bool {
        let is_one_kernel = matches!(self, Self::Convolution { kernels, .. } if kernels.ncols() == 1);
        is_one_kernel || self.is_orthogonal() || self.lattices().is_some()
    }

    /// Whether the atoms are known to be orthogonal to each other.
    pub fn is_orthogonal(&self) -> bool {
        match *self {
            Self::Dft { samples, frequencies: atoms } | Self::Dct { samples, atoms } => samples == atoms,
            Self::Dct2d { patch, atoms } => patch == atoms,
            Self::Identity { .. } | Self::Wavelets { .. } => true,
            _ => false,
        }
    }

    /// The frames, if this is a Gabor frame or a union of those whose windows differ in length. No
    /// atom of theirs is a multiple of another, since tiny windows and signals are left out.
    pub fn lattices(&self) -> Option<Vec<Lattice>> {
        let lattices: Vec<Lattice> = match *self {
            Self::Gabor { samples, window: len, hop } if (8..=samples).contains(&len) => {
                vec![Lattice { samples, len, hop }]
            }
            Self::Union(ref parts) => {
                parts.iter().map(|part| part.store().recipe()?.lattices()).collect::<Option<Vec<_>>>()?.concat()
            }
            _ => return None,
        };
        let differ = (1..lattices.len()).all(|i| lattices[..i].iter().all(|other| other.len != lattices[i].len));
        differ.then_some(lattices)
    }
}

fn union<T: Scalar>(parts: &[Dictionary<T>]) -> Result<Store<T>, Error> {
    let first = parts.first().ok_or(Error::EmptyDictionary { rows: 0, atoms: 0 })?;
    for part in parts {
        let fits = part.signal_len() == first.signal_len();
        require_fit(fits, ("part of a union", part.shape()), ("first part", first.shape()))?;
    }
    let union = Arc::new(Union::new(parts));
    let (rows, count) = check_shape(union.shape())?;
    let dense = parts.iter().all(|part| part.store().dense().is_some());
    let store = if dense && check_size::<T>("union", rows, count).is_ok() {
        Store::written_out(&*union)?.described_by(union)
    } else {
        Store::deferring(union.clone(), Arc::new(move |atom| union.norm(atom)))?
    };
    if parts.iter().all(|part| part.store().shifts.is_empty()) {
        return Ok(store);
    }
    let shifts = parts.iter().flat_map(|part| (0..part.atom_count()).map(|atom| part.store().shift(atom)));
    Ok(store.shifted_by(shifts.collect()))
}
