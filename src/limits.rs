//! The size limit on arrays, which turns an allocation that would abort into an error.

use nalgebra::DMatrix;

use crate::Error;
use crate::kernel::Element;

/// The most that one array may take if its size follows from parameters rather than from inputs.
pub const MAX_BYTES: usize = if usize::BITS >= 64 { (4_u64 << 30) as usize } else { 1 << 30 };

/// Refuses a `rows`×`columns` array of `T` that is larger than [`MAX_BYTES`].
pub fn check_size<T>(what: &'static str, rows: usize, columns: usize) -> Result<(), Error> {
    let needed = (rows as u128 * columns as u128).saturating_mul(size_of::<T>() as u128);
    let limit = MAX_BYTES as u128;
    if needed <= limit { Ok(()) } else { Err(Error::TooLarge { what, needed, limit, unit: "bytes" }) }
}

/// A `rows`×`columns` matrix of zeros, unless it is too large.
pub fn zeros<T: Element>(what: &'static str, rows: usize, columns: usize) -> Result<DMatrix<T>, Error> {
    check_size::<T>(what, rows, columns)?;
    Ok(DMatrix::zeros(rows, columns))
}
