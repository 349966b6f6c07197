"""Dictionaries: dense, sparse or matrix-free."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple, Self

import numpy as np
import scipy.sparse
from numpy.typing import ArrayLike, DTypeLike
from scipy.sparse.linalg import LinearOperator

from . import _core
from ._arrays import Array, Dtype, array, indices, scalar_type
from ._core import Dictionary as Core

Shape = int | tuple[int, int]


class AtomInfo(NamedTuple):
    """Where an atom lies: in cycles per sample, at which sample, and over how many."""

    frequency: float
    time: float
    scale: int


class Dictionary:
    """The atoms to choose from, prepared once for many calls.

    `atoms` has an atom a column, of any norm. It is an array, which is copied, a SciPy sparse matrix, or a
    `LinearOperator` with `matvec` and `rmatvec`. An operator is applied once per column to find their norms,
    unless `column_norms` gives them. Signals are converted to the dictionary's `dtype`.

    The transforms in two dimensions take pictures flattened row by row, as `ravel()` does.
    """

    __slots__ = ("_core", "_recipe", "dtype")
    __array_priority__ = 1.0
    _core: _core.Dictionary
    # The call that makes it again, for pickling. A plain matrix has none, and is read back from its copy.
    _recipe: tuple[Callable[..., Any], tuple[Any, ...]] | None
    dtype: Dtype

    def __init__(self, atoms: Any, dtype: DTypeLike | None = None, column_norms: ArrayLike | None = None) -> None:
        self.dtype = scalar_type(dtype_of(atoms) if dtype is None else dtype)
        if dtype_of(atoms).kind == "c" and self.dtype.kind != "c":
            raise TypeError(f"complex atoms do not fit the dtype {self.dtype}")
        if isinstance(atoms, LinearOperator):
            norms = None if column_norms is None else array(column_norms, "column_norms", 1).tolist()
            apply, adjoint = (partial(_product, side, self.dtype) for side in (atoms.matvec, atoms.rmatvec))
            self._core = _core.Dictionary.operator(self.dtype, atoms.shape, apply, adjoint, norms)
            self._recipe = (Dictionary, (atoms, self.dtype, norms))
        elif column_norms is not None:
            raise TypeError("column_norms is for a LinearOperator only")
        elif scipy.sparse.issparse(atoms):
            columns: Any = scipy.sparse.csc_array(atoms, dtype=self.dtype, copy=True)
            columns.sum_duplicates()
            starts, rows = columns.indptr.astype(np.uintp), columns.indices.astype(np.uintp)
            self._core = _core.Dictionary.sparse(columns.shape, starts, rows, columns.data)
            self._recipe = (Dictionary, (columns,))
        else:
            self._core, self._recipe = _core.Dictionary.dense(array(atoms, "the atoms", 2, self.dtype)), None

    @classmethod
    def _of(cls, core: Core, dtype: DTypeLike, make: Callable[..., Any] | None = None, *args: Any) -> Self:
        self = object.__new__(cls)
        self._core, self.dtype, self._recipe = core, np.dtype(dtype), make and (make, args)
        return self

    @classmethod
    def dft(cls, samples: int, frequencies: int, dtype: DTypeLike = np.complex128) -> Self:
        """The first rows of a DFT: entry (t, f) is exp(−2πi·t·f/frequencies)."""
        core = _core.Dictionary.dft(samples, frequencies, np.dtype(dtype))
        return cls._of(core, dtype, cls.dft, samples, frequencies, dtype)

    @classmethod
    def dct(cls, samples: Shape, atoms: Shape, dtype: DTypeLike = np.float64) -> Self:
        """The overcomplete DCT, with entries cos(π(t + ½)f/atoms), of signals or of (height, width) patches."""
        if isinstance(samples, tuple) or isinstance(atoms, tuple):
            core = _core.Dictionary.dct_2d(_by_columns(samples), _by_columns(atoms), np.dtype(dtype))
        else:
            core = _core.Dictionary.dct(samples, atoms, np.dtype(dtype))
        return cls._of(core, dtype, cls.dct, samples, atoms, dtype)

    @classmethod
    def gabor(
        cls, samples: int, window: int, hop: int, dtype: DTypeLike = np.float64, free_phase: bool = False
    ) -> Self:
        """Gaussian windows every `hop` samples, each at `window` frequencies. See `atom_info`.

        With `free_phase`, the cosine and the sine of each real frequency are a group.
        """
        core = _core.Dictionary.gabor(samples, window, hop, np.dtype(dtype), free_phase)
        return cls._of(core, dtype, cls.gabor, samples, window, hop, dtype, free_phase)

    @classmethod
    def identity(cls, samples: int, dtype: DTypeLike = np.float64) -> Self:
        """One spike per sample."""
        return cls._of(_core.Dictionary.identity(samples, np.dtype(dtype)), dtype, cls.identity, samples, dtype)

    @classmethod
    def wavelets(cls, shape: Shape, moments: int, levels: int, dtype: DTypeLike = np.float64) -> Self:
        """Periodic Daubechies wavelets with this many vanishing moments: 1 is Haar, and 4 is "db4"."""
        core = _core.Dictionary.wavelets(_by_columns(shape), moments, levels, np.dtype(dtype))
        return cls._of(core, dtype, cls.wavelets, shape, moments, levels, dtype)

    @classmethod
    def sampled_fourier(cls, sampled: ArrayLike, dtype: DTypeLike = np.complex128) -> Self:
        """The map from a signal or picture x to `np.fft.fftn(x, norm="ortho")[sampled]`, for a boolean array.

        With a real dtype, each frequency gives two rows: the real part, then the imaginary part.
        """
        sampled = np.array(sampled)
        if sampled.dtype != np.bool_ or sampled.ndim not in (1, 2):
            raise TypeError("sampled must be booleans in the shape of a signal or a picture")
        grid = np.atleast_2d(sampled)
        frequencies = [(across, down) for down, across in np.argwhere(grid).tolist()]
        core = _core.Dictionary.sampled_fourier(_by_columns(grid.shape), frequencies, np.dtype(dtype))
        return cls._of(core, dtype, cls.sampled_fourier, sampled, dtype)

    @classmethod
    def convolution(cls, samples: int, kernels: ArrayLike) -> Self:
        """One kernel, or one a column, at every shift that fits: kernel by kernel, as `np.convolve` has them."""
        kernels = np.array(kernels)
        columns = array(kernels[:, None] if kernels.ndim == 1 else kernels, "the kernels", 2)
        return cls._of(_core.Dictionary.convolution(samples, columns), columns.dtype, cls.convolution, samples, columns)

    @classmethod
    def union(cls, parts: Sequence["Dictionary"]) -> Self:
        """The atoms of all parts, one part after the other."""
        core = _core.Dictionary.union([part._core for part in parts])
        return cls._of(core, parts[0].dtype, cls.union, tuple(parts))

    def with_groups(self, labels: ArrayLike) -> Self:
        """Columns with equal labels, one per column and of any type, are picked and counted as one."""
        numbers = np.unique(labels, return_inverse=True)[1].ravel().tolist()
        return self._of(self._core.with_groups(numbers), self.dtype, Dictionary.with_groups, self, numbers)

    def with_fixed(self, columns: ArrayLike) -> Self:
        """These columns are always in the fit, unpenalized and outside the budget, as an intercept is."""
        listed = indices(np.atleast_1d(columns), "the fixed columns")
        return self._of(self._core.with_fixed(listed), self.dtype, Dictionary.with_fixed, self, listed)

    def with_table_limit(self, size: int) -> Self:
        """The tables that speed up batches may take this many bytes, rather than 1 GiB."""
        return self._of(self._core.with_table_limit(size), self.dtype, Dictionary.with_table_limit, self, size)

    @property
    def shape(self) -> tuple[int, int]:
        """The number of samples in a signal, and the number of atoms."""
        return self._core.shape

    def to_dense(self) -> Array:
        """The columns as they were given."""
        return self._core.to_dense()

    def column_norms(self) -> Array:
        """The norms of the columns as they were given."""
        return self._core.column_norms()

    def atom_info(self, atom: int) -> AtomInfo | None:
        """Where an atom lies in time and frequency, if the dictionary knows."""
        info = self._core.atom_info(atom)
        return info and AtomInfo(*info)

    def correlate(self, signals: ArrayLike) -> Array:
        """Aᴴb, for one signal or one a column."""
        return self._multiply(signals, adjoint=True)

    def __matmul__(self, other: Any) -> Any:
        """Ax for coefficients, one set or one a column, or the product with another dictionary."""
        if isinstance(other, Dictionary):
            return self._of(self._core.product(other._core), self.dtype, Dictionary.__matmul__, self, other)
        return self._multiply(other, adjoint=False)

    def _multiply(self, vectors: Any, adjoint: bool) -> Array:
        if np.ndim(vectors) != 2:
            return self._core.multiply(array(vectors, "the vector", 1, self.dtype), adjoint)
        if self._recipe is None and not adjoint:
            return self.to_dense() @ vectors
        sparse = scipy.sparse.issparse(vectors)
        columns: Any = scipy.sparse.csc_array(vectors) if sparse else np.asarray(vectors)
        product = np.empty((self.shape[adjoint], columns.shape[1]), self.dtype, order="F")
        for index in range(columns.shape[1]):
            column = columns[:, [index]].toarray()[:, 0] if sparse else columns[:, index]
            product[:, index] = self._multiply(column, adjoint)
        return product

    def __reduce__(self) -> tuple[Any, ...]:
        return self._recipe or (Dictionary, (self.to_dense(),))

    def __repr__(self) -> str:
        return f"Dictionary(shape={self.shape}, dtype={self.dtype})"


def dtype_of(values: Any) -> Dtype:
    """That of an array, a sparse matrix, an operator or a list."""
    dtype = getattr(values, "dtype", None)
    return dtype if isinstance(dtype, np.dtype) else np.asarray(values).dtype


def prepared(atoms: Any, *signals: Any) -> Dictionary:
    """`atoms` as a dictionary whose type also holds the signals, unless it is one already."""
    if isinstance(atoms, Dictionary):
        return atoms
    return Dictionary(atoms, scalar_type(dtype_of(atoms), *map(dtype_of, signals)))


def _product(function: Callable[[Array], ArrayLike], dtype: Dtype, vector: Array) -> Array:
    return array(np.ravel(function(vector)), "the operator's result", 1, dtype)


def _by_columns(shape: Any) -> tuple[int, int]:
    """The crate flattens column by column, so it sees the transposed picture."""
    height, width = shape if isinstance(shape, tuple) else (1, shape)
    return width, height
