"""Learning, checkpoints and shards."""

import pickle

import basis_selection as bs
import numpy as np
import pytest

LEARNER = bs.DictionaryLearner(24, sparsity=3)


def test_planted_atoms_are_found_through_gaps_and_with_validation(rng, planted, found):
    signals, mask = planted[1], rng.random(planted[1].shape) < 0.85
    learned = LEARNER.fit(np.where(mask, signals, np.nan), mask=mask)
    assert found(learned.dictionary.to_dense()) == 24 and learned.end == "converged"
    passes = []
    learned = LEARNER.fit(signals[:, 500:], held_out=signals[:, :500], callback=lambda run: passes.append(run.history))
    assert found(learned.dictionary.to_dense()) == 24 and passes[-1] == learned.history
    assert min(entry.held_out for entry in learned.history) < 0.01


def test_a_pickled_run_or_stream_gives_the_same_bits(planted):
    signals = planted[1]
    run, stream = LEARNER.begin(signals), LEARNER.stream()
    run.learn(signals)
    stream.feed(signals[:, :5000])
    saved_run, saved_stream = pickle.loads(pickle.dumps((run, stream)))
    for each in (run, saved_run):
        each.learn(signals)
    for each in (stream, saved_stream):
        each.feed(signals[:, 5000:])
    assert np.array_equal(run.dictionary.to_dense(), saved_run.dictionary.to_dense())
    assert np.array_equal(stream.dictionary.to_dense(), saved_stream.dictionary.to_dense())

    statistics = run.statistics(signals)
    with pytest.raises(ValueError, match="damaged"):
        run.apply(bs.Statistics(statistics.dtype, statistics.encoded[:-9]))


def test_the_prior_and_the_regularization(rng, planted):
    assert np.allclose(bs.estimate_prior(rng.laplace(scale=3, size=20_000)), (1, 3), rtol=0.05)
    p, lam, error = bs.choose_regularization(planted[0], planted[1][:, :20])
    assert 0 < p <= 1 and lam > 0 and error < 0.3
