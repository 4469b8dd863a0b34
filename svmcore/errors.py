"""What svmcore raises. Every message names the cause and, where there is one, the cure."""

from collections.abc import Iterator
from contextlib import contextmanager


class InputError(ValueError):
    """Data or a parameter that cannot be used."""


class ArtifactError(ValueError):
    """A model that cannot be written, or a file that is damaged or of a newer format."""


@contextmanager
def interruptible() -> Iterator[None]:
    """Numba turns a Ctrl-C that lands while it returns an array into a SystemError. This turns it back."""
    try:
        yield
    except SystemError as error:
        cause: BaseException | None = error
        while isinstance(cause, SystemError):
            cause = cause.__cause__
        if isinstance(cause, KeyboardInterrupt):
            raise cause from None
        raise
