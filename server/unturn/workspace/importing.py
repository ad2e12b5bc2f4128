"""`import`: add an exported session to the journal. No file of the project is written."""

import os
from collections.abc import Callable, Sequence

from unturn.errors import Result
from unturn.exchange import reading
from unturn.exchange import transcript as given
from unturn.history.calls import Call, Outcome, Role
from unturn.history.fitting import how_many_applied, with_local_modes
from unturn.history.model import ABSENT, Author, Remark, Step, Turn, TurnState, within
from unturn.history.selection import Piece, backwards, move_marks
from unturn.home import home
from unturn.protocol.requests import Import
from unturn.store.sessions import Session
from unturn.workspace import recorder
from unturn.workspace.lookup import relative_to
from unturn.workspace.sessions import LONGEST_TITLE
from unturn.workspace.workspace import Workspace


def checked(root: str, file: str) -> Callable[[Workspace, Import, str], Result]:
    """Read the file first, so that a bad one leaves no store behind."""
    transcript, blobs = reading.read(file)
    if (ours := relative_to(root, os.path.realpath(home()))) is not None:
        for path in {change.path for turn in transcript.turns for change in turn.changes}:
            if within(path.casefold(), {ours.casefold()}):
                reading.refuse(file, f'the path "{path}" is among unturn\'s own files')
    return lambda workspace, request, directory: _add(workspace, transcript, blobs)


def _add(workspace: Workspace, transcript: given.Transcript, blobs: dict[str, bytes]) -> Result:
    workspace.read_settings(strict=True)
    recorder.catch_up(workspace)
    with workspace.blobs.batch():
        for data in blobs.values():
            workspace.blobs.write(data)
    workspace.blobs.sync()
    on_disk = workspace.view().state
    steps = with_local_modes([[c.step for c in t.changes] for t in transcript.turns], on_disk)
    entries = [*zip(transcript.turns, steps, strict=True)]
    standing = [each for turn, each in entries if turn.state != "undone"]
    applied = how_many_applied(standing, on_disk, workspace.blobs)

    workspace.found()
    with workspace.db.transaction(durable=True):
        title = transcript.session.title[:LONGEST_TITLE]
        session = workspace.sessions.add(
            Session(created=workspace.now(), title=title, imported=True)
        )
        turns = [_add_turn(workspace, session.id, *entry) for entry in entries]
        kept = [turn for turn in turns if turn.state is TurnState.APPLIED]
        _suppose_undone(workspace, kept[applied:], turns[-1].id if turns else 0)
    left_out = sorted({each.path for turn in transcript.turns for each in turn.left_out})
    return {
        "ok": True,
        "session": session.id,
        "title": title,
        "turns": [turn.id for turn in turns],
        "applied": [turn.id for turn in kept[:applied]],
        "toRedo": [turn.id for turn in kept[applied:]],
        "leftOut": left_out,
    }


def _add_turn(workspace: Workspace, session: str, entry: given.Turn, steps: Sequence[Step]) -> Turn:
    journal, started = workspace.journal, int(entry.started.timestamp()) * 10**9
    turn = journal.add_turn(session, entry.agent, entry.prompt, started, {})
    turn.reply, turn.state, turn.ended = entry.reply, TurnState.APPLIED, workspace.now()
    for change, step in zip(entry.changes, steps, strict=True):
        author = Author.UNCERTAIN if change.uncertain else Author.TURN
        journal.append([step], author, turn.ended, turn=turn.id)
    # What is ignored is no part of a project's copy, so its absence is no gap in the turn.
    turn.ignored = [each.path for each in entry.left_out if each.reason in ("ignored", "private")]
    journal.remark(turn.id, Remark.NOT_EXPORTED, {e.path for e in entry.left_out} - {*turn.ignored})
    for tool in entry.tools:
        call = Call(turn.id, "", tool.name, Role.READ, started, Outcome.DONE, paths=tool.paths)
        workspace.calls.save(call)
    journal.save_turn(turn)
    if entry.state == "undone":
        _suppose_undone(workspace, [turn], epoch=0)
    return turn


def _suppose_undone(workspace: Workspace, turns: Sequence[Turn], epoch: int) -> None:
    """Record undos that took back these turns, newest first, so that `redo` applies the oldest."""
    journal, restores = workspace.journal, workspace.restores
    undos = [restores.add_supposed(turn.session, epoch, turn.id, workspace.now()) for turn in turns]
    for turn, undo in zip(reversed(turns), reversed(undos), strict=True):
        deltas = backwards(work := journal.work(turn.id))
        journal.append((d.step for d in deltas), Author.RESTORE, workspace.now(), restore=undo)
        pieces = [Piece(undo, turn.id, d.step, False, d.marks) for d in reversed(deltas)]
        restores.add_pieces(pieces or [Piece(undo, turn.id, Step("", ABSENT, ABSENT), False, [])])
        journal.save_standing(move_marks(work, deltas, workspace.blobs))
        turn.state = TurnState.UNDONE
        journal.save_turn(turn)
