import itertools
import threading

import pytest

from gntcn_jax import threads


def test_results_keep_their_order():
    assert list(threads.mapped(lambda x: -x, range(50), workers=4, lead=3)) == list(range(0, -50, -1))


def test_an_error_arrives_after_the_items_before_it():
    items = threads.ahead((1 / x for x in (2, 1, 0)), 8)
    assert [next(items), next(items)] == [0.5, 1]
    with pytest.raises(ZeroDivisionError):
        next(items)


def test_a_reader_that_stops_leaves_no_thread_and_little_waste():
    before, source = threading.active_count(), itertools.count()
    items = threads.ahead(source, 3)
    assert next(items) == 0
    items.close()
    assert next(source) <= 5 and threading.active_count() <= before


def test_a_slow_reader_gets_the_first_item_the_newest_and_then_the_error():
    made = threading.Event()

    def source():
        yield from range(100)
        made.set()
        raise ZeroDivisionError

    items = threads.latest(source())
    assert next(items) == 0 and not made.is_set()
    second = next(items)
    made.wait(5)
    assert second == 99 or next(items) == 99
    with pytest.raises(ZeroDivisionError):
        next(items)
