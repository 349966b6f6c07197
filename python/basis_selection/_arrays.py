"""From what users pass to the arrays that the compiled module reads."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

Array = NDArray[Any]
Dtype = np.dtype[Any]


def scalar_type(*dtypes: DTypeLike) -> Dtype:
    """The one of float32, float64, complex64 and complex128 that holds all of these."""
    common = np.result_type(*dtypes)
    if common.kind == "c":
        return np.dtype(np.complex64 if common.itemsize <= 8 else np.complex128)
    if common.kind not in "biufO":
        raise TypeError(f"numbers are needed, but the dtype is {common}")
    return np.dtype(np.float32 if common.kind == "f" and common.itemsize <= 4 else np.float64)


def array(values: ArrayLike, name: str, ndim: int, dtype: Dtype | None = None) -> Array:
    """An aligned, contiguous array in either order: `values` itself if it is one."""
    if type(values) is not np.ndarray:
        if np.ma.is_masked(values):
            raise TypeError(f"{name} must not be a masked array; pass its data, and the observed samples as `mask`")
        values = np.asarray(values)
    if values.ndim != ndim:
        raise ValueError(f"{name} must have {ndim} dimension{'s' * (ndim > 1)}, but the shape is {values.shape}")
    if values.dtype is not dtype:
        own = scalar_type(values.dtype)
        if dtype is not None and own.kind == "c" and dtype.kind != "c":
            raise TypeError(f"{name} must be real, as the dictionary is; make that with a complex dtype")
        values = values.astype(own if dtype is None else dtype, copy=False)
    flags = values.flags
    return values if flags.forc and flags.aligned else values.copy(order="F")


def mask_of(observed: ArrayLike | None, ndim: int) -> Array | None:
    """True where a sample is observed."""
    if observed is None:
        return None
    mask = np.asarray(observed)
    if mask.dtype != np.bool_ or mask.ndim != ndim:
        raise TypeError(f"mask must be booleans in the shape of the signals, but it is {mask.dtype} {mask.shape}")
    return np.require(mask, requirements="F")


def indices(values: ArrayLike, name: str) -> list[Any]:
    """Integers that count from zero, as nested lists."""
    integers = np.asarray(values)
    if integers.size and (integers.dtype.kind not in "iu" or integers.min() < 0):
        raise ValueError(f"{name} must be integers that are not negative")
    return list(integers.tolist())
