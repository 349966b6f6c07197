import numpy as np
import pytest


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def planted(rng):
    """Unit atoms, and signals of three of them each in a little noise."""
    atoms = rng.standard_normal((16, 24))
    atoms /= np.linalg.norm(atoms, axis=0)
    codes = np.zeros((24, 6000))
    np.put_along_axis(codes, rng.random(codes.shape).argsort(axis=0)[:3], rng.standard_normal((3, 6000)), axis=0)
    return atoms, atoms @ codes + 0.01 * rng.standard_normal((16, 6000))


@pytest.fixture
def found(planted):
    """Counts the planted atoms that are among the columns."""
    return lambda columns: int((abs(planted[0].T @ columns).max(axis=1) > 0.99).sum())
