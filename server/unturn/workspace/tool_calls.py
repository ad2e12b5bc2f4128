"""The start and end of an agent's tool calls. Each one that writes lies between two captures."""

from collections.abc import Collection

from msgspec.structs import replace

from unturn.history.authorship import FORMATTER, LONGEST_CALL
from unturn.history.calls import Call, Outcome, Role
from unturn.history.model import Remark, Turn
from unturn.protocol.events import Event
from unturn.workspace import attribution, liveness, named, recorder
from unturn.workspace.workspace import Workspace
from unturn.worktree.dating import let_file_clock_reach
from unturn.worktree.files import CLOCK_TICK
from unturn.worktree.tracker import Capture, Depth

_SECOND = 10**9
_ECHO = 2 * _SECOND
"""Within this time, a second start that has no id and looks the same is the same event."""


def find(workspace: Workspace, turn: Turn, event: Event) -> Call | None:
    """The call that `event` is about."""
    if event.call:
        return workspace.calls.find(turn.id, event.call)
    recent = workspace.calls.writing(turn.id, event.time - _ECHO)
    calls = [call for call in recent if call.tool == event.tool]
    described = _describe(workspace, turn, event)
    alike = [c for c in calls if (c.command, c.paths) == (described.command, described.paths)]
    unended = [call for call in alike or calls if call.ended is None]
    if event.kind == "tool-start":
        unended = [c for c in unended if c in alike and event.time - c.started < _ECHO]
    elif not unended:
        return alike[-1] if alike else None
    return unended[-1] if unended else None


def start(workspace: Workspace, turn: Turn, event: Event) -> None:
    if not event.writes:
        if not (event.call and workspace.calls.find(turn.id, event.call)):
            workspace.calls.save(
                _ended(_describe(workspace, turn, event), Outcome.DONE, event.time)
            )
        return
    known = find(workspace, turn, event)
    call = known or _describe(workspace, turn, event)
    if event.late:
        with workspace.db.transaction():
            workspace.calls.save(_ended(call, Outcome.UNGUARDED, event.time))
            workspace.journal.remark(turn.id, Remark.NOT_CAPTURED, call.paths or ["."])
    if event.late or known:
        return
    recorder.audit(workspace)
    scanned = recorder.prepare(workspace)
    found = not scanned and _capture(workspace, call).steps
    pinned = named.pin(workspace, call)
    first = not workspace.calls.in_play(turn.id, 0)
    # From here on the store may hold the only copy of a file.
    if durable := bool(first or scanned or found or pinned):
        workspace.blobs.sync()
    call.started = workspace.now()
    with workspace.db.transaction(durable=durable):
        workspace.calls.save(call)
        if first:
            turn.heads_before = turn.heads_after = workspace.tracker.heads()
            workspace.journal.save_turn(turn)
    let_file_clock_reach(turn.started)


def note_asking(workspace: Workspace, turn: Turn, event: Event) -> None:
    calls = [find(workspace, turn, event)] if event.tool else workspace.calls.unended(turn.id)
    for call in filter(None, calls):
        call.asked = True
        workspace.calls.save(call)


def finish(workspace: Workspace, turn: Turn, call: Call | None, event: Event) -> None:
    """Without `call`, its start was never reported."""
    unannounced = not call
    call = call or replace(_describe(workspace, turn, event), started=turn.started)
    outcome = Outcome.DENIED if event.denied else Outcome.FAILED if event.failed else Outcome.DONE
    if event.duration is not None:
        call.ran = event.time - event.duration
    elif unannounced and call.role is Role.SHELL and not event.denied:
        outcome = Outcome.LOST
    if call.role is Role.EDIT and outcome is Outcome.DONE and (call.ran or call.asked):
        # However late this event is, the last write to a named file was the tool's.
        written = min(named.last_change(workspace, path) for path in call.paths)
        call.ran = min(call.ran or written, written)
    if unannounced and not event.denied:
        named.remark_uncaptured(workspace, call, event)
    call.background |= event.background
    close(workspace, [_ended(call, outcome, event.time + _SECOND)])
    touched = [named.last_change(workspace, path) + CLOCK_TICK for path in named.inside(call)]
    if outcome is Outcome.DONE and touched and all(t < call.started for t in touched):
        # An agent inside an editor has changed the buffer, which is yet to be saved.
        workspace.calls.save(_ended(call, outcome, event.time + FORMATTER))


