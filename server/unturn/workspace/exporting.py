"""`export` and `share`: gather what may leave, and write it."""

import functools
import os
import secrets
from collections.abc import Callable, Iterable, Iterator
from datetime import UTC, datetime
from pathlib import Path

import msgspec

from unturn import durable
from unturn.errors import Failure, Result, no_such_folder
from unturn.exchange import transcript as out
from unturn.exchange.diffs import diffs
from unturn.exchange.markdown import as_markdown
from unturn.exchange.masking import Masker
from unturn.exchange.page import as_page
from unturn.history.model import Kind, Step, Turn, TurnState
from unturn.history.work import uncaptured
from unturn.protocol.requests import Export, Share
from unturn.workspace import describe, named, recorder
from unturn.workspace.lookup import find_session
from unturn.workspace.privacy import Privacy
from unturn.workspace.sessions import LONGEST_TITLE
from unturn.workspace.workspace import Workspace
from unturn.worktree.files import own_name


def export(workspace: Workspace, request: Share, directory: str) -> Result:
    form = "html"
    if isinstance(request, Export):
        form = request.format or ("json" if (request.output or "").endswith(".json") else "md")
    session = find_session(workspace, request.session)
    workspace.read_settings(strict=True)
    recorder.catch_up(workspace)
    transcript, masker = _gather(workspace, session, request.all, exact=form == "json")
    if form == "json":
        pieces = _within_limit(out.as_json(transcript, workspace.blobs))
    else:
        shown = functools.partial(diffs, contents=workspace.blobs, masker=masker)
        write = as_page if form == "html" else as_markdown
        pieces = write(transcript, shown, lambda: len(masker.masked))
    result: Result = {"ok": True, "session": session, "format": form}
    if request.output:
        result["output"] = _save(os.path.join(directory, request.output), pieces)
    else:
        result["content"] = "".join(pieces)
    transcript.left_out.masked_values = len(masker.masked)
    left_out = msgspec.to_builtins(transcript.left_out)
    return result | {"turns": [turn.id for turn in transcript.turns], "leftOut": left_out}


def _gather(
    workspace: Workspace, name: str, undone_too: bool, *, exact: bool
) -> tuple[out.Transcript, Masker]:
    """If contents must be `exact`, a secret in a file cannot be masked, and the file stays out."""
    every = [*workspace.journal.search(name)][::-1]
    turns = [turn for turn in every if undone_too or turn.state is not TurnState.UNDONE]
    session = workspace.sessions.get(name)
    title = (session and session.title) or (turns[0].prompt if turns else "")
    masker = Masker([title, *(text for turn in turns for text in (turn.prompt, turn.reply))])
    tools = {turn.id: workspace.calls.of(turn.id) for turn in turns}
    met = {path for calls in tools.values() for call in calls for path in named.inside(call)}
    privacy = Privacy(workspace, masker, met.union(*(turn.ignored for turn in turns)))
    changes = {turn.id: _changes(workspace, turn) for turn in turns}
    steps = [step for listed in changes.values() for step, _ in listed]
    reasons = _reasons(workspace, steps, privacy, masker.holds_secret if exact else None)

    def entry(turn: Turn) -> out.Turn:
        left_out = dict.fromkeys(turn.ignored, "ignored") | describe.gaps(workspace, turn.id)
        for step, _ in changes[turn.id]:
            if reason := reasons.get(step.path) or uncaptured(step.before, step.after):
                left_out[step.path] = reason
        return out.Turn(
            turn.id,
            turn.agent,
            masker.mask(turn.prompt),
            masker.mask(turn.reply),
            turn.state.value,
            datetime.fromtimestamp(turn.started // 10**9, UTC),
            [out.Tool(call.tool, call.paths) for call in tools[turn.id]],
            [out.Change.of(*each) for each in changes[turn.id] if each[0].path not in left_out],
            [out.Omission(path, str(left_out[path])) for path in sorted(left_out)],
        )

    entries = [*map(entry, turns)]
    about = out.Session(name, masker.mask(title)[:LONGEST_TITLE], Path(workspace.root).name)
    left_out = out.LeftOut(
        sorted({each for turn in entries for each in turn.left_out}),
        [turn.id for turn in every if turn.id not in tools],
        len(masker.masked),
    )
    return out.Transcript(about, left_out, entries), masker


def _changes(workspace: Workspace, turn: Turn) -> list[tuple[Step, bool]]:
    """Each with whether its author is in doubt. Of a partial turn, what still stands."""
    changes = []
    for run in sorted(workspace.journal.work(turn.id), key=lambda run: run.path):
        after = run.standing if turn.state is TurnState.PARTIAL else run.after
        if after != run.before:
            changes.append((Step(run.path, run.before, after), run.uncertain))
    return changes


def _reasons(
    workspace: Workspace,
    steps: Iterable[Step],
    privacy: Privacy,
    holds_secret: Callable[[bytes], bool] | None,
) -> dict[str, str]:
    """The paths of which no version leaves."""
    reasons: dict[str, str] = {}
    tainted = functools.cache(lambda key: holds_secret and holds_secret(workspace.blobs.read(key)))
    for step in steps:
        keys = [state.key for state in (step.before, step.after) if state.has_content]
        is_folder = not keys and Kind.FOLDER in (step.before.kind, step.after.kind)
        if reason := reasons.get(step.path) or privacy.reason(step.path, is_folder):
            reasons[step.path] = reason
        elif any(map(tainted, keys)):
            reasons[step.path] = "secret"
    return reasons


def _within_limit(pieces: Iterable[str]) -> Iterator[str]:
    size = 0
    for piece in pieces:
        if (size := size + len(piece)) > out.LARGEST:
            message = (
                f"The export would be larger than the {out.LARGEST >> 30} GiB that import reads."
            )
            raise Failure("too-large", message, "Export a fork at an earlier turn, or Markdown.")
        yield piece


def _save(output: str, pieces: Iterable[str]) -> str:
    """A failure leaves an earlier file of that name as it was."""
    target = Path(os.path.realpath(output))
    if not target.parent.is_dir():
        raise no_such_folder(str(target.parent), exists=target.parent.exists())
    if target.exists() and not target.is_file():
        raise Failure("not-a-file", f"{output} is not a file.", "Without -o, it is printed.")
    draft = target.with_name(own_name(secrets.token_hex(8), 0))
    try:
        with draft.open("x", encoding="utf-8", newline="") as file:
            file.writelines(pieces)
        durable.sync([str(draft)])
        draft.replace(target)
    except OSError as error:
        raise Failure("io", f"Cannot write {target}: {error.strerror}.") from error
    finally:
        draft.unlink(missing_ok=True)
    return str(target)
