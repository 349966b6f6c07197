"""Dictionary learning, and the choice of the prior."""

from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass
from typing import Any, NamedTuple

from numpy.typing import ArrayLike

from . import _core
from ._arrays import Array, Dtype, array, mask_of
from ._dictionary import Dictionary, prepared
from ._selectors import Measure, Selector, compiled


class Progress(NamedTuple):
    """Where learning stands after a pass. The errors are ‖Y − AX‖²/‖Y‖²."""

    objective: float
    atoms_per_signal: float
    held_out: float | None


class Learned(NamedTuple):
    """Atoms of unit norm, an entry per pass, and why learning stopped."""

    dictionary: Dictionary
    history: list[Progress]
    end: str


@dataclass(frozen=True)
class DictionaryLearner:
    """Learns this many `atoms`, in which signals, one a column, are sparse.

    The stop, as for `select`, says when a signal's code is complete. The coder is a selector, `Ormp` by default, or
    with a `measure` one step of FOCUSS per pass at the λ `lam`. `non_negative` holds for atoms and codes.
    """

    atoms: int
    _: KW_ONLY
    tol: float | None = None
    rel_tol: float | None = None
    penalty: float | None = None
    sparsity: int | None = None
    auto: bool = False
    coder: Selector | str | None = None
    measure: Measure | None = None
    lam: float | None = None
    non_negative: bool = False
    max_passes: int = 200
    seed: int = 0
    threads: int | None = None

    def fit(
        self,
        signals: ArrayLike,
        *,
        mask: ArrayLike | None = None,
        start: Any = None,
        held_out: ArrayLike | None = None,
        callback: Callable[["LearningRun"], object] | None = None,
    ) -> Learned:
        """Learns from the samples that `mask` marks as observed, and from the atoms `start` if they are given.

        With `held_out` signals it ends when their error stops falling. `callback` sees the run after each pass.
        """
        signals = array(signals, "the signals", 2)
        run = self.begin(signals, mask=mask, start=start)
        while run.end is None:
            run.learn(signals, mask)
            if held_out is not None:
                run.validate(held_out)
            if callback is not None:
                callback(run)
        return run.finish(signals, mask)

    def begin(self, signals: ArrayLike, *, mask: ArrayLike | None = None, start: Any = None) -> "LearningRun":
        """A run that the caller drives, pass by pass."""
        data = _data(signals, mask)
        return LearningRun(self, data[0].dtype, self._compiled().begin(data, _start(start, data[0].dtype)))

    def stream(self, start: Any = None) -> "LearningStream":
        """Learns from batches that arrive one after another, in bounded memory."""
        return LearningStream(self, start)

    def _compiled(self) -> _core.Learner:
        return _core.Learner(
            self, (self.tol, self.rel_tol, self.penalty, self.sparsity, self.auto), compiled(self.coder)
        )


@dataclass(frozen=True, repr=False)
class Statistics:
    """What some signals ask of a run's atoms, in a size that does not depend on their number. `+` merges two."""

    dtype: Dtype
    encoded: bytes

    def __add__(self, other: "Statistics") -> "Statistics":
        return Statistics(self.dtype, _core.merge_statistics(self.dtype, self.encoded, other.encoded))


class LearningRun:
    """A run between its passes. Pickle it for a checkpoint: resumed, it gives the same bits."""

    def __init__(self, learner: DictionaryLearner, dtype: Dtype, state: "_core.Run") -> None:
        self.learner, self.dtype, self._state = learner, dtype, state

    @property
    def history(self) -> list[Progress]:
        """An entry per pass."""
        return [Progress(*entry) for entry in self._state[1]]

    @property
    def end(self) -> str | None:
        """Why more passes are of no use, if that is so."""
        return self._state[2]

    @property
    def dictionary(self) -> Dictionary:
        """The current atoms."""
        return Dictionary._of(self.learner._compiled().dictionary(self.dtype, self._state[0], False), self.dtype)

    def learn(self, signals: ArrayLike, mask: ArrayLike | None = None) -> None:
        """Makes one pass over the signals."""
        self._state = self.learner._compiled().advance(self._state[0], _data(signals, mask, self.dtype), False)

    def validate(self, held_out: ArrayLike, mask: ArrayLike | None = None) -> None:
        """Enters the error of held-out signals in the history. They then decide when the run ends."""
        self._state = self.learner._compiled().advance(self._state[0], _data(held_out, mask, self.dtype), True)

    def statistics(self, shard: ArrayLike, mask: ArrayLike | None = None) -> Statistics:
        """One shard's part of a pass, for `apply`."""
        encoded = self.learner._compiled().statistics(self._state[0], _data(shard, mask, self.dtype))
        return Statistics(self.dtype, encoded)

    def apply(self, statistics: Statistics) -> None:
        """Makes a pass of the merged statistics of all shards."""
        self._state = self.learner._compiled().apply(self.dtype, self._state[0], statistics.encoded)

    def finish(self, signals: ArrayLike, mask: ArrayLike | None = None) -> Learned:
        """The result so far, which serves `signals` no worse than the start did."""
        atoms, end = self.learner._compiled().finish(self._state[0], _data(signals, mask, self.dtype))
        return Learned(Dictionary._of(atoms, self.dtype), self.history, end)


class LearningStream:
    """A dictionary that is learned from batches, however they are cut. Pickle it for a checkpoint."""

    def __init__(self, learner: DictionaryLearner, start: Any = None) -> None:
        self.learner, self._start = learner, start
        self._state: tuple[Dtype, bytes] | None = None
        self._dictionary: Dictionary | None = None

    def feed(self, signals: ArrayLike, mask: ArrayLike | None = None) -> None:
        """Learns from more signals, one a column. A batch that is refused changes nothing."""
        dtype, state = self._state or (None, None)
        data = _data(signals, mask, dtype)
        state = self.learner._compiled().feed(state, _start(self._start, data[0].dtype), data)
        self._state, self._start, self._dictionary = (data[0].dtype, state), None, None

    @property
    def dictionary(self) -> Dictionary:
        """The atoms for all signals so far."""
        if self._state is None:
            raise ValueError("nothing to learn from: no signals were given")
        if self._dictionary is None:
            self._dictionary = Dictionary._of(self.learner._compiled().dictionary(*self._state, True), self._state[0])
        return self._dictionary


def estimate_prior(coefficients: ArrayLike) -> tuple[float, float]:
    """The p and the scale of the density exp(−(|x|/scale)ᵖ) that best fits the coefficients that are not zero."""
    return _core.estimate_prior(array(coefficients, "the coefficients", 1))


def choose_regularization(A: Any, held_out: ArrayLike) -> tuple[float, float, float]:
    """The `measure` and `lam` of `RegularizedFocuss` that best predict hidden samples, and their relative error."""
    A = prepared(A, held_out)
    return _core.choose_regularization(A._core, array(held_out, "the signals", 2, A.dtype))


def _data(signals: ArrayLike, mask: ArrayLike | None, dtype: Dtype | None = None) -> tuple[Array, Array | None]:
    return array(signals, "the signals", 2, dtype), mask_of(mask, 2)


def _start(atoms: Any, dtype: Dtype) -> _core.Dictionary | None:
    if atoms is None:
        return None
    return Dictionary(atoms.to_dense() if isinstance(atoms, Dictionary) else atoms, dtype)._core
