"""What an agent's hook reports, in the same words for every agent, and what it is answered."""

from dataclasses import dataclass, field
from typing import Literal

from unturn.errors import Result

Kind = Literal[
    "session-start",
    "prompt",
    "tool-start",
    "asking",
    "tool-end",
    "reply",
    "stop",
    "interrupt",
    "session-end",
    "rewind",
    "commit",
]
"""`asking`: the user is asked to permit a call. `rewind`: the agent hides its conversation from
`prompt_id` on, or shows all of it again. `commit`: it drops the hidden part for good."""


@dataclass
class Event:
    kind: Kind
    agent: str
    session: str
    """The agent's own id for it."""
    directory: str
    time: int
    prompt_id: str = ""
    stamp: str = ""
    """The agent's own time for the event, which a doubled event repeats."""
    prompt: str = ""
    reply: str = ""
    fresh: bool = False
    """The session is a new one."""
    continues: bool = False
    """No person prompted this: it comes from a subagent, or follows a background task."""
    call: str = ""
    tool: str = ""
    role: Literal["read", "edit", "shell"] = "read"
    command: str = ""
    paths: dict[str, str] = field(default_factory=dict)
    """The absolute paths that an edit names, each with some of the text that it is to get."""
    background: bool = False
    duration: int | None = None
    failed: bool = False
    denied: bool | None = False
    """The user refused a permission. None if the agent does not say."""
    takes_notice: bool = False
    """The answer to this event can reach the model."""
    pid: int = 0
    """The agent's process, if it is sure to report the turn's end for as long as it lives."""
    inside: str = ""
    """The session of the `run` that started the agent."""
    late: bool = False
    """The agent went on without waiting for it."""

    @property
    def writes(self) -> bool:
        return self.kind in ("tool-start", "tool-end") and self.role != "read"


@dataclass
class Answer:
    notice: str = ""
    """For the model."""
    message: str = ""
    """For the user."""
    blocks: bool = False
    """The prompt must not reach the model, or the rewind must be taken back."""
    rewound: str | None = None
    """After a rewind: the first prompt whose files are undone."""
    restore: tuple[str, Result] | None = None
    """After a rewind: `undo` or `redo`, and its result."""
