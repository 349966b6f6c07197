"""scikit-learn estimators, which take a sample a row.

Each has a `selector`, which is a `Selector` or its name, and the stop of `basis_selection.select`: `sparsity`, and
one of `tol`, `rel_tol` and `penalty`. Unlike scikit-learn's `alpha`, the penalty is not divided by the samples.
"""

import math
from typing import Any, Self

import numpy as np
import scipy.sparse
from joblib import effective_n_jobs
from numpy.typing import ArrayLike
from sklearn.base import (
    BaseEstimator,
    ClassNamePrefixFeaturesOutMixin,
    MultiOutputMixin,
    RegressorMixin,
    TransformerMixin,
)
from sklearn.utils import Tags, check_array, check_random_state
from sklearn.utils.validation import check_is_fitted, validate_data

from ._arrays import Array
from ._dictionary import Dictionary
from ._learning import DictionaryLearner, LearningStream
from ._selection import select_batch
from ._selectors import Lasso, Mmp, Selector
from ._weights import weighted_rows

__all__ = ["DictionaryLearning", "SparseCoder", "SparseRegressor"]

_FLOATS = [np.float64, np.float32]
_STOPS = ("sparsity", "tol", "rel_tol", "penalty")


def _stop(estimator: BaseEstimator) -> dict[str, Any]:
    return {name: value for name in _STOPS if (value := getattr(estimator, name)) is not None}


class SparseRegressor(MultiOutputMixin, RegressorMixin, BaseEstimator):
    """Linear regression on a few features. By default, forward selection until only noise remains.

    Features with equal `groups` labels, such as the levels of a factor, enter together. The intercept is unpenalized
    and outside the budget. Whole-number sample weights count as repeats of their samples.

    After `fit`, `coef_` and `intercept_` are as for `LinearRegression`, and `support_` lists the features in use.
    """

    def __init__(
        self,
        selector: Selector | str = "ormp",
        *,
        sparsity: int | None = None,
        tol: float | None = None,
        rel_tol: float | None = None,
        penalty: float | None = None,
        groups: ArrayLike | None = None,
        fit_intercept: bool = True,
    ) -> None:
        self.selector = selector
        self.sparsity = sparsity
        self.tol = tol
        self.rel_tol = rel_tol
        self.penalty = penalty
        self.groups = groups
        self.fit_intercept = fit_intercept

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Selects the features of each target."""
        design, targets = validate_data(
            self, X, y, accept_sparse="csr", dtype=_FLOATS, multi_output=True, y_numeric=True
        )
        single, features, stop = targets.ndim == 1, design.shape[1], _stop(self)
        targets = np.asarray(targets, design.dtype).reshape(len(targets), -1)
        design, targets, roots = weighted_rows(design, targets, sample_weight, count_samples=not stop)

        if self.fit_intercept:
            stack = scipy.sparse.hstack if scipy.sparse.issparse(design) else np.hstack
            design = stack([design, roots[:, None]])
        dictionary = Dictionary(design)
        if self.groups is not None:
            if np.shape(self.groups) != (features,):
                raise ValueError(
                    f"groups must have a label for each of {features} features, not {np.shape(self.groups)}"
                )
            labels = np.unique(self.groups, return_inverse=True)[1]
            dictionary = dictionary.with_groups(np.append(labels, -1)[: design.shape[1]])
        if self.fit_intercept:
            dictionary = dictionary.with_fixed(features)
        selector = _with_intercept(self.selector, features) if self.fit_intercept else self.selector
        coefficients = select_batch(dictionary, targets, selector, threads=1, **stop).to_dense().T

        intercept = coefficients[:, features] if self.fit_intercept else np.zeros(len(coefficients), design.dtype)
        self.coef_ = coefficients[0, :features] if single else coefficients[:, :features]
        self.intercept_ = intercept[0] if single else intercept
        self.support_ = np.flatnonzero(coefficients[:, :features].any(axis=0))
        return self

    def predict(self, X: ArrayLike) -> Array:
        """The linear model's values."""
        check_is_fitted(self)
        design = validate_data(self, X, accept_sparse=("csr", "csc"), dtype=_FLOATS, reset=False)
        return design @ self.coef_.T + self.intercept_

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags


def _with_intercept(selector: Any, features: int) -> Any:
    """The selector, with an entry for the intercept in any setting that has one per feature."""
    longer = {
        name: np.append(values, 1.0)
        for name in ("weights", "start")
        if (values := getattr(selector, name, None)) is not None and np.shape(values) == (features,)
    }
    return type(selector)(**{**vars(selector), **longer}) if longer else selector


class _Coding(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):
    """Transforms samples into their codes on some atoms."""

    n_jobs: int | None

    def _atoms(self) -> Array:
        """An atom a row."""
        raise NotImplementedError

    def _coding(self) -> dict[str, Any]:
        """The selector and the stop."""
        raise NotImplementedError

    def _threads(self) -> int | None:
        return None if self.n_jobs is None else effective_n_jobs(self.n_jobs)

    def transform(self, X: ArrayLike) -> Array:
        """The codes: a row per sample and a column per atom."""
        atoms, samples = self._atoms(), validate_data(self, X, dtype=_FLOATS, reset=False)
        _require_features(samples, atoms)
        codes = select_batch(Dictionary(atoms.T, samples.dtype), samples.T, threads=self._threads(), **self._coding())
        return codes.to_dense().T

    def inverse_transform(self, X: ArrayLike) -> Array:
        """The samples that have these codes."""
        atoms, codes = self._atoms(), check_array(X, accept_sparse=True, dtype=_FLOATS)
        if codes.shape[1] != len(atoms):
            raise ValueError(f"the codes have {codes.shape[1]} columns, but there are {len(atoms)} atoms")
        return codes @ atoms

    @property
    def _n_features_out(self) -> int:
        return len(self._atoms())

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags


