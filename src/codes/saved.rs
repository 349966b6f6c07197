//! Codes through serde.

use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

use super::{Codes, Segment};
use crate::fit::{Fit, Trace};
use crate::limits::check_size;
use crate::saved::{Damage, Sparse, Version};
use crate::{Scalar, Termination};

/// The signals of a segment of loaded codes, which one thread reconstructs.
const SEGMENT: usize = 1024;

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
        SavedCodes { version: Version::CURRENT, samples: self.rows, coefficients, reports }.serialize(serializer)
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