def cut_short(workspace: Workspace, turn: Turn, event: Event | None) -> list[Call]:
    """The calls that `event` leaves unended, ready for `close`. None stands for a restore."""
    calls = workspace.calls.unended(turn.id)
    now = event.time + _SECOND if event else workspace.now()
    for call in calls:
        outcome = _fate(call, event) if event else Outcome.LOST
        bounded = outcome is not Outcome.LOST or (event and event.kind in ("stop", "interrupt"))
        _ended(call, outcome, now if bounded else min(now, call.started + LONGEST_CALL))
    return calls


def _fate(call: Call, event: Event) -> Outcome:
    if event.kind == "interrupt" and call.asked and event.denied is not None:
        return Outcome.DENIED if event.denied else Outcome.INTERRUPTED
    # A session that ends much later may have been interrupted unseen, long before.
    abrupt = event.kind == "session-end" and event.time - call.started < 30 * _SECOND
    ran = event.kind == "interrupt" or abrupt or goes_on(call, event)
    return Outcome.INTERRUPTED if ran and not call.asked else Outcome.LOST


def goes_on(call: Call, event: Event) -> bool:
    """Whether `event` is a prompt that came while the call was running."""
    return event.kind == "prompt" and bool(event.pid or liveness.process_of(call))


def give_up_on_stale(workspace: Workspace, turn: Turn) -> None:
    """Before a restore: end the calls that have been silent for so long that they must be over."""
    overdue = workspace.now() - LONGEST_CALL
    calls = cut_short(workspace, turn, None)
    if stale := [call for call in calls if call.started < overdue]:
        close(workspace, stale)
    for call in calls:
        named.remark_unprotected(workspace, call)


def close(workspace: Workspace, calls: Collection[Call]) -> Capture:
    """Capture the work of calls of one turn, which have been given their ends."""
    for call in calls:
        workspace.calls.save(call)
    recorder.audit(workspace)
    workspace.read_settings()
    capture = _capture(workspace, *calls)
    with workspace.db.transaction():
        for call in calls:
            call.ended = min(call.ended or 0, capture.dating.now)
            workspace.calls.save(call)
            attribution.reconsider(workspace, call)
            named.remark_unprotected(workspace, call)
        for number in {call.turn for call in calls}:
            if turn := workspace.journal.turn(number):
                turn.heads_after = workspace.tracker.heads()
                workspace.journal.save_turn(turn)
    return capture


def _ended(call: Call, outcome: Outcome, time: int) -> Call:
    call.outcome, call.ended = outcome, time
    if outcome is not Outcome.LOST:
        call.texts = {}
    return call


def _describe(workspace: Workspace, turn: Turn, event: Event) -> Call:
    texts = named.in_workspace(workspace, event.paths)
    return Call(
        turn.id,
        event.call,
        event.tool,
        Role(event.role),
        event.time,
        command=event.command,
        paths=sorted(texts),
        texts=texts,
        background=event.background,
        inside=event.inside,
    )


def _capture(workspace: Workspace, *calls: Call) -> Capture:
    paths = [path for call in calls for path in named.inside(call)]
    only_edits = calls and all(call.role is Role.EDIT for call in calls)
    if only_edits and not workspace.tracker.lookout.able and workspace.captured:
        return recorder.record(workspace, paths)
    return recorder.record(workspace, Depth.WATCHED, also=paths)
