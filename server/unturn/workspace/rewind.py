"""Keep the files in step with an agent that rewinds its own conversation."""

from unturn.errors import Failure
from unturn.history.model import TurnState
from unturn.protocol.events import Answer, Event
from unturn.protocol.requests import Redo, Travel, Undo
from unturn.store.sessions import Rewind, Session
from unturn.workspace import choose, recorder, travel
from unturn.workspace.workspace import Workspace


def unrecorded(event: Event) -> Answer:
    """For an event of a session that has no turn so early."""
    if event.kind != "rewind" or not event.prompt_id:
        return Answer()
    why = "it has expired, was dropped, or came before `unturn setup`"
    return Answer(message=f"That prompt's changes stay in the files: {why}.")


def follow(workspace: Workspace, session: Session, event: Event) -> Answer:
    was, answer = session.rewind, Answer(rewound=event.prompt_id)
    if event.late or (event.kind == "rewind" and event.prompt_id == was.prompt_id):
        return answer
    if event.kind == "commit":
        session.rewind = Rewind()
        workspace.sessions.save(session)
        return answer

    shown_undone = {*choose.redoable(workspace, session.id), *was.turns}
    every = [*workspace.journal.search(session.id)]
    turns = [t for t in every if t.state is not TurnState.UNDONE or t.id in shown_undone]
    if all((turn.prompt_id or "") > event.prompt_id for turn in every):
        answer.message = unrecorded(event).message
    first = next((t.id for t in reversed(turns) if t.prompt_id == event.prompt_id), None)
    hidden = [
        turn
        for turn in (turns if event.prompt_id else ())
        # A prompt that made no turn still has its place: OpenCode's ids ascend.
        if (turn.id >= first if first else (turn.prompt_id or "") > event.prompt_id)
    ]
    request: Travel = Undo(session=session.id)
    chosen = [t.id for t in hidden if t.id not in was.turns and t.state is not TurnState.UNDONE]
    if not chosen:
        request = Redo(session=session.id)
        shown = (turn for turn in reversed(turns) if turn.id in was.turns and turn not in hidden)
        chosen = [turn.id for turn in shown if turn.state is not TurnState.APPLIED]
    if chosen:
        for turn in hidden:
            workspace.agents.pop(turn.id, None)  # it rewinds only once it has stopped
        try:
            recorder.audit(workspace)
            answer.restore = request.name, travel.travel(workspace, request, workspace.root, chosen)
        except Failure as failure:
            result = failure.result()
            return Answer(blocks=True, rewound=was.prompt_id, restore=(request.name, result))
    session.rewind = Rewind(event.prompt_id, [turn.id for turn in hidden])
    workspace.sessions.save(session)
    return answer
