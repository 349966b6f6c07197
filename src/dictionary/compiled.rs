//! The entry points that make dictionaries; see [`crate::compiled`].

use std::sync::Arc;

use nalgebra::DMatrix;

use super::{Recipe, Store, check_finite};
use crate::{Error, Operator, Scalar};

pub trait Dictionaries<T: Scalar> {
    fn store_matrix(&self, matrix: DMatrix<T>) -> Result<Store<T>, Error> {
        Store::from_matrix(matrix)
    }

    fn store_operator(&self, operator: Arc<dyn Operator<T>>) -> Result<Store<T>, Error> {
        check_finite(&*operator)?;
        Store::from_operator(operator)
    }

    fn store_recipe(&self, recipe: Recipe<T>) -> Result<Store<T>, Error> {
        let mut store = recipe.build()?;
        store.recipe = Some(recipe);
        Ok(store)
    }
}

impl<T: Scalar> Dictionaries<T> for () {}
