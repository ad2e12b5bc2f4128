"""An agent's tool calls."""

from enum import StrEnum

from msgspec import Struct, field


class Role(StrEnum):
    READ = "read"
    EDIT = "edit"
    """Writes the paths that it names."""
    SHELL = "shell"
    """May write anything. Unknown tools count as this."""


class Outcome(StrEnum):
    OPEN = "open"
    DONE = "done"
    FAILED = "failed"
    INTERRUPTED = "interrupted"
    LOST = "lost"
    """Its turn ended without word of it, so it may never have run."""
    DENIED = "denied"
    UNGUARDED = "unguarded"
    """It ran with no capture before it."""


class Call(Struct, omit_defaults=True):
    turn: int
    key: str
    """The agent's id for it, if any."""
    tool: str
    role: Role
    started: int
    """When it was announced, which is before any permission prompt."""
    outcome: Outcome = Outcome.OPEN
    ran: int = 0
    """When it really began, if its duration is known."""
    ended: int | None = None
    command: str = ""
    paths: list[str] = field(default_factory=list)
    """What it names. Those outside the workspace are absolute."""
    texts: dict[str, str] = field(default_factory=dict)
    """What it means to write where, kept until it reports its end."""
    background: bool = False
    asked: bool = False
    """The user was asked for permission."""
    inside: str = ""
    """The session of the `run` that started the agent."""
    id: int = 0

    @property
    def unreported(self) -> bool:
        """Whether it is still unknown how it ended."""
        return self.outcome in (Outcome.OPEN, Outcome.LOST)
