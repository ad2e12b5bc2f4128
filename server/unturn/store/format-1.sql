-- Format 1. Paths and free text are BLOBs, because they need not be valid UTF-8.
-- A state is the JSON array [kind, mode, key]. Times are nanoseconds since 1970.

CREATE TABLE note (name TEXT PRIMARY KEY, value BLOB NOT NULL) WITHOUT ROWID;

-- Every entry of every captured folder, as last seen.
CREATE TABLE manifest (
    path BLOB PRIMARY KEY,
    state BLOB NOT NULL,
    stamp BLOB NOT NULL
) WITHOUT ROWID;

CREATE TABLE turn (
    id INTEGER PRIMARY KEY,
    session BLOB NOT NULL,
    agent BLOB NOT NULL,
    prompt BLOB NOT NULL,
    reply BLOB NOT NULL,
    state TEXT NOT NULL,
    started INTEGER NOT NULL,
    ended INTEGER,
    heads_before BLOB NOT NULL,
    heads_after BLOB NOT NULL,
    ignored BLOB NOT NULL
);
CREATE INDEX turn_by_session ON turn (session, id);
CREATE INDEX turn_standing ON turn (session, id) WHERE state != 'undone';
CREATE INDEX turn_open ON turn (id) WHERE state = 'open';

-- An undo, a redo or a `restore`.
CREATE TABLE restore (
    id INTEGER PRIMARY KEY,
    verb TEXT NOT NULL,
    session BLOB,
    -- The session's newest turn at the time. A newer one takes this off the redo stack.
    epoch INTEGER,
    turns BLOB NOT NULL,
    heads BLOB NOT NULL,
    time INTEGER NOT NULL
);
CREATE INDEX restore_stack ON restore (session, epoch, id) WHERE verb = 'undo';

-- The journal proper. Only `standing`, and an author that was in doubt, are ever updated.
CREATE TABLE change (
    id INTEGER PRIMARY KEY,
    path BLOB NOT NULL,
    before BLOB NOT NULL,
    after BLOB NOT NULL,
    author TEXT NOT NULL,
    turn INTEGER,
    restore INTEGER,
    time INTEGER NOT NULL,
    standing BLOB
);
CREATE INDEX change_by_path ON change (path, id);
CREATE INDEX change_by_turn ON change (turn, id) WHERE turn IS NOT NULL;
CREATE INDEX change_by_time ON change (time);

-- The parts of undos that have not been redone.
CREATE TABLE piece (
    id INTEGER PRIMARY KEY,
    restore INTEGER NOT NULL,
    turn INTEGER NOT NULL,
    path BLOB NOT NULL,
    before BLOB NOT NULL,
    after BLOB NOT NULL,
    forced INTEGER NOT NULL,
    marks BLOB NOT NULL
);
CREATE INDEX piece_by_restore ON piece (restore);
CREATE INDEX piece_by_turn ON piece (turn);

-- A cache of line differences between two blobs.
CREATE TABLE difference (
    old TEXT NOT NULL,
    new TEXT NOT NULL,
    edits BLOB NOT NULL,
    PRIMARY KEY (old, new)
) WITHOUT ROWID;
