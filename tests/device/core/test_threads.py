import itertools
import time

from catchsort.core.system.threads import AHEAD, MOST_THREADS, map_in_threads


def test_results_keep_their_order_however_long_each_takes():
    def work(item):
        time.sleep(item % 3 / 1000)
        return item

    assert list(map_in_threads(work, range(100), "Working")) == list(range(100))


def test_work_does_not_run_far_ahead_of_the_reader():
    done = []
    results = map_in_threads(done.append, range(10_000))
    list(itertools.islice(results, 5))
    results.close()
    assert 5 <= len(done) <= 5 + AHEAD * MOST_THREADS
