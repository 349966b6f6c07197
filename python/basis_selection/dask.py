"""Coding and learning on Dask arrays of any size, with a signal a column.

Scheduling, retries and spilling are Dask's. Each task runs on one thread, so give a worker as many as it has cores.
"""

import dataclasses
import operator
from collections.abc import Callable
from functools import partial
from typing import Any

import dask
import dask.array as da
import numpy as np
import scipy.sparse
from dask.delayed import Delayed

from . import _selection
from ._arrays import Array
from ._dictionary import Dictionary, prepared
from ._learning import DictionaryLearner, Learned, LearningRun
from ._selectors import Selector

__all__ = ["learn", "select_batch"]


def select_batch(
    A: Any, B: da.Array, selector: Selector | str | None = None, *, mask: da.Array | None = None, **stop: Any
) -> da.Array:
    """`basis_selection.select_batch`, lazily: atoms × signals, with a SciPy `csc_array` for each chunk.

    The dictionary is one node of the graph, so a worker receives it once and prepares it once.
    """
    dictionary, B = prepared(A, B), _whole_columns(B)
    # A call with no signals raises now what every task would.
    empty = _code(np.empty((B.shape[0], 0), B.dtype), None, dictionary, selector=selector, stop=stop)
    observed = (None, None) if mask is None else (da.asarray(mask).rechunk(B.chunks), "ms")
    return da.blockwise(
        partial(_code, selector=selector, stop=stop),
        "as",
        *(B, "ms", *observed, _shared(dictionary), None),
        new_axes={"a": dictionary.shape[1]},
        concatenate=True,
        meta=empty[:0],
    )


def learn(
    learner: DictionaryLearner,
    B: da.Array,
    *,
    passes: int = 10,
    sample: int | None = None,
    callback: Callable[[LearningRun], object] | None = None,
) -> Learned:
    """Learns from all signals, of which only a sample ever reaches this process.

    The first, exploring rounds are many and small, so they run here on about `sample` signals from all chunks, by
    default 64 per atom and at least 20,000. In each of up to `passes` passes, the workers then sum up what their
    chunks ask of the atoms. `callback` sees the run after each.
    """
    B = _whole_columns(B)
    chunks = list(B.to_delayed().ravel())
    total = B.shape[1] if np.isfinite(B.shape[1]) else B.compute_chunk_sizes().shape[1]
    share = (max(20_000, 64 * learner.atoms) if sample is None else sample) / max(total, 1)
    samples = [dask.delayed(_sample)(chunk, share, (learner.seed, index)) for index, chunk in enumerate(chunks)]
    signals = np.hstack(dask.compute(*samples))
    start = learner.fit(signals).dictionary

    run = dataclasses.replace(learner, max_passes=passes, threads=1).begin(signals, start=start)
    while run.end is None:
        shared = _shared(run)
        parts = [dask.delayed(LearningRun.statistics)(shared, chunk) for chunk in chunks]
        # A fixed tree, so that the sum does not depend on which worker did what.
        while len(parts) > 1:
            pairs = [dask.delayed(operator.add)(*parts[at : at + 2]) for at in range(0, len(parts) - 1, 2)]
            parts = pairs + parts[2 * len(pairs) :]
        run.apply(parts[0].compute())
        if callback is not None:
            callback(run)
    return Learned(run.dictionary, run.history, run.end)


def _whole_columns(B: da.Array) -> da.Array:
    B = da.asarray(B)
    if B.ndim != 2:
        raise ValueError(f"the signals must have 2 dimensions, but the shape is {B.shape}")
    return B if B.numblocks[0] == 1 else B.rechunk({0: -1, 1: "auto"})


def _shared(value: object) -> Delayed:
    return dask.delayed(value, traverse=False)


def _code(
    signals: Array, mask: Array | None, dictionary: Dictionary, *, selector: Selector | str | None, stop: dict[str, Any]
) -> scipy.sparse.csc_array:
    return _selection.select_batch(dictionary, signals, selector, mask=mask, threads=1, **stop).to_scipy()


def _sample(chunk: Array, share: float, seed: tuple[int, int]) -> Array:
    return chunk[:, np.random.default_rng(seed).random(chunk.shape[1]) < share]
