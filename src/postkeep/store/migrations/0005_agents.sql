CREATE TABLE tokens (
    name TEXT PRIMARY KEY,
    digest BLOB NOT NULL UNIQUE,  -- SHA-256 of the token
    scope TEXT NOT NULL,          -- JSON: grants, accounts and hidden folders
    created INTEGER NOT NULL,
    expires INTEGER,
    last_used INTEGER
);

-- The owner's sign-in links and browser sessions.
CREATE TABLE sessions (digest BLOB PRIMARY KEY, kind TEXT NOT NULL, expires INTEGER NOT NULL);

-- One row a call. It holds no query, since a query can quote mail.
CREATE TABLE audit (
    id INTEGER PRIMARY KEY,
    at INTEGER NOT NULL,
    caller TEXT NOT NULL,
    action TEXT NOT NULL,
    message_keys TEXT NOT NULL    -- public ids, joined by spaces
);
