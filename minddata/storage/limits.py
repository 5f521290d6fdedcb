"""How much a file may make a reader allocate."""

from minddata.core.errors import ReadError
from minddata.core.settings import settings

MOST_COLUMNS = 4096
"""Where rows, not a header, decide the columns."""


def check_record_size(size: int, what: str) -> None:
    if size > settings.max_record_bytes:
        raise ReadError(
            f"{what} of {size} bytes is over the limit of {settings.max_record_bytes}. "
            "If it is real, call config.set_max_record_bytes()"
        )
