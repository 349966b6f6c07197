"""The Python package beside the crate on the same inputs, and on Dask beside itself."""

import argparse
import os
import pickle
import threading
import time
from typing import Any

import basis_selection as bs
import basis_selection.dask as bsd
import dask.array as da
import numpy as np
from distributed import Client, LocalCluster
from harness import Array, fastest, label, ours, planted, problem

LIMIT, CHUNK = 400e6, 20_000


def overhead() -> None:
    print("\n| per signal | crate, µs | Python, µs | ratio | difference, µs |\n|---|---|---|---|---|")
    for shape, count in {(20, 30, 7): 20_000, (64, 256, 8): 10_000, (256, 1024, 32): 1000}.items():
        atoms, signals = problem(shape, count, np.float64)
        dictionary, k, by_rows, columns = bs.Dictionary(atoms), shape[2], np.ascontiguousarray(signals), list(signals.T)

        def batch(B: Array, A: Array = atoms, k: int = k) -> bs.Codes:
            return bs.select_batch(A, B, sparsity=k, threads=1)

        def singles(A: bs.Dictionary = dictionary, k: int = k, columns: list[Array] = columns) -> Array:
            return np.array([bs.select(A, b, sparsity=k).residual_norm for b in columns])

        cases = {
            "batch": (["batch"], lambda B=signals: batch(B).residual_norms),
            "batch in C order": (["batch"], lambda B=by_rows: batch(B).residual_norms),
            "single, prepared": (["single", "--prepared"], singles),
        }
        for name, ((interface, *options), call) in cases.items():
            turns = [(ours("ormp", interface, atoms, signals, "--sparsity", k, *options), fastest(call)) for _ in "ab"]
            crate, python = (
                1e6 * min(times) / count for times in zip(*((a.seconds, b[0]) for a, b in turns), strict=True)
            )
            assert np.isclose(np.linalg.norm(turns[0][1][1]) / np.linalg.norm(signals), turns[0][0].residual)
            figures = f"{crate:.2f} | {python:.2f} | {python / crate:.2f} | {python - crate:.2f}"
            print(f"| {name}, {label(shape, np.float64)} | {figures} |", flush=True)


def chunk(atoms: Array, block_id: Any = None) -> Array:
    """Made when it is needed, as if read from a file: 2,000 drawn signals, each at ten random scales."""
    rng = np.random.default_rng(block_id)
    return np.asfortranarray(np.tile(planted(atoms, 8, CHUNK // 10, rng), 10) * rng.uniform(0.5, 2, CHUNK))


def digest(codes: Any) -> Array:
    return np.array([[float(codes.indices.sum() + codes.data.sum())]])


def cluster() -> None:
    atoms = problem((64, 256, 8), 1, np.float64)[0]
    count = int(8 * LIMIT / (atoms.shape[0] * CHUNK * 8)) + 1
    signals = da.map_blocks(chunk, atoms, chunks=((64,), (CHUNK,) * count), meta=atoms[:0, :0])
    digests = bsd.select_batch(atoms, signals, sparsity=24).map_blocks(digest, chunks=(1, 1), meta=atoms[:0, :0])
    learner, held_out = bs.DictionaryLearner(256, sparsity=8), chunk(atoms, (1, 0))[:, : CHUNK // 10]
    print(f"\n{signals.shape[1]:,} signals, {signals.nbytes / 1e9:.1f} GB, on workers of {LIMIT / 1e9} GB each\n")
    print("| job | workers | seconds | result |\n|---|---|---|---|")

    def error(learned: bs.Learned) -> float:
        residuals = bs.select_batch(learned.dictionary, held_out, sparsity=8).residual_norms
        return float(np.linalg.norm(residuals) / np.linalg.norm(held_out))

    def timed(job: str, client: Client, work: Any, kill: bool) -> Any:
        client.wait_for_workers(workers)
        if kill:
            threading.Timer(3, os.kill, (min(client.run(os.getpid).values()), 9)).start()
        start, result = time.perf_counter(), work()
        print(f"| {job} | {workers}{', one killed' * kill} | {time.perf_counter() - start:.1f} |", end=" ")
        return result

    local = {
        at: digest(bs.select_batch(atoms, chunk(atoms, (0, at)), sparsity=24).to_scipy()) for at in range(0, count, 9)
    }
    results = []
    for workers, kill in ((1, False), (2, False), (2, True)):
        options = {"threads_per_worker": 1, "memory_limit": LIMIT, "host": "127.0.0.1", "dashboard_address": None}
        with LocalCluster(n_workers=workers, silence_logs=50, **options) as pool, Client(pool) as client:
            results.append(timed("coding at k = 24", client, digests.compute, kill))
            assert np.array_equal(results[0], results[-1]) and all(results[0][0, at] == local[at] for at in local)
            print("the local one |", flush=True)
            if workers == 2:
                learned = timed("learning, 2 passes", client, lambda: bsd.learn(learner, signals, passes=2), kill)
                print(f"held-out error {error(learned):.6f} |", flush=True)
    sample = np.hstack([chunk(atoms, (0, at))[:, : CHUNK // 10] for at in range(50)])
    run = learner.begin(sample)
    print(f"\nThe local learner on {sample.shape[1]:,} signals: held-out error {error(learner.fit(sample)):.6f}")
    print(
        f"A pass sends {len(pickle.dumps(run)):,} bytes a worker, and {len(run.statistics(sample).encoded):,} a chunk"
    )


def main(options: list[str]) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=["overhead", "cluster"])
    for part in parser.parse_args(options).parts:
        {"overhead": overhead, "cluster": cluster}[part]()
