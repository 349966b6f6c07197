//! SIMD loops and the bridges to faer and rustfft. Nothing here knows of dictionaries.

mod bridge;
mod buffer;
mod combination;
mod element;
mod lanes;
mod level;
pub mod matrix;
mod pages;
mod peaks;
pub mod quantized;
pub mod scaling;
pub mod scores;
mod shuffles;
pub mod sums;
mod tiles;
pub mod vector;

pub use buffer::{Buffer, allocated_bytes, padded, refill};
pub(crate) use element::{Element, Real};
pub use lanes::{ArgMax, Best, Lanes, Reals};
pub(crate) use level::vectorized;
pub use level::{LEVEL_VARIABLE, caches, level, prefetch_ahead, prefetch_beyond, unknown_level, vector_bytes};
pub use pages::Pages;
pub use peaks::Peaks;
pub use sums::Sum;
pub use tiles::holds_sixteen_sums;
