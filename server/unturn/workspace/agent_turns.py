"""Turns that an agent's hooks open and close. Any event may be missing, doubled or late."""

from dataclasses import replace

from unturn.history.calls import Outcome
from unturn.history.model import Remark, Turn, TurnState
from unturn.processes import is_running
from unturn.protocol.events import Answer, Event
from unturn.store.sessions import OUR_ID, Rewind, Session
from unturn.workspace import notice, recorder, rewind, tool_calls, turns
from unturn.workspace.workspace import Workspace

_ECHO = 2 * 10**9
"""Within this time, a second prompt that has no id and reads the same is the same event."""
_ABANDONED = 3600 * 10**9


def hear(workspace: Workspace, event: Event) -> Answer:
    session = workspace.sessions.by_alias(event.session)
    if not session and (event.writes or (event.kind == "prompt" and not event.continues)):
        # An alias that looks like one of our ids must not come to mean another session.
        usable = OUR_ID.fullmatch(event.session) and not workspace.sessions.get(event.session)
        session = workspace.sessions.add(
            Session(id=event.session if usable else "", alias=event.session, created=event.time)
        )
    if not session:
        return rewind.unrecorded(event)
    if event.kind in ("rewind", "commit"):
        return rewind.follow(workspace, session, event)
    latest = workspace.journal.newest_turn(session.id)
    if event.kind == "prompt":
        _prompt(workspace, session, latest, event)
    elif event.writes:
        _writing_tool(workspace, session, latest, event)
    elif latest and latest.hooked:
        _within(workspace, latest, event)
    tells = event.takes_notice and not event.late and not event.continues
    return Answer(notice=notice.take(workspace, session) if tells else "")


def _prompt(workspace: Workspace, session: Session, latest: Turn | None, event: Event) -> None:
    if event.continues:
        if latest and latest.hooked and latest.state is not TurnState.OPEN:
            latest.prompt_id = event.prompt_id
            workspace.journal.save_turn(latest)
        return
    if not (latest and _is_echo(workspace, latest, event)):
        for turn in workspace.journal.open_turns():
            if turn.hooked and turn.session != session.id and _abandoned(workspace, turn, event):
                _close(workspace, turn, event)
        latest = _open(workspace, session, latest, event, event.prompt)
        session.rewind = Rewind()
        workspace.sessions.save(session)
    if event.late:
        workspace.journal.remark(latest.id, Remark.NOT_CAPTURED, ["."])


def _is_echo(workspace: Workspace, turn: Turn, event: Event) -> bool:
    same = turn.state is TurnState.OPEN and turn.prompt == event.prompt
    if not same or turn.prompt_id != event.prompt_id:
        return False
    soon = abs(event.time - turn.started) < _ECHO
    return bool(event.prompt_id) or (soon and not workspace.calls.of(turn.id))


def _abandoned(workspace: Workspace, turn: Turn, event: Event) -> bool:
    """Whether its agent has long been silent. Should it go on after all, so does the turn."""
    if event.time - turn.started < _ABANDONED:
        return False
    if (pid := workspace.agents.get(turn.id)) and is_running(pid):
        return False
    return all(event.time - call.started > _ABANDONED for call in workspace.calls.of(turn.id))


def _open(
    workspace: Workspace, session: Session, latest: Turn | None, event: Event, prompt: str
) -> Turn:
    running = []
    if latest and latest.state is TurnState.OPEN and latest.id not in workspace.running:
        running = [c for c in workspace.calls.unended(latest.id) if tool_calls.goes_on(c, event)]
        _close(workspace, latest, event)
    with workspace.db.transaction():
        turn = workspace.journal.add_turn(session.id, event.agent, prompt, event.time, {})
        turn.prompt_id = event.prompt_id
        workspace.journal.save_turn(turn)
        workspace.sessions.touch(session.id, event.time)
        for call in running:
            call.id, call.turn, call.started = 0, turn.id, workspace.tracker.last_look
            workspace.calls.save(call)
    workspace.prompted = workspace.now()
    return turn


def _writing_tool(
    workspace: Workspace, session: Session, latest: Turn | None, event: Event
) -> None:
    ending = event.kind == "tool-end"
    call = tool_calls.find(workspace, latest, event) if latest and latest.hooked else None
    if call and not call.unreported and call.outcome is not Outcome.INTERRUPTED:
        return
    was_open = latest and latest.state is TurnState.OPEN
    if latest and _goes_on(workspace, latest, event, known=bool(call)):
        turn = latest if was_open else _reopen(workspace, latest, ending)
    else:
        # Its prompt went missing, or an undo has closed the turn under the agent's feet.
        earlier = event.prompt_id and workspace.journal.turn_of_prompt(session.id, event.prompt_id)
        began = event.time
        if ending and latest:
            began = min(latest.ended or latest.started, began)
        prompt = earlier.prompt if earlier else ""
        turn, call = _open(workspace, session, latest, replace(event, time=began), prompt), None
    if not ending:
        if event.pid and not event.late and not event.continues:
            workspace.agents[turn.id] = event.pid
        tool_calls.start(workspace, turn, event)
        return
    tool_calls.finish(workspace, turn, call, event)
    if call and not was_open:
        _close(workspace, turn, event)


def _goes_on(workspace: Workspace, turn: Turn, event: Event, *, known: bool) -> bool:
    """Whether a tool's event belongs to the session's newest turn."""
    if not turn.hooked or turn.state not in (TurnState.OPEN, TurnState.APPLIED):
        return False
    if known or event.continues:
        return True
    if not event.prompt_id or not turn.prompt_id:
        return turn.state is TurnState.OPEN
    return bool(workspace.journal.turn_of_prompt(turn.session, event.prompt_id))


def _reopen(workspace: Workspace, turn: Turn, ending: bool) -> Turn:
    """The agent goes on after its end: another hook sent it back, or a subagent is still busy."""
    recorder.audit(workspace)
    if not ending:
        recorder.catch_up(workspace)
    turn.state, turn.ended = TurnState.OPEN, None
    workspace.journal.save_turn(turn)
    return turn


def _within(workspace: Workspace, turn: Turn, event: Event) -> None:
    """The events that start nothing."""
    other = event.prompt_id not in ("", turn.prompt_id) and event.kind != "session-end"
    if other and workspace.journal.turn_of_prompt(turn.session, event.prompt_id):
        return
    if event.kind in ("reply", "stop") and not event.continues:
        turn.prompt, turn.reply = turn.prompt or event.prompt, event.reply or turn.reply
        workspace.journal.save_turn(turn)
    if turn.state is not TurnState.OPEN:
        return
    if event.kind == "tool-start":
        tool_calls.start(workspace, turn, event)
    elif event.kind == "asking":
        tool_calls.note_asking(workspace, turn, event)
    elif event.kind in ("stop", "interrupt", "session-end") and not event.continues:
        _close(workspace, turn, event)


def _close(workspace: Workspace, turn: Turn, event: Event) -> None:
    capture = None
    if workspace.captured:
        capture = tool_calls.close(workspace, tool_calls.cut_short(workspace, turn, event))
    open_turns = workspace.journal.open_turns()
    with workspace.db.transaction():
        turns.close(workspace, next(each for each in open_turns if each.id == turn.id))
        if capture and (not turn.hooked or workspace.calls.in_play(turn.id, 0)):
            recorder.owe_audit(workspace, open_turns, capture)
