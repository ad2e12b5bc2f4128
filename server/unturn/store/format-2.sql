-- Format 2 adds what agents' hooks report.

-- The agent's id for the prompt, or empty. NULL for a turn with no hooks.
ALTER TABLE turn ADD COLUMN prompt_id BLOB;

-- The sessions that belong to an agent.
CREATE TABLE session (
    id BLOB PRIMARY KEY,
    -- The agent's own id for it.
    alias BLOB NOT NULL UNIQUE,
    -- The newest restore that the agent has been told of.
    told INTEGER NOT NULL,
    rewind BLOB NOT NULL
) WITHOUT ROWID;
CREATE INDEX restore_by_session ON restore (session, id);

CREATE TABLE call (
    id INTEGER PRIMARY KEY,
    turn INTEGER NOT NULL,
    key BLOB NOT NULL,
    -- It can have written nothing later than this. 0 for a tool that only reads.
    reach INTEGER NOT NULL,
    details BLOB NOT NULL
);
CREATE INDEX call_by_turn ON call (turn, reach);
CREATE INDEX call_by_key ON call (key);

-- Changes whose author depends on how a call ends, and when they were made. Their rows in `change`
-- are narrowed down once it is known.
CREATE TABLE doubt (
    time INTEGER NOT NULL,
    path BLOB NOT NULL,
    first INTEGER NOT NULL,
    last INTEGER NOT NULL,
    PRIMARY KEY (time, path)
) WITHOUT ROWID;

-- Paths that undo names but leaves: somebody else's, or unprotected for the reason given.
CREATE TABLE remark (
    turn INTEGER NOT NULL,
    reason TEXT NOT NULL,
    path BLOB NOT NULL,
    PRIMARY KEY (turn, reason, path)
) WITHOUT ROWID;
