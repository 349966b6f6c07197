//! Dictionaries and codes through serde: plain numbers and a version, as docs/dictionaries.md describes.

use std::cell::Cell;

use bytemuck::{Pod, try_cast_slice};
use nalgebra::DMatrix;
use nalgebra_sparse::CscMatrix;
use serde::{Deserialize, Deserializer, Serialize, Serializer, de, ser};

use crate::codes::Segment;
use crate::dictionary::Recipe;
use crate::fit::{Fit, Trace};
use crate::kernel::scaling::shifted_element;
use crate::limits::check_size;
use crate::{Codes, Dictionary, Scalar, Termination};

const VERSION: u32 = 1;
/// Unions and products of such may go this deep. Damaged data could otherwise exhaust the stack.
const DEEPEST: usize = 16;
/// The signals of a segment of loaded codes, which one thread reconstructs.
const SEGMENT: usize = 1024;

/// Why saved data is refused.
type Damage = Box<dyn std::error::Error>;

/// It comes first, so that a later layout is refused for its version and not as damage.
#[derive(Serialize, Deserialize)]
#[serde(try_from = "u32")]
struct Version(u32);

impl TryFrom<u32> for Version {
    type Error = String;

    fn try_from(version: u32) -> Result<Self, String> {
        let refusal =
            || format!("the data has format version {version}, but this release reads only version {VERSION}");
        (version == VERSION).then_some(Self(version)).ok_or_else(refusal)
    }
}

/// Complex numbers are pairs of a real and an imaginary part.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Values {
    F32(Vec<f32>),
    F64(Vec<f64>),
    ComplexF32(Vec<[f32; 2]>),
    ComplexF64(Vec<[f64; 2]>),
}

fn cast<A: Pod, B: Pod>(values: &[A]) -> Vec<B> {
    try_cast_slice(values).map_or(Vec::new(), <[B]>::to_vec)
}

impl Values {
    fn of<T: Scalar>(values: &[T]) -> Self {
        match (T::COMPLEX, size_of::<T::Part>()) {
            (false, 4) => Self::F32(cast(values)),
            (false, _) => Self::F64(cast(values)),
            (true, 4) => Self::ComplexF32(cast(values)),
            (true, _) => Self::ComplexF64(cast(values)),
        }
    }

    fn read<T: Scalar>(self) -> Result<Vec<T>, Damage> {
        let [(saved, values), (wanted, _)] = [self, Self::of::<T>(&[])].map(|values| match values {
            Self::F32(values) => ("f32", cast(&values)),
            Self::F64(values) => ("f64", cast(&values)),
            Self::ComplexF32(values) => ("complex_f32", cast(&values)),
            Self::ComplexF64(values) => ("complex_f64", cast(&values)),
        });
        if saved == wanted { Ok(values) } else { Err(format!("the values are {saved}, not {wanted}").into()) }
    }
}

#[derive(Serialize, Deserialize)]
struct Dense {
    rows: usize,
    columns: usize,
    values: Values,
}

impl Dense {
    fn of<T: Scalar>(matrix: &DMatrix<T>) -> Self {
        Self { rows: matrix.nrows(), columns: matrix.ncols(), values: Values::of(matrix.as_slice()) }
    }

    fn read<T: Scalar>(self) -> Result<DMatrix<T>, Damage> {
        let (rows, columns, values) = (self.rows, self.columns, self.values.read()?);
        if rows.checked_mul(columns) != Some(values.len()) {
            return Err(format!("a {rows}×{columns} matrix has {} values", values.len()).into());
        }
        Ok(DMatrix::from_vec(rows, columns, values))
    }
}

/// For a matrix inside a recipe.
pub mod matrix {
    use super::{DMatrix, Dense, Deserialize, Deserializer, Scalar, Serialize, Serializer, de};

    pub fn serialize<T: Scalar, S: Serializer>(matrix: &DMatrix<T>, serializer: S) -> Result<S::Ok, S::Error> {
        Dense::of(matrix).serialize(serializer)
    }

    pub fn deserialize<'de, T: Scalar, D: Deserializer<'de>>(deserializer: D) -> Result<DMatrix<T>, D::Error> {
        Dense::deserialize(deserializer)?.read().map_err(de::Error::custom)
    }
}

#[derive(Serialize, Deserialize)]
struct Sparse {
    rows: usize,
    starts: Vec<usize>,
    indices: Vec<usize>,
    values: Values,
}

impl Sparse {
    fn of<T: Scalar>(matrix: CscMatrix<T>) -> Self {
        let (rows, (starts, indices, values)) = (matrix.nrows(), matrix.disassemble());
        Self { rows, starts, indices, values: Values::of(&values) }
    }

    fn read<T: Scalar>(self) -> Result<CscMatrix<T>, Damage> {
        // nalgebra-sparse slices by the starts before it has checked them all.
        let columns = self.starts.len().checked_sub(1).filter(|_| self.starts.is_sorted());
        let columns = columns.ok_or("the starts of the columns are missing or out of order")?;
        Ok(CscMatrix::try_from_csc_data(self.rows, columns, self.starts, self.indices, self.values.read()?)?)
    }
}

