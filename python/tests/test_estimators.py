"""The estimators under scikit-learn's checks, and beside its own."""

import pickle

import numpy as np
import pytest
import scipy.sparse
from basis_selection import Lasso
from basis_selection.estimators import DictionaryLearning, SparseCoder, SparseRegressor
from sklearn import decomposition, linear_model
from sklearn.datasets import load_diabetes
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator, parametrize_with_checks


@parametrize_with_checks([SparseRegressor(), DictionaryLearning(), DictionaryLearning(n_components=3, max_iter=20)])
def test_scikit_learns_checks(estimator, check):
    check(estimator)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("features", [2, 3, 5])
def test_the_coder_passes_what_scikit_learns_passes(rng, features):
    def passed(coder):
        return {check["check_name"] for check in check_estimator(coder, on_fail=None) if check["status"] == "passed"}

    class Theirs(decomposition.SparseCoder):
        """A subclass, to which the checks give no dictionary of their own."""

    atoms = rng.standard_normal((4, features))
    theirs = passed(Theirs(atoms))
    assert len(theirs) > 15 and theirs <= passed(SparseCoder(atoms))


@pytest.mark.parametrize("sparse", [False, True])
def test_the_lasso_with_an_intercept_and_weights_is_scikit_learns(rng, sparse):
    X, y = load_diabetes(return_X_y=True, scaled=False)
    weights = rng.uniform(0, 2, len(y))
    theirs = linear_model.Lasso(5.0, tol=1e-12, max_iter=10**5).fit(X, y, sample_weight=weights)
    ours = SparseRegressor(Lasso(weights=np.ones(10), gap=1e-12), penalty=5.0 * weights.sum())
    ours.fit(scipy.sparse.csr_array(X) if sparse else X, y, sample_weight=weights)
    assert np.allclose(ours.coef_, theirs.coef_, atol=1e-5) and np.isclose(ours.intercept_, theirs.intercept_)


def test_the_default_finds_the_terms_of_each_target(rng):
    X = rng.standard_normal((300, 40)) + 50
    Y = np.c_[X[:, 3] - 2 * X[:, 17], 0.5 * X[:, 30]] + [7, -4] + 0.1 * rng.standard_normal((300, 2))
    model = SparseRegressor().fit(X, Y)
    assert model.support_.tolist() == [3, 17, 30] and model.score(X, Y) > 0.97


def test_a_factor_enters_whole_on_few_distinct_samples(rng):
    X = np.hstack([np.eye(3)[rng.integers(3, size=5000)], np.eye(4)[rng.integers(4, size=5000)]])
    y = rng.random(5000) < X[:, 3:] @ [0.3, 0.4, 0.5, 0.6]
    model = SparseRegressor(groups=list("aaabbbb")).fit(X, y)
    assert model.support_.min() >= 3
    assert np.allclose(model.predict(X), linear_model.LinearRegression().fit(X[:, 3:], y).predict(X[:, 3:]))


def test_learning_at_once_and_in_batches(planted, found):
    X = planted[1].T
    whole, streamed = DictionaryLearning(24, sparsity=3).fit(X), DictionaryLearning(24, sparsity=3)
    for batch in np.array_split(X, 5):
        streamed = pickle.loads(pickle.dumps(streamed.partial_fit(batch)))
    for model in (whole, streamed):
        assert found(model.components_.T) == 24 and len(model.get_feature_names_out()) == 24
        assert np.linalg.norm(model.inverse_transform(model.transform(X)) - X) < 0.08 * np.linalg.norm(X)
    positive = DictionaryLearning(5, non_negative=True, max_iter=5).fit(abs(X[:300]))
    assert positive.components_.min() >= 0 and positive.transform(X[:50]).min() >= 0


def test_pipelines_under_a_parallel_grid_search(planted):
    X = planted[1].T[:600]
    y = X @ planted[0][:, 0]
    coders = [DictionaryLearning(24, max_iter=10), SparseCoder(planted[0].T)]
    pipeline = make_pipeline(coders[0], StandardScaler(), SparseRegressor())
    grid = {"dictionarylearning": coders, "dictionarylearning__sparsity": [1, 6]}
    search = GridSearchCV(pipeline, grid, cv=2, n_jobs=2, error_score="raise").fit(X, y)
    assert search.best_params_["dictionarylearning__sparsity"] == 6 and search.best_score_ > 0.9
