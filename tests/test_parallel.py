import threading
import weakref

import numpy as np
import pytest

import fitline
from fitline.execution import parallel
from tests.support import noisy


def test_a_busy_pool_keeps_no_data_alive():
    release = threading.Event()
    blockers = [parallel._pool().submit(release.wait) for _ in range(parallel.threads())]
    data = np.arange(4)
    watch = weakref.ref(data)
    try:
        assert parallel.spread(data.__getitem__, range(4)) == [0, 1, 2, 3]
        del data
        assert watch() is None
    finally:
        release.set()
    assert all(blocker.result() for blocker in blockers)


def test_the_earliest_failure_is_the_one_raised():
    with pytest.raises(KeyError, match="2"):
        parallel.spread({0: 0, 1: 1}.__getitem__, range(9))


def test_the_number_of_threads_changes_no_digit(random):
    x, y = noisy(random, 600_000, 6)
    with parallel.alone():
        alone = fitline.fit(x, y, covariance="HC3")
    assert fitline.fit(x, y, covariance="HC3") == alone
