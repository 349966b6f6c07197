//! Dictionaries that are applied rather than stored.

use std::cell::Cell;
use std::collections::HashMap;
use std::ops::Range;
use std::sync::Arc;

use rand::SeedableRng;

use crate::kernel::scaling::{make_safe, shifted};
use crate::kernel::vector;
use crate::random::{Generator, gaussians};
use crate::{Error, Scalar};

/// The most rows, and the most columns, of a matrix-free dictionary.
const MAX_DIMENSION: usize = 1 << 26;

/// A linear map A that stands in for a matrix too large to store.
///
/// Three methods are required. The others have defaults that are right but slow; provide
/// [`column_norms`](Self::column_norms) first, since its default applies A once per column.
///
/// ```
/// use basis_selection::{Dictionary, Operator, Stop, check_adjoint, select};
///
/// /// Atom j is a unit step at sample j.
/// struct Steps(usize);
///
/// impl Operator<f64> for Steps {
///     fn shape(&self) -> (usize, usize) {
///         (self.0, self.0)
///     }
///     fn apply(&self, x: &[f64], y: &mut [f64]) {
///         let mut sum = 0.0;
///         for (y, x) in y.iter_mut().zip(x) {
///             sum += x;
///             *y = sum;
///         }
///     }
///     fn adjoint(&self, y: &[f64], x: &mut [f64]) {
///         let mut sum = 0.0;
///         for (x, y) in x.iter_mut().zip(y).rev() {
///             sum += y;
///             *x = sum;
///         }
///     }
/// }
///
/// check_adjoint(&Steps(1000))?;
/// let dict = Dictionary::from_operator(Steps(1000))?;
/// let signal: Vec<f64> = (0..1000).map(|t| if t < 400 { 0.0 } else { 2.0 }).collect();
/// assert_eq!(select(&dict, &signal, Stop::RelTol(1e-9))?.support(), [400]);
/// # Ok::<(), basis_selection::Error>(())
/// ```
pub trait Operator<T: Scalar>: Send + Sync + 'static {
    /// (m, n): the length of a signal and the number of atoms.
    fn shape(&self) -> (usize, usize);

    /// Overwrites `y`, of length m, with Ax.
    fn apply(&self, x: &[T], y: &mut [T]);

    /// Overwrites `x`, of length n, with Aᴴy, the conjugate transpose applied to `y`.
    fn adjoint(&self, y: &[T], x: &mut [T]);

    /// The norm of each column, over the `observed` rows only if those are given.
    fn column_norms(&self, observed: Option<&[bool]>) -> Vec<f64> {
        (0..self.shape().1).map(|atom| column_norm(self, atom, observed)).collect()
    }

    /// The rows outside which column `atom` is zero. The default is all of them.
    fn span(&self, atom: usize) -> Range<usize> {
        let _ = atom;
        0..self.shape().0
    }

    /// Overwrites `out` with the rows [`span`](Self::span) of column `atom`.
    fn column(&self, atom: usize, out: &mut [T]) {
        let (rows, count) = self.shape();
        let (mut x, mut y) = (vec![T::zero(); count], vec![T::zero(); rows]);
        x[atom] = T::one();
        APPLIED.set(true);
        self.apply(&x, &mut y);
        out.copy_from_slice(&y[self.span(atom)]);
    }

    /// aᵢᴴaⱼ for each pair (i, j) of columns, over the `observed` rows only if those are given.
    /// [`Dictionary::with_groups`](crate::Dictionary::with_groups) needs them within each group. The
    /// default writes out the columns.
    fn column_products(&self, pairs: &[(usize, usize)], observed: Option<&[bool]>) -> Vec<T> {
        let mut written = HashMap::new();
        let product = |&(i, j): &(usize, usize)| {
            // The pairs come group by group, so a group's columns are written once.
            if !written.contains_key(&i) {
                written.clear();
            }
            for atom in [i, j] {
                written.entry(atom).or_insert_with(|| observed_column(self, atom, observed));
            }
            overlap(&written[&i], &written[&j])
        };
        pairs.iter().map(product).collect()
    }

    /// Overwrites with Aᴴy at least the entries of `x` whose atoms touch the `changed` rows, and
    /// adds to `rewritten` the disjoint ranges that it overwrote. [`Bmp`](crate::Bmp) calls this
    /// after each pick. The default overwrites everything.
    fn adjoint_near(&self, y: &[T], changed: Range<usize>, x: &mut [T], rewritten: &mut Vec<Range<usize>>) {
        let _ = changed;
        self.adjoint(y, x);
        rewritten.push(0..x.len());
    }

    /// What [`Dictionary::atom_info`](crate::Dictionary::atom_info) returns.
    fn describe(&self, atom: usize) -> Option<AtomInfo> {
        let _ = atom;
        None
    }
}

