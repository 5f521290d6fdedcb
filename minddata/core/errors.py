"""What goes wrong while data flows. A wrong argument is a plain ValueError or TypeError."""


class PipelineError(RuntimeError):
    """A row could not be produced. The message says where; the cause is the original error."""


class DecodeError(PipelineError):
    """Bytes that are not a whole picture in a known format."""


class ReadError(PipelineError):
    """A file that is missing, damaged, unfinished or of an unknown version."""


class ResumeError(ValueError):
    """An iterator state that would not give the same rows here."""


def located(error: BaseException, where: str) -> PipelineError:
    """`error`, as a PipelineError that starts with the place where it happened."""
    if isinstance(error, PipelineError):
        result = type(error)(f"{where}: {error}")
    else:
        result = PipelineError(f"{where}: {type(error).__name__}: {error}")
    result.__cause__ = error
    return result
