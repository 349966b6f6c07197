"""Dask on worker processes."""

import os

import basis_selection as bs
import basis_selection.dask as bsd
import dask
import dask.array as da
import numpy as np
import pytest
from distributed import Client, LocalCluster


@pytest.fixture(scope="module")
def client():
    options = {"n_workers": 2, "threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    with LocalCluster(**options) as cluster, Client(cluster) as client:
        yield client


def dying_once(array, marker):
    """The same array, whose sixth chunk kills the first worker that computes it."""

    def compute(chunk, block_id=None):
        if block_id == (0, 5) and not marker.exists():
            marker.touch()
            os._exit(1)
        return chunk

    return array.map_blocks(compute, meta=array._meta)


def test_coding_gives_the_local_result_although_a_worker_dies(client, planted, rng, tmp_path):
    atoms, signals = planted
    mask = rng.random(signals.shape) < 0.8
    lazy = bsd.select_batch(atoms, dying_once(da.from_array(signals, (16, 500)), tmp_path / "died"), sparsity=3)
    assert lazy.shape == (24, 6000) and not (tmp_path / "died").exists()
    assert np.allclose(lazy.compute().toarray(), bs.select_batch(atoms, signals, sparsity=3).to_dense())
    assert (tmp_path / "died").exists()

    masked = bsd.select_batch(atoms, da.from_array(signals, (5, 2500)), "mmp", mask=da.from_array(mask), tol=0.1)
    assert np.allclose(
        masked.compute().toarray(), bs.select_batch(atoms, signals, "mmp", mask=mask, tol=0.1).to_dense()
    )
    with pytest.raises(ValueError, match="does not fit"):
        bsd.select_batch(atoms.T, da.from_array(signals))


def test_a_worker_prepares_the_dictionary_once(client, planted, tmp_path):
    atoms, signals = planted

    def counted(columns):
        with (tmp_path / str(os.getpid())).open("a") as log:
            log.write("x")
        return bs.Dictionary._of(bs.Dictionary(columns)._core, columns.dtype, counted, columns)

    client.wait_for_workers(2)
    bsd.select_batch(counted(atoms), da.from_array(signals, (16, 100)), sparsity=3).compute()
    workers = [tmp_path / str(pid) for pid in client.run(os.getpid).values()]
    assert {log.read_text() for log in workers if log.exists()} == {"x"}


def test_learning_matches_the_local_learner_although_a_worker_dies(client, planted, found, tmp_path):
    train, held_out = planted[1][:, 1000:], planted[1][:, :1000]
    learner, array, marker = bs.DictionaryLearner(24, sparsity=3), da.from_array(train, (16, 500)), tmp_path / "died"
    marker.touch()

    def arm(run):
        if len(run.history) == 1:
            marker.unlink()

    learned = bsd.learn(learner, dying_once(array, marker), sample=1500, callback=arm)
    with dask.config.set(scheduler="synchronous"):
        undisturbed = bsd.learn(learner, array, sample=1500)
    assert marker.exists() and np.array_equal(learned.dictionary.to_dense(), undisturbed.dictionary.to_dense())

    ours, local = (
        np.median(bs.select_batch(result.dictionary, held_out, sparsity=3).residual_norms)
        for result in (learned, learner.fit(train))
    )
    assert found(learned.dictionary.to_dense()) == 24 and ours < 1.01 * local
