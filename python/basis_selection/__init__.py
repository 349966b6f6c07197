"""Sparse approximation: given a dictionary of atoms and a signal, find the few atoms that explain it.

>>> import numpy as np, basis_selection as bs
>>> A = np.random.default_rng(0).standard_normal((32, 100))
>>> bs.select(A, 2 * A[:, 17] - A[:, 60], rel_tol=1e-9).support.tolist()
[17, 60]

Atoms and signals are columns. `basis_selection.estimators` has scikit-learn estimators, which take a
sample a row, and `basis_selection.dask` works on Dask arrays.
"""

from . import continuous
from ._core import __version__
from ._dictionary import AtomInfo, Dictionary
from ._learning import (
    DictionaryLearner,
    Learned,
    LearningRun,
    LearningStream,
    Progress,
    Statistics,
    choose_regularization,
    estimate_prior,
)
from ._results import Codes, Selection
from ._selection import lasso_path, select, select_batch, select_joint
from ._selectors import Bmp, Focuss, Lasso, Mmp, Ormp, RegularizedFocuss, Selector, SparseBayes

__all__ = [
    "AtomInfo",
    "Bmp",
    "Codes",
    "Dictionary",
    "DictionaryLearner",
    "Focuss",
    "Lasso",
    "Learned",
    "LearningRun",
    "LearningStream",
    "Mmp",
    "Ormp",
    "Progress",
    "RegularizedFocuss",
    "Selection",
    "Selector",
    "SparseBayes",
    "Statistics",
    "__version__",
    "choose_regularization",
    "continuous",
    "estimate_prior",
    "lasso_path",
    "select",
    "select_batch",
    "select_joint",
]
