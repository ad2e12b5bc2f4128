"""Who made a change, going by its time and by what each agent was doing then."""

from collections.abc import Iterator, Sequence
from enum import Enum, IntEnum, auto
from typing import NamedTuple

from unturn.history.calls import Call, Outcome, Role
from unturn.history.contents import Contents
from unturn.history.model import Author, Kind, State, Step, Turn, When, ancestors

Verdict = dict[int, Author]
"""The turns that made a change, or may have. With none, it is the user's."""

_MILLISECOND = 10**6
FORMATTER = 2000 * _MILLISECOND
"""For so long after an edit, a write to the same path is a formatter's."""
LONGEST_CALL = 600_000 * _MILLISECOND
"""A call that has been silent for longer is most likely over."""
_TICK = 10 * _MILLISECOND
# A reported end comes late, so a start worked out from the duration is late too.
_USUAL_DELAY = 300 * _MILLISECOND
_LONGEST_DELAY = 800 * _MILLISECOND


class Hand(Enum):
    """What is known of the user's part in a change."""

    SAVED = auto()
    MAYBE = auto()
    """An editor that reports no saves had the file unsaved."""


class _Evidence(IntEnum):
    NONE = 0
    JUST_EDITED = 1
    AT_WORK = 2
    NAMED = 3


class _Claim(NamedTuple):
    turn: int
    evidence: _Evidence
    sure: bool
    stale: bool = False
    inside: str = ""


def judge(
    step: Step,
    when: When,
    turns: Sequence[Turn],
    calls: Sequence[Call],
    contents: Contents,
    hand: Hand | None = None,
) -> Verdict:
    """`turns` were open at the time, and `calls` are theirs."""
    announced = {call.id for call in calls if _as_announced(call, step, contents)}
    verdict = _verdict(step, when.last, turns, calls, announced)
    claims = (claim for call in calls for claim in _claims(call, step, when.last, announced))
    # Agents inside an editor write through it, so an edit tool's word counts for more than a save.
    if hand and not any(claim.evidence is _Evidence.NAMED and claim.sure for claim in claims):
        return {} if hand is Hand.SAVED else dict.fromkeys(verdict, Author.UNCERTAIN)
    if when.last - when.first < _USUAL_DELAY:
        return verdict
    # Written more than once, and perhaps not by the same hand.
    earlier = _verdict(step, when.first, turns, calls, set())
    return verdict if earlier == verdict else dict.fromkeys(earlier | verdict, Author.UNCERTAIN)


def _verdict(
    step: Step, moment: int, turns: Sequence[Turn], calls: Sequence[Call], announced: set[int]
) -> Verdict:
    claims = [claim for call in calls for claim in _claims(call, step, moment, announced)]
    wrappers = {claim.inside for claim in claims}
    claims += [
        _Claim(turn.id, _Evidence.AT_WORK, sure=True)
        for turn in turns
        if not turn.hooked and turn.session not in wrappers
    ]
    best = max((claim.evidence for claim in claims if claim.sure), default=_Evidence.NONE)
    rivals = {c.turn for c in claims if c.evidence >= best and not (best and c.stale)}
    author = Author.TURN if best and len(rivals) == 1 else Author.UNCERTAIN
    return dict.fromkeys(sorted(rivals), author)


def _claims(call: Call, step: Step, moment: int, announced: set[int]) -> Iterator[_Claim]:
    never_ran = call.outcome in (Outcome.DENIED, Outcome.UNGUARDED)
    if never_ran or moment < max(call.started - _TICK, call.ran - _LONGEST_DELAY):
        return
    if call.role is Role.EDIT and not _names(call, step):
        return
    if call.ended is None or moment <= call.ended:
        evidence = _Evidence.NAMED if call.role is Role.EDIT else _Evidence.AT_WORK
        if call.unreported:
            stale = moment > call.started + LONGEST_CALL
            yield _Claim(call.turn, evidence, call.id in announced, stale, call.inside)
        else:
            # An edit that failed has most likely written nothing.
            wrote = call.role is not Role.EDIT or call.outcome is not Outcome.FAILED
            sure = wrote and moment >= call.ran - _USUAL_DELAY
            yield _Claim(call.turn, evidence, sure, False, call.inside)
    elif call.background:
        yield _Claim(call.turn, _Evidence.AT_WORK, False, False, call.inside)
    elif call.role is Role.EDIT and call.outcome is Outcome.DONE:
        rewritten = step.before.kind is step.after.kind is Kind.FILE
        if rewritten and moment <= call.ended + FORMATTER:
            yield _Claim(call.turn, _Evidence.JUST_EDITED, True, False, call.inside)


def _names(call: Call, step: Step) -> bool:
    """An edit tool also makes the folders that its file needs."""
    if Kind.FOLDER not in (step.before.kind, step.after.kind):
        return step.path in call.paths
    return any(step.path in (path, *ancestors(path)) for path in call.paths)


def _as_announced(call: Call, step: Step, contents: Contents) -> bool:
    """Whether an edit that never reported its end can be seen to have been made."""
    if call.role is not Role.EDIT or not call.unreported:
        return False
    if not step.after.has_content:
        return not call.texts.get(step.path)
    if not (text := call.texts.get(step.path)):
        return False
    wanted = b"".join(text.encode(errors="replace").split())

    def count(state: State) -> int:
        return b"".join(contents.read(state.key).split()).count(wanted) if state.has_content else 0

    return count(step.after) > count(step.before)
