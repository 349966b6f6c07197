//! A dictionary through serde: its numbers or its recipe, and never a derived table.

use std::cell::Cell;

use nalgebra::DMatrix;
use serde::{Deserialize, Deserializer, Serialize, Serializer, de, ser};

use super::{Dictionary, Recipe};
use crate::Scalar;
use crate::kernel::scaling::shifted_element;
use crate::saved::{Damage, Sparse, Version, matrix};

/// Unions and products of such may go this deep. Damaged data could otherwise exhaust the stack.
const DEEPEST: usize = 16;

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
        } else if store.origin.is_some() {
            return Err(ser::Error::custom(
                "a dictionary of your own operator cannot be saved; save the operator, or the matrix",
            ));
        } else {
            Columns::Dense(self.to_matrix())
        };
        let (groups, fixed) = (self.group_labels(), self.fixed_columns().to_vec());
        nested(ser::Error::custom, || {
            SavedDictionary { version: Version::CURRENT, columns, groups, fixed }.serialize(serializer)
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
