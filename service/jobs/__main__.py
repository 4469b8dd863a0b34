"""The training worker as `svmserve serve` starts it, which it must not outlive."""

import os
import time

from service.jobs.worker import work
from service.monitoring import logs
from service.settings import Settings

master = os.getppid()
try:
    work(Settings(), wanted=lambda: os.getppid() == master)
except Exception as exception:
    logs.failure("the training worker stopped", exception)
    time.sleep(5)  # the master starts another at once, which would most likely fail too