macro_rules! through_pointers {
    ($($pointer:ident),*) => {$(
        impl<T: Scalar, O: Operator<T> + ?Sized> Operator<T> for $pointer<O> {
            fn shape(&self) -> (usize, usize) {
                O::shape(self)
            }
            fn apply(&self, x: &[T], y: &mut [T]) {
                O::apply(self, x, y);
            }
            fn adjoint(&self, y: &[T], x: &mut [T]) {
                O::adjoint(self, y, x);
            }
            fn column_norms(&self, observed: Option<&[bool]>) -> Vec<f64> {
                O::column_norms(self, observed)
            }
            fn span(&self, atom: usize) -> Range<usize> {
                O::span(self, atom)
            }
            fn column(&self, atom: usize, out: &mut [T]) {
                O::column(self, atom, out);
            }
            fn column_products(&self, pairs: &[(usize, usize)], observed: Option<&[bool]>) -> Vec<T> {
                O::column_products(self, pairs, observed)
            }
            fn adjoint_near(&self, y: &[T], changed: Range<usize>, x: &mut [T], rewritten: &mut Vec<Range<usize>>) {
                O::adjoint_near(self, y, changed, x, rewritten);
            }
            fn describe(&self, atom: usize) -> Option<AtomInfo> {
                O::describe(self, atom)
            }
        }
    )*};
}
through_pointers!(Box, Arc);

thread_local!(static APPLIED: Cell<bool> = const { Cell::new(false) });

/// Whether `work` falls back on the default [`Operator::column`].
pub fn applies_for_a_column(work: impl FnOnce()) -> bool {
    APPLIED.set(false);
    work();
    APPLIED.get()
}

/// Where an atom lies in the time-frequency plane.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct AtomInfo {
    /// In cycles per sample: in [0, 1) for complex exponentials, in [0, ½] for sines and cosines.
    pub frequency: f64,
    /// The centre, in samples.
    pub time: f64,
    /// The length of the window, in samples.
    pub scale: usize,
}

/// Checks ⟨y, Ax⟩ = ⟨Aᴴy, x⟩ on seeded random vectors.
///
/// # Errors
/// [`Error::WrongAdjoint`] if the sides differ by more than rounding, or an error about the shape.
pub fn check_adjoint<T: Scalar>(operator: &impl Operator<T>) -> Result<(), Error> {
    let (rows, count) = check_shape(operator.shape())?;
    let mut rng = Generator::seed_from_u64(0);
    for _ in 0..4 {
        let (x, y) = (gaussians::<T>(count, &mut rng), gaussians::<T>(rows, &mut rng));
        // Not zeros, so that adding to the output instead of overwriting it is caught too.
        let (mut applied, mut adjoint) = (y.clone(), x.clone());
        operator.apply(&x, &mut applied);
        operator.adjoint(&y, &mut adjoint);
        let not_finite = |what| move |row| Error::NotFinite { what, row, column: 0 };
        let forward = make_safe(&mut applied).map_err(not_finite("result of `apply`"))?;
        let backward = make_safe(&mut adjoint).map_err(not_finite("result of `adjoint`"))?;
        let rescale = shifted(1.0, (backward.shift - forward.shift).clamp(-60, 60));
        let difference = vector::dot(&y, &applied) - vector::dot(&adjoint, &x).times(rescale);
        let scale = forward.norm + backward.norm * rescale;
        if difference.power().sqrt() > T::EPS.powf(0.6) * 8.0 * scale {
            return Err(Error::WrongAdjoint { relative_error: difference.power().sqrt() / scale });
        }
    }
    Ok(())
}

