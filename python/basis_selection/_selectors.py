"""The ways to choose atoms. The crate's documentation has each one's equation and defaults."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar, Literal

import numpy as np

from . import _core
from ._arrays import Array

Measure = float | Literal["gaussian", "shannon"]


class Selector:
    """How sparsity is measured. A setting that is `None` has the crate's default."""

    _kind: ClassVar[str]

    def _start(self) -> Array | None:
        start = getattr(self, "start", None)
        return None if start is None else np.asarray(start, np.complex128).ravel(order="F")


@dataclass(frozen=True)
class Ormp(Selector):
    """Order recursive matching pursuit, or forward selection: each pick lowers the residual most. The default."""

    _kind = "ormp"


@dataclass(frozen=True, kw_only=True)
class Mmp(Selector):
    """Modified matching pursuit, scikit-learn's OMP: picks by correlation, and refits."""

    _kind = "mmp"
    non_negative: bool = False


@dataclass(frozen=True, kw_only=True)
class Bmp(Selector):
    """Basic matching pursuit: picks by correlation, with no refit. For thousands of atoms on a long signal."""

    _kind = "bmp"
    max_iterations: int | None = None


@dataclass(frozen=True, kw_only=True, eq=False)
class Focuss(Selector):
    """Weighs all atoms at once, and so separates correlated ones that mislead a pursuit.

    With a `measure`, the p of an ℓp norm or an entropy, it is the papers' iteration, which minimizes that
    subject to Ax = b. `start` is a guess of the coefficients.
    """

    _kind = "focuss"
    measure: Measure | None = None
    non_negative: bool = False
    restarts: int | None = None
    max_iterations: int | None = None
    seed: int | None = None
    start: Sequence[complex] | Array | None = None


@dataclass(frozen=True, kw_only=True, eq=False)
class RegularizedFocuss(Focuss):
    """FOCUSS for noisy signals. With a `measure` and `lam` it minimizes ‖Ax − b‖² + lam·d(x) on unit atoms."""

    _kind = "regularized_focuss"
    lam: float | None = None


@dataclass(frozen=True, kw_only=True)
class SparseBayes(Selector):
    """Sparse Bayesian learning: gives each atom the variance that makes the signals likeliest."""

    _kind = "sparse_bayes"
    max_iterations: int | None = None


@dataclass(frozen=True, kw_only=True, eq=False)
class Lasso(Selector):
    """Minimizes ½‖b − Ax‖² + penalty·Σ weights·|x| + ½·ridge·‖x‖², on the columns as given.

    With a tolerance it is basis pursuit, and with `sparsity` that point of the path. `refit` undoes the shrinkage,
    `start` is a warm start, and `gap` is the duality gap, over the objective, at which an iteration ends.
    """

    _kind = "lasso"
    weights: Sequence[float] | Array | None = None
    ridge: float | None = None
    non_negative: bool = False
    refit: bool = False
    start: Sequence[complex] | Array | None = None
    gap: float | None = None
    max_iterations: int | None = None


_BY_NAME = {kind._kind: kind for kind in (Ormp, Mmp, Bmp, Focuss, RegularizedFocuss, SparseBayes, Lasso)}


def compiled(selector: Selector | str | None) -> _core.Selector | None:
    """A selector, or the default one of that name, in the form that the compiled module takes."""
    if isinstance(selector, str) and selector in _BY_NAME:
        selector = _BY_NAME[selector]()
    if selector is None:
        return None
    if not isinstance(selector, Selector):
        raise ValueError(f"selector must be a Selector or one of {', '.join(_BY_NAME)}, but it is {selector!r}")
    return _core.Selector(selector._kind, selector)
