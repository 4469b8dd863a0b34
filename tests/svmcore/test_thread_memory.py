import threading
import weakref

import numpy as np

from svmcore import threads


def test_a_split_keeps_nothing_alive_while_the_pool_is_busy():
    both_busy = threading.Barrier(2, timeout=60)

    def is_freed(_):
        array = np.zeros(10)
        watched = weakref.ref(array)
        both_busy.wait()
        threads.split(lambda first, last, held=array: None, 10, 1e9, 2)
        del array
        freed = watched() is None
        both_busy.wait()
        return freed

    assert threads.side_by_side(is_freed, [0, 1], [1, 1], threads=2, at_once=2) == [True, True]