def _require_features(samples: Array, atoms: Array) -> None:
    if samples.shape[1] != atoms.shape[1]:
        raise ValueError(
            f"X has {samples.shape[1]} features, but the dictionary is expecting {atoms.shape[1]} features"
        )


class SparseCoder(_Coding):
    """Codes samples on a given `dictionary`, an atom a row. With no stop, until only noise remains."""

    def __init__(
        self,
        dictionary: ArrayLike,
        selector: Selector | str = "ormp",
        *,
        sparsity: int | None = None,
        tol: float | None = None,
        rel_tol: float | None = None,
        penalty: float | None = None,
        n_jobs: int | None = None,
    ) -> None:
        self.dictionary = dictionary
        self.selector = selector
        self.sparsity = sparsity
        self.tol = tol
        self.rel_tol = rel_tol
        self.penalty = penalty
        self.n_jobs = n_jobs

    def fit(self, X: ArrayLike, y: object = None) -> Self:
        """Only checks the samples, and notes the names of their features."""
        _require_features(validate_data(self, X, dtype=_FLOATS), self._atoms())
        return self

    def _atoms(self) -> Array:
        return check_array(self.dictionary, dtype=_FLOATS, input_name="dictionary")

    def _coding(self) -> dict[str, Any]:
        return {"selector": self.selector, **_stop(self)}

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.requires_fit = False
        return tags


class DictionaryLearning(_Coding):
    """Learns `n_components` atoms, by default one per feature, and codes samples on them.

    With no stop, a code has √features atoms, or half of all if that is less. `non_negative` holds for atoms and codes.
    `dict_init` has an atom a row, as `components_` has after `fit` or `partial_fit`. `max_iter` limits the passes.
    """

    def __init__(
        self,
        n_components: int | None = None,
        selector: Selector | str | None = None,
        *,
        sparsity: int | None = None,
        tol: float | None = None,
        rel_tol: float | None = None,
        penalty: float | None = None,
        non_negative: bool = False,
        max_iter: int = 200,
        dict_init: ArrayLike | None = None,
        random_state: int | np.random.RandomState | None = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.n_components = n_components
        self.selector = selector
        self.sparsity = sparsity
        self.tol = tol
        self.rel_tol = rel_tol
        self.penalty = penalty
        self.non_negative = non_negative
        self.max_iter = max_iter
        self.dict_init = dict_init
        self.random_state = random_state
        self.n_jobs = n_jobs

    def fit(self, X: ArrayLike, y: object = None) -> Self:
        """Learns from all samples. `error_` then has the share of their energy that each pass left."""
        samples = validate_data(self, X, dtype=_FLOATS)
        learned = self._learner().fit(samples.T, start=self._given_start())
        self._source: Dictionary | LearningStream = learned.dictionary
        self.n_iter_, self.error_ = len(learned.history), [entry.objective for entry in learned.history]
        return self

    def partial_fit(self, X: ArrayLike, y: object = None) -> Self:
        """Learns from one more batch, in bounded memory. After `fit`, it goes on from those atoms."""
        source = getattr(self, "_source", None)
        samples = validate_data(self, X, dtype=_FLOATS, reset=source is None)
        if not isinstance(source, LearningStream):
            source = self._learner().stream(self._given_start() if source is None else source)
        source.feed(samples.T)
        self._source = source
        return self

    @property
    def components_(self) -> Array:
        """The atoms, of unit norm, one a row."""
        check_is_fitted(self)
        source = self._source
        return (source.dictionary if isinstance(source, LearningStream) else source).to_dense().T

    def _atoms(self) -> Array:
        return self.components_

    def _count(self) -> int:
        return self.n_features_in_ if self.n_components is None else self.n_components

    def _given_start(self) -> Array | None:
        return None if self.dict_init is None else check_array(self.dict_init, dtype=_FLOATS).T

    def _coding(self) -> dict[str, Any]:
        stop = _stop(self) or {"sparsity": max(1, min(math.isqrt(self.n_features_in_), self._count() // 2))}
        selector = self.selector
        if self.non_negative and selector in (None, "mmp", "lasso"):
            selector = Lasso(non_negative=True) if selector == "lasso" else Mmp(non_negative=True)
        elif self.non_negative and not getattr(selector, "non_negative", False):
            raise ValueError(f"non_negative needs a selector that keeps the codes so, but it is {selector!r}")
        return {"selector": selector, **stop}

    def _learner(self) -> DictionaryLearner:
        if self._count() < 1:
            raise ValueError(f"n_components must be at least 1, but it is {self.n_components}")
        coding, seed = self._coding(), int(check_random_state(self.random_state).randint(2**31 - 1))
        coding |= {"non_negative": self.non_negative, "max_passes": self.max_iter, "threads": self._threads()}
        return DictionaryLearner(self._count(), coder=coding.pop("selector"), seed=seed, **coding)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_source")
