//! The entry points that make dictionaries; see [`crate::compiled`].

use std::sync::Arc;

use nalgebra::DMatrix;
use nalgebra_sparse::CscMatrix;

use super::checked::Checked;
use super::operator::check_finite;
use super::tabulate::tabulate;
use super::{Recipe, Store};
use crate::signal::Signals;
use crate::{Error, Operator, Scalar};

pub trait Dictionaries<T: Scalar> {
    fn store_matrix(&self, matrix: DMatrix<T>) -> Result<Store<T>, Error> {
        Store::from_matrix(matrix)
    }

    fn store_view(&self, view: Signals<T>) -> Result<Store<T>, Error> {
        Store::from_matrix(view.to_matrix())
    }

    fn store_csc(&self, matrix: CscMatrix<T>) -> Result<Store<T>, Error> {
        Store::from_csc(matrix)
    }

    fn store_operator(&self, operator: Arc<dyn Operator<T>>) -> Result<Store<T>, Error> {
        check_finite(&*operator)?;
        match tabulate(&*operator) {
            Some(columns) => Ok(Store::from_csc(columns)?.described_by(operator)),
            None => Store::from_operator(Arc::new(Checked(operator))),
        }
    }

    fn store_recipe(&self, recipe: Recipe<T>) -> Result<Store<T>, Error> {
        let mut store = recipe.build()?;
        if matches!(recipe, Recipe::Product(..)) {
            store = store.within_range()?;
        }
        (store.twinless, store.recipe) = (recipe.is_twinless(), Some(Arc::new(recipe)));
        Ok(store)
    }
}

impl<T: Scalar> Dictionaries<T> for () {}
