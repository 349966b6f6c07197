//! `basis_selection._core`: arrays in, calls to the crate, arrays out.
//!
//! The Python package converts its arguments first, so arrays arrive aligned, contiguous and of the
//! dictionary's type.

#[macro_use]
mod arrays;
mod continuous;
mod dictionary;
mod learning;
mod operator;
mod selection;
mod selectors;
mod supervisor;

#[pyo3::pymodule]
mod _core {
    #[pymodule_export]
    use crate::continuous::{Family, select_continuous};
    #[pymodule_export]
    use crate::dictionary::Dictionary;
    #[pymodule_export]
    use crate::learning::{Learner, choose_regularization, estimate_prior, merge_statistics};
    #[pymodule_export]
    use crate::selection::{lasso_path, select, select_batch, select_joint};
    #[pymodule_export]
    use crate::selectors::Selector;

    #[pymodule_export]
    #[expect(non_upper_case_globals)]
    const __version__: &str = env!("CARGO_PKG_VERSION");
}
