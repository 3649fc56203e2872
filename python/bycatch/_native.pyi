import enum
from collections.abc import Callable
from typing import Any

from bycatch.errors import Description

class FatalError(RuntimeError): ...

class Kind(enum.Enum):
    MAP = 0
    FLAT_MAP = 1
    FILTER = 2

class Function:
    def __init__(
        self, name: str, kind: Kind, expects_more: bool, attempts: int, base: float, max: float, outage_limit: float, /
    ) -> None: ...
    def run(
        self,
        function: Callable[[Any], Any],
        describe: Callable[[BaseException], Description],
        specials: tuple[type, ...],
        elements: list[Any],
        carriers: list[Any],
        more: Callable[[], bool],
        /,
    ) -> tuple[list[Any], list[Any], list[tuple[Any, Any]], list[tuple[Any, Any, Exception, str, str, int, int]]]: ...

class Steps:
    def __init__(self, path: str, text: str | None, overrides: list[str], expects_more: bool, /) -> None: ...
    @property
    def text(self) -> str: ...
    @property
    def side_files(self) -> dict[str, str]: ...
    @property
    def records_wanted(self) -> int: ...
    def run(
        self,
        encode: Callable[[Any], tuple[bytes, str | None, dict[str, str], str | None]],
        decode: Callable[[bytes, Any], Any],
        elements: list[Any],
        carriers: list[Any],
        first_position: int,
        more: Callable[[], bool],
        /,
    ) -> tuple[list[Any], list[Any], list[tuple[Any, tuple[Any, ...]]]]: ...

def letter(
    pipeline_name: str,
    step: str,
    description: Description,
    reason: str,
    raw: bytes,
    element: str | None,
    position: int,
    retry_count: int,
    first_seen_at: int,
    failed_at: int,
    /,
) -> bytes: ...
def letter_columns() -> list[str]: ...
def bigquery_type_of(letter_column: str, /) -> str: ...

USUAL_RETRY: tuple[int, float, float, float]
