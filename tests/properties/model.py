"""What unturn should do, for files so regular that merging them is trivial.

A file is None or a tuple: its mode, then its slots. A slot is one or two lines, and a fixed line
stands between slots, so that edits overlap exactly when they are to the same slot.
"""

from dataclasses import dataclass, field

SLOTS = 4


def text_of(path, file):
    return "".join(f"{slot}-- {path} {n} --\n" for n, slot in enumerate(file[1:]))


def line_of(file, slot):
    return sum(text.count("\n") + 1 for text in file[1:slot]) + 1


def merge(base, target, now):
    """The result in which `target` wins, and whether it had to."""
    if now in (base, target):
        return target, False
    if base == target:
        return now, False
    if None in (base, target, now):
        return target, True
    parts = [*zip(base, target, now, strict=True)]
    return tuple(n if t == b else t for b, t, n in parts), any(len({*p}) == 3 for p in parts)


@dataclass
class Turn:
    before: dict
    after: dict
    standing: dict
    undone: bool = False
    """Only for a turn that changed nothing."""

    @property
    def state(self):
        if not self.before:
            return "undone" if self.undone else "applied"
        if self.standing == self.after:
            return "applied"
        return "undone" if self.standing == self.before else "partial"


@dataclass(eq=False)
class Move:
    """For one turn and path: a change of the disk, and of what stands."""

    turn: int
    path: str | None
    disk: tuple = (None, None)
    standing: tuple = (None, None)
    forced: bool = False
    reverses: "Move | None" = None

    def reversed(self):
        return Move(self.turn, self.path, self.disk[::-1], self.standing[::-1], reverses=self)


@dataclass
class Model:
    disk: dict = field(default_factory=dict)
    turns: dict = field(default_factory=dict)
    undos: list = field(default_factory=list)
    dropped: int = 0
    """How many of `undos` came before the newest turn."""

    def turn(self, edits):
        after = {path: file for path, file in edits.items() if file != self.disk.get(path)}
        before = {path: self.disk.get(path) for path in after}
        self.turns[len(self.turns) + 1] = Turn(before, after, dict(after))
        self.disk |= after
        self.dropped = len(self.undos)

    def undo(self, turn=None, steps=None, to=None, path=None, slot=None, force=False):
        standing = [n for n, each in reversed(self.turns.items()) if each.state != "undone"]
        if turn:
            chosen = [n for n in standing if n == turn]
        else:
            chosen = standing[: steps or 1] if to is None else [n for n in standing if n > to]
        moves = [move for n in chosen for move in self._towards(n, self.turns[n].before)]
        outcome = self._apply(self._narrowed(moves, path, slot), force, undoing=True)
        if isinstance(outcome, list):
            self.undos.append(outcome)
        return outcome if isinstance(outcome, str) else None

    def redo(self, turn=None, steps=None, to=None, path=None, slot=None, force=False):
        if turn:
            made = [move for undo in reversed(self.undos) for move in undo if move.turn == turn]
            if slot is None and any(move.forced for move in made):
                moves = [move.reversed() for move in made]
            else:
                moves = self._towards(turn, self.turns[turn].after)
            moves = moves if self.turns[turn].state != "applied" else []
        else:
            stack = [undo for undo in reversed(self.undos[self.dropped :]) if undo]
            made = [m for undo in stack[: steps or 1 if to is None else None] for m in undo[::-1]]
            moves = [move.reversed() for move in made if to is None or move.turn <= to]
        moves = self._narrowed(moves, path, slot)
        outcome = self._apply(moves, force, undoing=False)
        if isinstance(outcome, str):
            return outcome
        reversed_moves, turns = [move.reverses for move in moves], {move.turn for move in moves}
        for undo in self.undos:
            undo[:] = [
                move
                for move in undo
                if move not in reversed_moves and not (move.turn in turns and self._stands(move))
            ]
        return None

    def _stands(self, move):
        turn = self.turns[move.turn]
        return turn.standing.get(move.path) == turn.after.get(move.path)

    def _towards(self, number, goal):
        standing = self.turns[number].standing
        pairs = {path: (standing[path], goal[path]) for path in goal}
        moves = [Move(number, path, pair, pair) for path, pair in pairs.items() if len({*pair}) > 1]
        return moves if goal else [Move(number, None)]

    def _narrowed(self, moves, path, slot):
        moves = [move for move in moves if path in (None, move.path)]
        if slot is None:
            return moves
        for move in moves:
            base, target = move.disk
            if base and target is None:
                return [move]
            if base and base[slot] != target[slot]:
                pair = base, (*base[:slot], target[slot], *base[slot + 1 :])
                return [Move(move.turn, path, pair, pair)]
        return []

    def _apply(self, moves, force, undoing):
        """The moves as they happened, or the code of the refusal."""
        if not moves:
            return "nothing-to-undo" if undoing else "nothing-to-redo"
        disk, done, clashed = dict(self.disk), [], set()
        for move in moves:
            now = disk.get(move.path)
            disk[move.path], clash = merge(*move.disk, now)
            clashed |= {move.path} if clash else set()
            done.append(Move(move.turn, move.path, (now, disk[move.path]), move.standing, clash))
        if clashed and not force:
            return "conflict"
        self.disk = {path: file for path, file in disk.items() if path}
        for move in done:
            turn = self.turns[move.turn]
            turn.undone = undoing
            if move.path:
                turn.standing[move.path] = merge(*move.standing, turn.standing[move.path])[0]
        return done
