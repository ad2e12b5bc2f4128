"""An answer as the JSON that an agent expects from its hook."""

import json
from typing import Any

from unturn.errors import Failure
from unturn.protocol.events import Answer, Event
from unturn.report.words import plain


def unprotected(failure: Failure) -> Answer:
    text = f"unturn: this turn is unprotected. {failure.message} {failure.hint}"
    return Answer(message=plain(text.strip()))


def worth_telling(event: Event) -> bool:
    """Whether the user should hear that `event` could not be recorded."""
    return event.kind == "prompt" or (event.kind == "tool-start" and event.writes)


def output(agent: str, event: Event | None, answer: Answer) -> bytes:
    """Empty if there is nothing to say. Nothing here ever allows or denies a tool."""
    agent = event.agent if event else agent
    prompting = bool(event and event.kind == "prompt")
    fields: dict[str, Any]
    if agent == "opencode":
        fields = {key: getattr(answer, key) for key in ("notice", "message", "blocks", "rewound")}
        return json.dumps(fields).encode()
    if agent == "cursor":
        fields = {"user_message": answer.message, "additional_context": answer.notice}
        fields |= {"continue": not answer.blocks} if prompting else {}
    elif answer.blocks:
        fields = {"decision": "block", "reason": answer.message}
        fields |= {"continue": False, "stopReason": answer.message} if agent == "copilot" else {}
    else:
        name = "BeforeAgent" if agent == "gemini" else "UserPromptSubmit"
        context = answer.notice and {"hookEventName": name, "additionalContext": answer.notice}
        fields = {"systemMessage": answer.message, "hookSpecificOutput": context}
    fields = {key: value for key, value in fields.items() if value != ""}
    return json.dumps(fields).encode() if fields else b""
