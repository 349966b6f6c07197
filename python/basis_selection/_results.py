"""What selection returns."""

from dataclasses import dataclass, field

import numpy as np
import scipy.sparse

from ._arrays import Array


@dataclass(slots=True, eq=False)
class Selection:
    """The atoms that explain one signal, or several that share a support. `A @ fit.to_dense()` is the fit."""

    support: Array
    """The atoms in use, in ascending order."""
    coefficients: Array
    """For the columns as given, in the order of the support. A joint selection has a column per signal."""
    atom_count: int
    residual_norm: float
    """‖b − Ax‖ for these coefficients, over the observed samples."""
    termination: str
    """Why the search ended, such as "tolerance met"."""
    penalty: float | None = field(repr=False)
    """The λ for which the Lasso gives this solution."""
    duality_gap: float | None = field(repr=False)
    """For a convex solver, a bound on how far its objective is above the least possible."""
    iterations: int = field(repr=False)
    starts: int = field(repr=False)
    picks: list[int] = field(repr=False)
    """The atoms in the order in which a pursuit picked them."""
    residual_history: list[float] = field(repr=False)
    """The residual norm after each pick."""
    objective_history: list[float] = field(repr=False)
    """The objective at each iterate of the papers' FOCUSS."""

    def to_dense(self) -> Array:
        """x, with a row per atom of the dictionary."""
        dense = np.zeros((self.atom_count, *self.coefficients.shape[1:]), self.coefficients.dtype)
        dense[self.support] = self.coefficients
        return dense


@dataclass(slots=True, eq=False, repr=False)
class Codes:
    """One selection per signal, in compressed columns. `A @ codes.to_scipy()` is the fit."""

    indptr: Array
    indices: Array
    data: Array
    atom_count: int
    residual_norms: Array
    """‖b − Ax‖ for each signal."""
    _ends: Array
    _names: list[str]

    @property
    def terminations(self) -> Array:
        """Why each search ended."""
        return np.array(self._names, dtype=object)[self._ends]

    def to_scipy(self) -> scipy.sparse.csc_array:
        """X, atoms × signals."""
        return scipy.sparse.csc_array((self.data, self.indices, self.indptr), shape=(self.atom_count, len(self)))

    def to_dense(self) -> Array:
        """X, atoms × signals."""
        return self.to_scipy().toarray()

    def __len__(self) -> int:
        return len(self.residual_norms)

    def __repr__(self) -> str:
        return f"Codes({len(self)} signals, {len(self.data)} coefficients, {self.atom_count} atoms)"
