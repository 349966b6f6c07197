//! Seeded inputs for the benchmarks.

use basis_selection::Scalar;
use basis_selection::nalgebra::DMatrix;
use basis_selection::problems::T1;
use basis_selection::rand::SeedableRng;
use basis_selection::rand::rngs::Xoshiro256PlusPlus;

pub fn gaussian<T: Scalar>(rows: usize, columns: usize) -> DMatrix<T> {
    let mut rng = Xoshiro256PlusPlus::seed_from_u64(columns as u64);
    T1::new(rows, columns, 0).generate(&mut rng).expect("a size within the limits").dictionary.to_matrix()
}