#[derive(Serialize, Deserialize)]
#[serde(bound = "", rename_all = "snake_case")]
enum Columns<T: Scalar> {
    Dense(#[serde(with = "matrix")] DMatrix<T>),
    Sparse(Sparse),
    Recipe(Recipe<T>),
}

#[derive(Serialize, Deserialize)]
#[serde(bound = "", rename = "Dictionary")]
struct SavedDictionary<T: Scalar> {
    version: Version,
    columns: Columns<T>,
    groups: Option<Vec<usize>>,
    fixed: Vec<usize>,
}

/// Runs `work` one level further into a dictionary's parts.
fn nested<R, E>(error: impl FnOnce(String) -> E, work: impl FnOnce() -> Result<R, E>) -> Result<R, E> {
    thread_local!(static DEPTH: Cell<usize> = const { Cell::new(0) });
    let depth = DEPTH.replace(DEPTH.get() + 1);
    let result =
        if depth < DEEPEST { work() } else { Err(error(format!("dictionaries are nested over {DEEPEST} deep"))) };
    DEPTH.set(depth);
    result
}

impl<T: Scalar> Serialize for Dictionary<T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let store = self.store();
        let columns = if let Some(recipe) = store.recipe() {
            Columns::Recipe(recipe.clone())
        } else if let Some(mut matrix) = store.columns().nonzeros().map(|nonzeros| nonzeros.to_csc()) {
            for (atom, mut column) in matrix.col_iter_mut().enumerate() {
                column.values_mut().iter_mut().for_each(|value| *value = shifted_element(*value, store.shift(atom)));
            }
            Columns::Sparse(Sparse::of(matrix))
        } else if store.is_from_operator() {
            return Err(ser::Error::custom(
                "a dictionary of your own operator cannot be saved; save the operator, or the matrix",
            ));
        } else {
            Columns::Dense(self.to_matrix())
        };
        let (groups, fixed) = (self.group_labels(), self.fixed_columns().to_vec());
        nested(ser::Error::custom, || {
            SavedDictionary { version: Version(VERSION), columns, groups, fixed }.serialize(serializer)
        })
    }
}

impl<'de, T: Scalar> Deserialize<'de> for Dictionary<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        nested(de::Error::custom, || SavedDictionary::deserialize(deserializer))?.read().map_err(de::Error::custom)
    }
}

impl<T: Scalar> SavedDictionary<T> {
    fn read(self) -> Result<Dictionary<T>, Damage> {
        let dict = match self.columns {
            Columns::Dense(matrix) => Dictionary::new(matrix)?,
            Columns::Sparse(matrix) => Dictionary::from_csc(matrix.read()?)?,
            Columns::Recipe(recipe) => Dictionary::from_recipe(recipe)?,
        };
        let dict = dict.with_fixed(&self.fixed)?;
        Ok(self.groups.map_or(Ok(dict.clone()), |labels| dict.with_groups(&labels))?)
    }
}

#[derive(Serialize, Deserialize)]
#[serde(rename = "Codes")]
struct SavedCodes {
    version: Version,
    samples: usize,
    coefficients: Sparse,
    /// For each signal: the residual norm, the termination and any duality gap.
    reports: Vec<(f64, Termination, Option<f64>)>,
}

impl<T: Scalar> Serialize for Codes<T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let reports = self.iter().map(|code| (code.residual_norm(), code.termination(), code.duality_gap())).collect();
        let coefficients = Sparse::of(self.to_csc());
        SavedCodes { version: Version(VERSION), samples: self.rows, coefficients, reports }.serialize(serializer)
    }
}

impl<'de, T: Scalar> Deserialize<'de> for Codes<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        SavedCodes::deserialize(deserializer)?.read().map_err(de::Error::custom)
    }
}

impl SavedCodes {
    fn read<T: Scalar>(self) -> Result<Codes<T>, Damage> {
        let x = self.coefficients.read::<T>()?;
        let (rows, atoms, len) = (self.samples, x.nrows(), x.ncols());
        check_size::<T>("dense form of one code", atoms.max(rows), 1)?;
        if rows.min(atoms) == 0 || self.reports.len() != len {
            return Err(
                format!("{len} codes for a {rows}×{atoms} dictionary have {} reports", self.reports.len()).into()
            );
        }
        let mut segments = vec![Segment::default(); len.div_ceil(SEGMENT)];
        for (index, (code, (residual, termination, gap))) in x.col_iter().zip(self.reports).enumerate() {
            if residual.is_nan() || residual < 0.0 || code.values().iter().any(|x| !x.is_finite()) {
                return Err(format!("code {index} has a coefficient or a residual norm out of range").into());
            }
            let (support, coefficients) = (code.row_indices().to_vec(), code.values().to_vec());
            let trace = Trace { gap, ..Trace::default() };
            segments[index / SEGMENT].push(&Fit { support, coefficients, residual, termination, trace });
        }
        Ok(Codes { segments, segment_len: SEGMENT, rows, atoms, len })
    }
}