/// Refuses an adjoint that yields NaN, with which no atom would ever seem to help.
pub fn check_finite<T: Scalar>(operator: &dyn Operator<T>) -> Result<(), Error> {
    let (rows, count) = check_shape(operator.shape())?;
    let mut x = vec![T::zero(); count];
    operator.adjoint(&vec![T::one().times(1.0 / rows as f64); rows], &mut x);
    let row = x.iter().position(|x| !x.is_finite());
    row.map_or(Ok(()), |row| Err(Error::NotFinite { what: "result of `adjoint`", row, column: 0 }))
}

/// Refuses a shape that is empty or too large.
pub fn check_shape((rows, atoms): (usize, usize)) -> Result<(usize, usize), Error> {
    if rows == 0 || atoms == 0 {
        return Err(Error::EmptyDictionary { rows, atoms });
    }
    for (size, unit) in [(rows, "rows"), (atoms, "atoms")] {
        if size > MAX_DIMENSION {
            let (needed, limit) = (size as u128, MAX_DIMENSION as u128);
            return Err(Error::TooLarge { what: "matrix-free dictionary", needed, limit, unit });
        }
    }
    Ok((rows, atoms))
}

/// Writes a whole column, with the zeros outside its span.
pub fn write_column<T: Scalar>(operator: &dyn Operator<T>, atom: usize, out: &mut [T]) {
    let span = operator.span(atom);
    out[..span.start].fill(T::zero());
    out[span.end..].fill(T::zero());
    operator.column(atom, &mut out[span]);
}

/// One column over its span, with zeros in the rows that are not observed.
fn observed_column<T: Scalar>(
    operator: &(impl Operator<T> + ?Sized),
    atom: usize,
    observed: Option<&[bool]>,
) -> (Range<usize>, Vec<T>) {
    let span = operator.span(atom);
    let mut column = vec![T::zero(); span.len()];
    operator.column(atom, &mut column);
    if let Some(observed) = observed {
        for (entry, &observed) in column.iter_mut().zip(&observed[span.clone()]) {
            *entry = if observed { *entry } else { T::zero() };
        }
    }
    (span, column)
}

/// The norm of one column over the observed rows, or NaN if the column is not finite.
pub fn column_norm<T: Scalar>(operator: &(impl Operator<T> + ?Sized), atom: usize, observed: Option<&[bool]>) -> f64 {
    let scaled = make_safe(&mut observed_column(operator, atom, observed).1);
    scaled.map_or(f64::NAN, |scaled| shifted(scaled.norm, scaled.shift))
}

/// aᵢᴴaⱼ over the observed rows.
pub fn column_product<T: Scalar>(
    operator: &(impl Operator<T> + ?Sized),
    i: usize,
    j: usize,
    observed: Option<&[bool]>,
) -> T {
    overlap(&observed_column(operator, i, observed), &observed_column(operator, j, None))
}

/// The inner product of two columns, each given over its span.
fn overlap<T: Scalar>((left, a): &(Range<usize>, Vec<T>), (right, b): &(Range<usize>, Vec<T>)) -> T {
    let (first, end) = (left.start.max(right.start), left.end.min(right.end));
    let shared = |span: &Range<usize>| first - span.start..end - span.start;
    if first < end { vector::dot(&a[shared(left)], &b[shared(right)]) } else { T::zero() }
}
