"""The calls that select."""

from collections.abc import Callable
from typing import Any

from numpy.typing import ArrayLike

from . import _core
from ._arrays import array, mask_of
from ._dictionary import Dictionary, prepared
from ._results import Codes, Selection
from ._selectors import Lasso, Selector, compiled

Reporter = Callable[[float], object]


def select(
    A: Any,
    b: ArrayLike,
    selector: Selector | str | None = None,
    *,
    tol: float | None = None,
    rel_tol: float | None = None,
    penalty: float | None = None,
    sparsity: int | None = None,
    auto: bool = False,
    mask: ArrayLike | None = None,
    progress: Reporter | None = None,
) -> Selection:
    """Explains the signal `b` by a few columns of `A`: a `Dictionary`, or anything that makes one.

    `selector` is a `Selector` or its name, such as "lasso"; the default is `Ormp`. It stops:

    - with `tol` or `rel_tol`, when ‖b − Ax‖ is at most that, or that times ‖b‖. These are norms, not squares;
    - with `penalty`, at the least ½‖b − Ax‖² + penalty·d(x), where d counts atoms or, for the Lasso, is ‖x‖₁;
    - with `auto`, or with nothing given, when what remains looks like white noise;
    - and with `sparsity`, alone or beside one of those, at that many atoms or groups.

    `mask` is true for the samples that are observed; the others may hold anything. During a long call `progress` gets
    the share that is done, about twenty times a second. Bad input raises `ValueError` or `TypeError`.
    """
    if type(A) is not Dictionary:
        A = prepared(A, b)
    method = None if selector is None else compiled(selector)
    stop, observed = (tol, rel_tol, penalty, sparsity, auto), None if mask is None else mask_of(mask, 1)
    return Selection(*_core.select(A._core, array(b, "the signal", 1, A.dtype), method, stop, observed, progress))


def select_batch(
    A: Any,
    B: ArrayLike,
    selector: Selector | str | None = None,
    *,
    tol: float | None = None,
    rel_tol: float | None = None,
    penalty: float | None = None,
    sparsity: int | None = None,
    auto: bool = False,
    mask: ArrayLike | None = None,
    threads: int | None = None,
    progress: Reporter | None = None,
) -> Codes:
    """`select` for each column of `B`, on one thread per core unless `threads` or `RAYON_NUM_THREADS` says otherwise.

    An array of the dictionary's type is read in place, in either order. The result does not depend on the threads.
    """
    A, stop = prepared(A, B), (tol, rel_tol, penalty, sparsity, auto)
    signals = array(B, "the signals", 2, A.dtype)
    return Codes(*_core.select_batch(A._core, signals, compiled(selector), stop, mask_of(mask, 2), threads, progress))


def select_joint(
    A: Any,
    B: ArrayLike,
    selector: Selector | str | None = None,
    *,
    tol: float | None = None,
    rel_tol: float | None = None,
    penalty: float | None = None,
    sparsity: int | None = None,
    auto: bool = False,
    progress: Reporter | None = None,
) -> Selection:
    """`select` with one support for all columns of `B`, as for snapshots. Tolerances are on the Frobenius norm."""
    A, stop = prepared(A, B), (tol, rel_tol, penalty, sparsity, auto)
    return Selection(
        *_core.select_joint(A._core, array(B, "the signals", 2, A.dtype), compiled(selector), stop, progress)
    )


def lasso_path(
    A: Any,
    b: ArrayLike,
    penalties: ArrayLike | None = None,
    lasso: Lasso | None = None,
    *,
    tol: float | None = None,
    rel_tol: float | None = None,
    penalty: float | None = None,
    sparsity: int | None = None,
    auto: bool = False,
) -> list[Selection]:
    """The Lasso's solution at each of the `penalties` or, without them, at each knot down to the stop or the end."""
    A, stop = prepared(A, b), (tol, rel_tol, penalty, sparsity, auto)
    listed = None if penalties is None else array(penalties, "the penalties", 1).tolist()
    if stop == (None, None, None, None, False):
        stop = (0.0, None, None, None, False)
    elif listed is not None:
        raise ValueError("give either the penalties or a stop")
    path = _core.lasso_path(A._core, array(b, "the signal", 1, A.dtype), lasso or Lasso(), stop, listed)
    return [Selection(*fields) for fields in path]
