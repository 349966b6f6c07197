"""Threads, signals and forks, each in a process of its own."""

import os
import subprocess
import sys

import pytest

PRELUDE = """
import os, signal, threading, time
import numpy as np
import basis_selection as bs
signal.signal(signal.SIGINT, signal.default_int_handler)  # a shell's background jobs ignore it
rng = np.random.default_rng(0)
A, B = bs.Dictionary(rng.standard_normal((64, 256))), rng.standard_normal((64, 200_000))
"""


def run(code):
    return subprocess.run([sys.executable, "-c", PRELUDE + code], capture_output=True, text=True, timeout=120)


@pytest.mark.skipif(os.name != "posix", reason="needs signals")
@pytest.mark.parametrize(
    "call",
    [
        "bs.select_batch(A, B, 'focuss', tol=0)",
        "bs.select(A, B[:, 0], bs.Bmp(max_iterations=10**9), tol=0) and bs.select(A, B[:, 0], bs.RegularizedFocuss("
        "measure=0.9, lam=0.01, restarts=10_000), tol=0)",
        "bs.DictionaryLearner(2000, sparsity=30).fit(B)",
    ],
)
def test_ctrl_c_ends_a_call_of_many_minutes(call):
    # The timer's thread runs only if the call has released the GIL.
    outcome = run(f"""
threading.Timer(0.5, os.kill, (os.getpid(), signal.SIGINT)).start()
try:
    {call}
except KeyboardInterrupt:
    print(bs.select_batch(A, B[:, :500], sparsity=2))
""")
    assert "500 signals, 1000 coefficients" in outcome.stdout, outcome.stderr


def test_progress_is_reported_and_can_raise():
    outcome = run("""
seen = []
bs.select_batch(A, B[:, :5000], sparsity=2, progress=seen.append)
assert seen == sorted(seen) and seen[-1] == 1
bs.select_batch(A, B, 'focuss', tol=0, progress=lambda done: 1 / 0)
""")
    assert outcome.stderr.endswith("ZeroDivisionError: division by zero\n")


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_a_forked_child_can_run_batches():
    outcome = run("""
expected = bs.select_batch(A, B[:, :5000], sparsity=4).to_dense()
if os.fork() == 0:
    signal.alarm(60)
    bs.DictionaryLearner(8, sparsity=2, max_passes=2).fit(B[:, :3000])
    print(np.array_equal(bs.select_batch(A, B[:, :5000], sparsity=4).to_dense(), expected), flush=True)
    os._exit(0)
os.wait()
""")
    assert outcome.stdout == "True\n", outcome.stderr
