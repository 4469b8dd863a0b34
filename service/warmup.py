"""Compiling all that the service runs. `python -m service.warmup` fills the cache ahead of a first start."""

from service import jsonrecords
from svmcore import warmup


def warm_up(training: bool = False) -> None:
    warmup.warm_up(training)
    jsonrecords.warm_up()


if __name__ == "__main__":
    warm_up(training=True)
