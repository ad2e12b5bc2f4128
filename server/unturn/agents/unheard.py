"""What a hook does by itself when no daemon answers."""

import contextlib

from unturn.agents import answers, payloads, traces, typed
from unturn.errors import Failure, io_failure
from unturn.protocol.events import Answer
from unturn.report.words import plain


def stand_in(
    agent: str, payload: bytes, directory: str, time: int, inside: str, error: Exception
) -> bytes:
    """Keep the event for the next daemon, and tell the user."""
    failure = error if isinstance(error, Failure) else Failure("daemon", "The daemon has stopped.")
    if isinstance(error, TimeoutError):
        failure = Failure("daemon", str(error), "See `unturn doctor`.")
    elif isinstance(error, OSError) and error.filename:
        failure = io_failure(error)
    event, answer = None, answers.unprotected(failure)
    with contextlib.suppress(Failure):
        if not (event := payloads.parse(agent, payload, directory, time, inside)):
            return answers.output(agent, None, Answer())
        traces.note_heard(event.agent, failure.message)
        if typed.is_command(event) or event.kind == "rewind":
            answer = Answer(message=plain(f"unturn: {failure.message} {failure.hint}"), blocks=True)
        elif event.writes or event.kind not in ("session-start", "tool-start", "tool-end"):
            traces.keep_missed(event)
        if not answer.blocks and not answers.worth_telling(event):
            answer = Answer()
    return answers.output(agent, event, answer)
