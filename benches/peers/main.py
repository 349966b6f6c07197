"""Times this crate beside its peers on the same inputs, and prints Markdown tables."""

import argparse
from collections.abc import Callable
from pathlib import Path

import greedy
import harness
import learning
import reweighting
import structured
from threadpoolctl import threadpool_info


def main() -> None:
    suites: dict[str, Callable[[], None]] = {
        "batches": greedy.batches,
        "single": greedy.single,
        "itself": greedy.itself,
        "focuss": reweighting.focuss,
        "learning": lambda: learning.photographs(arguments.pictures),
        "denoising": learning.denoising,
        "joint-and-masked": structured.joint_and_masked,
        "operators": structured.operators,
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("suites", nargs="*", help=f"any of {', '.join(suites)}")
    parser.add_argument("--pictures", nargs="+", type=Path, default=[harness.CAMERA], help="pictures to learn from")
    arguments = parser.parse_args()
    harness.worker()
    for pool in threadpool_info():
        if pool["user_api"] == "blas":
            print(f"{pool['prefix']} {pool['version']}: {pool['architecture']} kernels, {pool['num_threads']} thread")
    for suite in arguments.suites or suites:
        suites[suite]()


if __name__ == "__main__":
    main()
