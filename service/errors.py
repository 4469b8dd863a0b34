"""The one error that the service reports, and what other exceptions mean to a caller."""

import errno

from svmcore.errors import ArtifactError, InputError


class ServiceError(Exception):
    """A refusal: its HTTP status, a stable name for programs, and what is wrong and how to mend it."""

    def __init__(self, status: int, code: str, message: str, retry_after: int | None = None) -> None:
        super().__init__(message)
        self.status = status
        self.code = code
        self.message = message
        self.retry_after = retry_after


def disk_full() -> ServiceError:
    return ServiceError(507, "disk_full", "The disk is full. Free some space and try again.")


def explain(error: BaseException) -> ServiceError | None:
    """What `error` means to the caller, or None if it is a fault of ours."""
    match error:
        case ServiceError():
            return error
        case InputError():
            return ServiceError(400, "invalid_input", str(error))
        case ArtifactError():
            return ServiceError(400, "invalid_artifact", str(error))
        case MemoryError():
            return ServiceError(413, "out_of_memory", "This needs more memory than the machine has.")
        case OSError(errno=errno.ENOSPC | errno.EDQUOT):
            return disk_full()
        case OSError(errno=errno.EROFS | errno.EACCES, filename=str(path)):
            return ServiceError(503, "storage_denied", f"{path} cannot be used: {error.strerror}.")
    return None
