import gc
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from tfdata_kit.classroom.grading.work import statements


@pytest.fixture
def threads_switch_at_each_collection():
    """As they do when the collector runs a finalizer, which may be in the middle of a parse."""

    def let_another_run(phase, info):
        time.sleep(0)

    thresholds = gc.get_threshold()
    gc.set_threshold(700)  # Python's default, which conftest.py raises
    gc.callbacks.append(let_another_run)
    yield
    gc.callbacks.remove(let_another_run)
    gc.set_threshold(*thresholds)


def test_several_jobs_can_read_their_notebooks_at_once(threads_switch_at_each_collection):
    def names_bound(job):
        code = f"answer_{job} = [{'(a + 1, b[2]), ' * 500}]"
        return [statement.binds for statement in statements(code, cell=1)]

    with ThreadPoolExecutor(4) as pool:
        bound = list(pool.map(names_bound, range(20)))
    assert bound == [[{f"answer_{job}"}] for job in range(20)]
