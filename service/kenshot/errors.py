"""The failures that a user is told about. Each carries a stable code and its HTTP status."""

from collections.abc import Sequence


class KenshotError(Exception):
    """`detail` names the cause, the limit if there is one, and what to do."""

    status = 500

    def __init__(self, code: str, detail: str) -> None:
        super().__init__(code, detail)
        self.code = code
        self.detail = detail

    def __str__(self) -> str:
        return self.detail


class SetupError(KenshotError):
    """Kenshot cannot run with these settings on this machine."""


class DamagedError(KenshotError):
    """The store has lost part of an episode. The others may be fine."""


class UnauthorisedError(KenshotError):
    status = 401


class ForbiddenError(KenshotError):
    status = 403


class NotFoundError(KenshotError):
    status = 404


class TooSlowError(KenshotError):
    status = 408


class ConflictError(KenshotError):
    status = 409


class UndoConflictError(ConflictError):
    def __init__(self, detail: str, change_ids: Sequence[str]) -> None:
        super().__init__("undo_conflict", detail)
        self.change_ids = change_ids


class PreconditionError(KenshotError):
    status = 412


class TooLargeError(KenshotError):
    status = 413


class UnsupportedError(KenshotError):
    status = 415


class InvalidError(KenshotError):
    status = 422


class BadPictureError(InvalidError):
    """One picture cannot be used. The others of its request may be fine."""


class BadPicturesError(InvalidError):
    """A request that needs all of its pictures has bad ones."""

    _NAMED_IN_DETAIL = 20

    def __init__(self, faults: Sequence[tuple[str, BadPictureError]]) -> None:
        lines = [f"{name}: {error}" for name, error in faults[: self._NAMED_IN_DETAIL]]
        if more := len(faults) - len(lines):
            lines.append(f"{more:,} more are listed in `files`.")
        super().__init__("bad_pictures", " ".join(["Nothing was changed.", *lines]))
        self.faults = faults


class UnavailableError(KenshotError):
    """The same request may succeed later."""

    status = 503

    def __init__(self, code: str, detail: str, retry_seconds: int = 1) -> None:
        super().__init__(code, detail)
        self.retry_seconds = retry_seconds


class StoreFullError(KenshotError):
    status = 507
