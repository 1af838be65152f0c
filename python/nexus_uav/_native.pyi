from collections.abc import Callable
from typing import Any, final

VERSION: str

class RunError(RuntimeError): ...
class NotFoundError(FileNotFoundError, ValueError): ...

@final
class Run:
    def __new__(cls, launch: dict[str, Any], note: Callable[[str], object], /) -> Run: ...
    def step(self, ticks: int, /) -> bool:
        """False if the run was over already."""
    def over(self) -> bool: ...
    def stop(self) -> bool:
        """Asks the run to end. True if a call is flying it, which then returns soon."""
    def finish(self) -> None: ...
