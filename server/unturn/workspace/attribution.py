"""Enter changes in the journal under their authors, and correct that as calls end."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from itertools import groupby

from unturn.history.authorship import FORMATTER, Hand, Verdict, judge
from unturn.history.calls import Call
from unturn.history.model import Author, Change, Remark, Step, Turn, When
from unturn.history.work import is_folder_step
from unturn.workspace.workspace import Workspace


def attribute(
    workspace: Workspace,
    steps: Sequence[Step],
    turns: Sequence[Turn],
    when: Callable[[str], When] | None,
    hands: Mapping[str, Hand] = {},
) -> None:
    """`turns` were open at the time. Without `when`, nothing tells if the steps fell in them."""
    now = workspace.now()
    if not steps or not turns:
        workspace.journal.append(steps, Author.USER, now)
        return
    if not when or not (hands or any(turn.hooked for turn in turns)):
        author = Author.TURN if when and len(turns) == 1 else Author.UNCERTAIN
        for turn in turns:
            workspace.journal.append(steps, author, now, turn=workspace.open_if_waiting(turn.id))
        return

    dates = {step.path: when(step.path) for step in steps}
    calls = _calls(workspace, turns, min(date.first for date in dates.values()))
    shares: defaultdict[tuple[int | None, Author], list[Step]] = defaultdict(list)
    verdicts = {}
    for step in steps:
        verdict = judge(step, dates[step.path], turns, calls, workspace.blobs, hands.get(step.path))
        verdicts[step.path] = verdict
        for share in verdict.items() if verdict else [(None, Author.USER)]:
            shares[share].append(step)
    for (number, author), its_steps in shares.items():
        number_now = number and workspace.open_if_waiting(number)
        workspace.journal.append(its_steps, author, now, turn=number_now)
    for turn in turns:
        others = (
            step.path
            for step in steps
            if turn.id not in verdicts[step.path]
            and dates[step.path].last > turn.started
            and not is_folder_step(step.before, step.after)
        )
        workspace.journal.remark(turn.id, Remark.NOT_ITS_OWN, others if turn.id > 0 else ())
    open_to_change = (p for p in dates.keys() - hands.keys() if _may_change(verdicts[p], calls))
    workspace.calls.add_doubts(now, ((path, dates[path]) for path in open_to_change))


def reclaim(
    workspace: Workspace, changes: Sequence[Change], turns: Sequence[Turn], moment: int
) -> None:
    """One step, entered for each of `turns`, was a save that has only now been reported."""
    first = changes[0]
    step, calls = Step(first.path, first.before, first.after), _calls(workspace, turns, moment)
    if not judge(step, When(moment, moment), turns, calls, workspace.blobs, Hand.SAVED):
        workspace.calls.drop_doubt(first.time, first.path)
        _narrow(workspace, changes, {})


def reconsider(workspace: Workspace, call: Call) -> None:
    """`call` has ended: judge again what was recorded while it ran."""
    doubts = workspace.calls.take_doubts(call.turn, call.started)
    for time, batch in groupby(sorted(doubts), lambda doubt: doubt[0]):
        dates = {path: when for _, path, when in batch}
        rows: defaultdict[str, list[Change]] = defaultdict(list)
        for change in workspace.journal.changes_at(time):
            if change.path in dates:
                rows[change.path].append(change)
        numbers = {change.turn for changes in rows.values() for change in changes}
        turns = [turn for number in numbers if number and (turn := workspace.journal.turn(number))]
        calls = _calls(workspace, turns, min(date.first for date in dates.values()))
        calls = [each for each in calls if each.started < time]
        for path, changes in rows.items():
            step = Step(path, changes[0].before, changes[0].after)
            verdict = judge(step, dates[path], turns, calls, workspace.blobs)
            _narrow(workspace, changes, verdict)
            if _may_change(verdict, calls):
                workspace.calls.add_doubts(time, [(path, dates[path])])


def _narrow(workspace: Workspace, changes: Sequence[Change], verdict: Verdict) -> None:
    """`changes` are one step, entered once for each turn that may have made it."""
    unclaimed = not any(change.turn in verdict for change in changes)
    for change in changes:
        assert change.turn
        if not (author := verdict.get(change.turn)):
            workspace.journal.remark(change.turn, Remark.NOT_ITS_OWN, [change.path])
            author = Author.USER if unclaimed and change is changes[0] else None
        workspace.journal.reassign(change, author)


def _calls(workspace: Workspace, turns: Sequence[Turn], earliest: int) -> list[Call]:
    since = max(earliest - FORMATTER, 1)
    return [call for turn in turns for call in workspace.calls.writing(turn.id, since)]


def _may_change(verdict: Verdict, calls: Sequence[Call]) -> bool:
    doubtful = Author.UNCERTAIN in verdict.values()
    return doubtful and any(call.unreported and call.turn in verdict for call in calls)
