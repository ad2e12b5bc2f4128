-- Format 2 adds sessions, and what agents' hooks report.
-- A turn's `heads_after` is now empty if it is the same as its `heads_before`.

-- The agent's id for the prompt, or empty. NULL for a turn with no hooks.
ALTER TABLE turn ADD COLUMN prompt_id BLOB;

CREATE TABLE session (
    id BLOB PRIMARY KEY,
    -- The agent's own id for it, if it has hooks.
    alias BLOB UNIQUE,
    -- Its last prompt, undo or redo, or when it was made current. 0 for never.
    active INTEGER NOT NULL,
    details BLOB NOT NULL
) WITHOUT ROWID;
CREATE INDEX session_by_activity ON session (active);
INSERT INTO session
SELECT session, NULL,
    max(max(started), ifnull((SELECT max(time) FROM restore WHERE session = turn.session), 0)),
    CAST('{"created": ' || min(started) || '}' AS BLOB)
FROM turn GROUP BY session;

-- Format 1 did not note which settings file its limits came from.
INSERT INTO note SELECT 'own limits', CAST(json_object(
    'keep_days', json_extract(CAST(value AS TEXT), '$.keep_days'),
    'max_store_size', json_extract(CAST(value AS TEXT), '$.max_store_size')
) AS BLOB) FROM note WHERE name = 'settings';

-- The turns that a fork has in common with the session that they belong to.
CREATE TABLE shared (
    session BLOB NOT NULL,
    turn INTEGER NOT NULL,
    PRIMARY KEY (session, turn)
) WITHOUT ROWID;
CREATE INDEX shared_by_turn ON shared (turn);

-- Turns that have been removed, for the newest removals.
CREATE TABLE lapse (
    id INTEGER PRIMARY KEY,
    time INTEGER NOT NULL,
    reason TEXT NOT NULL,
    turns TEXT NOT NULL
);

-- Paths that were captured although they were ignored. No export holds their contents.
CREATE TABLE private (path BLOB PRIMARY KEY) WITHOUT ROWID;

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
