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
mod tiles;
pub mod vector;

pub use buffer::{Buffer, allocated_bytes, padded, refill};
pub(crate) use element::{Element, Real};
pub use lanes::{Best, Lanes, Leader, Reals};
pub(crate) use level::vectorized;
pub use level::{CACHE_BYTES, level, prefetch, prefetch_ahead, prefetch_beyond};
pub use pages::Pages;
pub use peaks::Peaks;
pub use tiles::holds_sixteen_sums;
