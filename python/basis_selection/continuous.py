"""Atoms with real parameters: frequencies, dampings and directions that lie on no grid.

>>> import numpy as np
>>> from basis_selection import continuous
>>> t = np.arange(100.0)
>>> continuous.select(continuous.Tones(t, (0, 0.5)), np.cos(2 * np.pi * 0.123 * t + 1)).parameters.round(6).tolist()
[[0.123]]
"""

from collections.abc import Callable, Sequence
from dataclasses import KW_ONLY, dataclass, field

import numpy as np
from numpy.typing import ArrayLike

from . import _core
from ._arrays import Array, array

__all__ = ["Components", "Family", "SensorArray", "Tones", "select"]

Range = tuple[float, float]
_FLOAT, _COMPLEX = np.dtype(np.float64), np.dtype(np.complex128)


@dataclass(frozen=True, eq=False)
class Tones:
    """Tones exp(2πi·f·t), or a cosine and a sine for real signals, at any times and with f in `frequencies`.

    `trend` is the degree of a polynomial that is always in the fit, so 0 is an offset. With a range of `dampings` α,
    the tones decay as exp(−α(t − t₀)) from the earliest time, and α is a second parameter.
    """

    times: ArrayLike
    frequencies: Range
    _: KW_ONLY
    trend: int | None = None
    dampings: Range | None = None

    def _compiled(self) -> _core.Family:
        times = array(self.times, "the times", 1, _FLOAT)
        return _core.Family.tones(
            times, _ends(self.frequencies), self.trend, None if self.dampings is None else _ends(self.dampings)
        )


@dataclass(frozen=True, eq=False)
class SensorArray:
    """Plane waves at sensors whose `positions`, in wavelengths, are a row each of x, or x and y, or x, y and z.

    The azimuth is in degrees from the y axis toward the x axis. With `elevations`, that is a second parameter.
    """

    positions: ArrayLike
    azimuths: Range
    elevations: Range | None = None

    def _compiled(self) -> _core.Family:
        given = np.asarray(self.positions)
        given = array(given[:, None] if given.ndim == 1 else given, "the positions", 2, _FLOAT)
        if given.shape[1] > 3:
            raise ValueError(f"the positions must have a row per sensor and 1 to 3 columns, but have {given.shape[1]}")
        positions = np.pad(given, ((0, 0), (0, 3 - given.shape[1]))).tolist()
        return _core.Family.sensor_array(
            positions, _ends(self.azimuths), None if self.elevations is None else _ends(self.elevations)
        )


@dataclass(frozen=True, eq=False)
class Family:
    """Your own atoms: `atom` gets one value within each of the `ranges`, as an array, and returns the samples."""

    atom: Callable[[Array], ArrayLike]
    ranges: Sequence[Range]

    def _samples(self, parameters: Array) -> Array:
        return array(self.atom(parameters), "an atom", 1, _COMPLEX)

    def _compiled(self) -> _core.Family:
        ranges = [_ends(ends) for ends in self.ranges]
        return _core.Family.custom(len(self._samples(np.mean(ranges, axis=1))), ranges, self._samples)


@dataclass(slots=True, eq=False)
class Components:
    """What `select` found. For one signal, `amplitudes`, `fixed` and `residual` have no axis of snapshots."""

    parameters: Array
    """A row per parameter, and a column per component."""
    standard_errors: Array
    """Those of the parameters, with the residual taken for white noise."""
    amplitudes: Array
    """Complex, a row per component. A real signal holds the real part of amplitude times atom."""
    magnitudes: Array
    """The root mean square of each component's amplitudes."""
    magnitude_errors: Array = field(repr=False)
    fixed: Array = field(repr=False)
    """The coefficients of the trend."""
    residual: Array = field(repr=False)
    residual_norm: float
    termination: str

    def __len__(self) -> int:
        return self.parameters.shape[1]


def select(
    family: Tones | SensorArray | Family,
    signals: ArrayLike,
    *,
    tol: float | None = None,
    rel_tol: float | None = None,
    penalty: float | None = None,
    sparsity: int | None = None,
    auto: bool = False,
) -> Components:
    """Finds the components of one signal, or those that snapshots, one a column, have in common.

    The stop is as for `basis_selection.select`, and `sparsity` counts components.
    """
    given, stop = np.asarray(signals), (tol, rel_tol, penalty, sparsity, auto)
    snapshots = array(given[:, None] if given.ndim == 1 else given, "the signals", 2)
    found = Components(*_core.select_continuous(family._compiled(), snapshots, stop))
    if given.ndim == 1:
        found.amplitudes, found.fixed, found.residual = found.amplitudes[:, 0], found.fixed[:, 0], found.residual[:, 0]
    return found


def _ends(ends: Range) -> Range:
    start, end = ends
    return start, end
