"""Sample weights as rows of a least-squares problem."""

from typing import Any

import numpy as np
import scipy.sparse
from numpy.typing import ArrayLike
from sklearn.utils import check_array

from ._arrays import Array

# The most entries that standing in for repeated samples may add to a design.
_MOST_ENTRIES = 10**7


def weighted_rows(
    design: Any, targets: Array, given: ArrayLike | None, count_samples: bool
) -> tuple[Any, Array, Array]:
    """The design and the targets with each row times the root of its weight, and those roots.

    The noise is judged from the number of rows. With `count_samples`, whole-number weights therefore get a row of
    zeros for each repeat.
    """
    weights = _checked(given, len(targets))
    design, targets, weights = _merged(design, targets, weights)
    if given is None and (weights == 1).all():
        return design, targets, weights.astype(design.dtype)
    kept = np.flatnonzero(weights)
    rows = len(kept)
    if count_samples and (weights == weights.round()).all():
        rows = int(min(weights.sum(), rows + _MOST_ENTRIES // design.shape[1]))
    roots = np.zeros(rows, design.dtype)
    roots[: len(kept)] = np.sqrt(weights[kept])
    scaling = scipy.sparse.csr_array((roots[: len(kept)], (np.arange(len(kept)), kept)), shape=(rows, len(weights)))
    return scaling @ design, scaling @ targets, roots


def _checked(given: Any, samples: int) -> Array:
    if given is None or np.isscalar(given):
        weights = np.full(samples, 1.0 if given is None else given, np.float64)
    else:
        weights = check_array(given, ensure_2d=False, dtype=np.float64, input_name="sample_weight")
    if weights.shape != (samples,):
        raise ValueError(f"sample_weight has the shape {weights.shape}, but there are {samples} samples")
    if not (weights >= 0).all() or not weights.any():
        raise ValueError("sample weights must not be negative, and must contain at least one non-zero number")
    return weights


def _merged(design: Any, targets: Array, weights: Array) -> tuple[Any, Array, Array]:
    """Equal samples as one, in sorted order, where so few differ that the features could fit them exactly.

    Many supports are then equally good, and rounding would choose among them by how the repeats were given.
    """
    used = weights > 0
    distinct = len(np.unique(targets[used, 0]))
    repeats = distinct < used.sum() or (weights != 1).any()
    if not repeats or distinct > design.shape[1] + 1 or design.shape[0] * design.shape[1] > _MOST_ENTRIES // 10:
        return design, targets, weights
    dense = design.toarray() if scipy.sparse.issparse(design) else design
    rows, which = np.unique(np.hstack([dense, targets])[used], axis=0, return_inverse=True)
    return rows[:, : design.shape[1]], rows[:, design.shape[1] :], np.bincount(which.ravel(), weights[used])
