import os
import subprocess
import sys

CODE = """
import numpy as np, svmcore
from numba.core import caching, event
from svmcore.warmup import warm_up
from tests.oracles import ESTIMATORS, gram, sample

warm_up(training=True)
caching.Cache.load_overload = lambda *_: None  # the cache would hide a loop that was missed
with event.install_recorder("numba:compile") as recorder:
    for name in ESTIMATORS:
        for rows, features, density in [(60, 3, 1), (1100, 3, 1), (1100, 60, 0.1), (90, 3000, 0.01)]:
            X, y = sample(name, rows, features, classes=3, density=density)
            getattr(svmcore, name)(gamma=0.1).fit(X, y).predict(X)
        getattr(svmcore, name)(kernel="precomputed").fit(gram(X, X), y).predict(gram(X, X))
    for rows in (300, 1100):
        svmcore.SVR().fit(*sample("SVR", rows)).predict(np.ones((1, 5)))
        svmcore.SVC().fit(*sample("SVC", rows, 600, classes=3)).decision_function(np.ones((1, 600)))
        svmcore.SVR(kernel="linear", C=10).fit(*sample("SVR", rows)).predict(np.ones((1, 5)))
print([entry.data["dispatcher"] for _, entry in recorder.buffer])
"""


def test_nothing_is_left_to_compile():
    assert subprocess.check_output([sys.executable, "-c", CODE], text=True).strip() == "[]"


def test_two_processes_fill_an_empty_cache_that_a_third_then_only_reads(tmp_path):
    code = """
import psutil
from numba.core import event
from svmcore.warmup import warm_up
with event.install_recorder("numba:compile") as recorder:
    warm_up()
print(len(recorder.buffer) > 0, psutil.Process().children())
"""
    environment = os.environ | {"SVMSERVE_CACHE_DIR": str(tmp_path)}
    runs = [subprocess.check_output([sys.executable, "-c", code], env=environment, text=True) for _ in "12"]
    assert runs == ["True []\n", "False []\n"]
