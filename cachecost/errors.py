"""The failures that users see."""


class CachecostError(Exception):
    """We cannot go on. The message says what was found and `hint` what to try."""

    def __init__(self, message: str, hint: str = "") -> None:
        super().__init__(message, hint)
        self.message = message
        self.hint = hint

    def __str__(self) -> str:
        return "\n  ".join([self.message, *self.hint.splitlines()])


class CachecostWarning(UserWarning):
    """A notice that goes with the figures. `code` is stable, and the text is prose."""

    def __init__(self, message: str, code: str = "") -> None:
        super().__init__(message)
        self.code = code


class NoFilesError(CachecostError):
    """A path or a glob leads to no file."""


class NotALedgerError(CachecostError):
    """A file holds no usage. Fatal when the user named it, a notice when it was met in a folder."""


class OwnOutputError(NotALedgerError):
    """A file holds a result that cachecost printed or saved. Its figures restate a ledger's."""


class NotTextError(CachecostError):
    """A file is in no container that cachecost knows, and its bytes are not UTF-8."""


class UndecidedError(CachecostError):
    """A table can be read in two ways, and its rows do not tell which. More rows might.

    With `source_ids` it holds for those files, and not for the others read with them.
    """

    def __init__(self, message: str, hint: str = "", source_ids: tuple[int, ...] = ()) -> None:
        super().__init__(message, hint)
        self.source_ids = source_ids


class BadRowError(Exception):
    """One record cannot be read. The message names the field and never quotes prompt text."""


class CutError(BadRowError):
    """Nothing more can be read from here on. With no message, the last record itself was whole."""


class ZerosError(BadRowError):
    """NUL bytes stand where records were. `record_bytes` is the size of one, where records are not lines."""

    def __init__(self, size_bytes: int, record_bytes: int = 0) -> None:
        super().__init__("overwritten with NUL bytes, as after a crash")
        self.size_bytes, self.record_bytes = size_bytes, record_bytes
