"""Where file events come from, and who gets them. Paths are relative to the workspace."""

from abc import ABC, abstractmethod
from typing import Protocol


class Hearer(Protocol):
    def hear(self, path: str, destination: str = "", is_folder: bool = False) -> None: ...

    def hear_of_loss(self) -> None: ...

    def matters(self, path: str) -> bool: ...


class EventSource(ABC):
    follows_folders = False
    """Whether events still come from a folder that has been moved."""
    refusal: str | None = None
    """Why a captured folder could not be watched."""

    @abstractmethod
    def alive(self) -> bool: ...

    @abstractmethod
    def flush(self, patience: float | None) -> bool:
        """Deliver all events up to now; False if that takes longer than `patience` seconds.

        With no `patience`, only those that can be had without waiting.
        """

    @abstractmethod
    def stop(self) -> None: ...

    def watch(self, folder: str, *, captured: bool) -> None:  # noqa: B027
        """Called before a folder is listed, or once it is known not to be captured."""
