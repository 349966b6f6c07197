"""Times this crate beside its peers on the same inputs, and prints Markdown tables."""

import argparse
from collections.abc import Callable
from pathlib import Path

import greedy
import harness
import learning
import reweighting
import structured
import sweep
from threadpoolctl import threadpool_info


def main() -> None:
    suites: dict[str, Callable[[], None]] = {
        "batches": greedy.batches,
        "noise": greedy.noise,
        "single": greedy.single,
        "itself": greedy.itself,
        "focuss": reweighting.focuss,
        "learning": lambda: learning.photographs(arguments.pictures),
        "denoising": learning.denoising,
        "joint-and-masked": structured.joint_and_masked,
        "operators": structured.operators,
        "sweep": lambda: sweep.sweep(arguments.shapes, arguments.selectors),
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("suites", nargs="*", help=f"any of {', '.join(suites)}; by default all but the sweep")
    parser.add_argument("--pictures", nargs="+", type=Path, default=[harness.CAMERA], help="pictures to learn from")
    parser.add_argument("--shapes", nargs="+", choices=sweep.SHAPES, default=list(sweep.SHAPES), help="for the sweep")
    parser.add_argument("--selectors", nargs="+", choices=sweep.SELECTORS, default=sweep.SELECTORS, help="likewise")
    arguments = parser.parse_args()
    harness.worker()
    for pool in threadpool_info():
        if pool["user_api"] == "blas":
            print(f"{pool['prefix']} {pool['version']}: {pool['architecture']} kernels, {pool['num_threads']} thread")
    for suite in arguments.suites or [suite for suite in suites if suite != "sweep"]:
        suites[suite]()


if __name__ == "__main__":
    main()
