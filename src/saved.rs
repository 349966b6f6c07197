//! What saved dictionaries and codes are made of: a version, and matrices of plain numbers.
//! docs/dictionaries.md describes the format.

use bytemuck::{Pod, try_cast_slice};
use nalgebra::DMatrix;
use nalgebra_sparse::CscMatrix;
use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

use crate::Scalar;

const VERSION: u32 = 1;

/// Why saved data is refused.
pub type Damage = Box<dyn std::error::Error>;

/// It comes first, so that a later layout is refused for its version and not as damage.
#[derive(Serialize, Deserialize)]
#[serde(try_from = "u32")]
pub struct Version(u32);

impl Version {
    pub const CURRENT: Self = Self(VERSION);
}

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
pub struct Sparse {
    rows: usize,
    starts: Vec<usize>,
    indices: Vec<usize>,
    values: Values,
}

impl Sparse {
    pub fn of<T: Scalar>(matrix: CscMatrix<T>) -> Self {
        let (rows, (starts, indices, values)) = (matrix.nrows(), matrix.disassemble());
        Self { rows, starts, indices, values: Values::of(&values) }
    }

    pub fn read<T: Scalar>(self) -> Result<CscMatrix<T>, Damage> {
        // nalgebra-sparse slices by the starts before it has checked them all.
        let columns = self.starts.len().checked_sub(1).filter(|_| self.starts.is_sorted());
        let columns = columns.ok_or("the starts of the columns are missing or out of order")?;
        Ok(CscMatrix::try_from_csc_data(self.rows, columns, self.starts, self.indices, self.values.read()?)?)
    }
}
