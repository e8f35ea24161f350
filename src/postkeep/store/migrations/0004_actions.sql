-- Walks of an account's stored mail.
CREATE TABLE runs (
    id INTEGER PRIMARY KEY,
    account TEXT NOT NULL,
    kind TEXT NOT NULL,
    state TEXT NOT NULL,
    terms TEXT NOT NULL,          -- JSON that only its kind understands
    profile TEXT NOT NULL,
    folders TEXT NOT NULL,        -- JSON: the ids of those that were named; none means all
    last INTEGER NOT NULL,        -- the newest message when it was asked for
    position INTEGER NOT NULL,
    total INTEGER NOT NULL,
    walked INTEGER NOT NULL,
    counters TEXT NOT NULL,
    requested_at INTEGER NOT NULL,
    ended_at INTEGER
);
CREATE UNIQUE INDEX runs_outstanding ON runs (account, kind) WHERE state = 'outstanding';

-- Every change that was asked of a server.
CREATE TABLE mutations (
    id INTEGER PRIMARY KEY,
    account TEXT NOT NULL,
    message INTEGER NOT NULL,     -- for a draft that is not stored yet: the message it answers, or 0
    occurrence INTEGER NOT NULL,
    newest INTEGER NOT NULL,      -- the message's newest occurrence when this was asked for
    action TEXT NOT NULL,
    target TEXT NOT NULL,         -- a flag, or a folder's name
    cause TEXT NOT NULL,
    author TEXT NOT NULL,         -- the rule, delivery or caller; for an undo, the change that it takes back
    run INTEGER,
    state TEXT NOT NULL,
    note TEXT NOT NULL,
    folder INTEGER NOT NULL,      -- where the copy lay when this was last issued
    key TEXT NOT NULL,
    floor TEXT NOT NULL,          -- the destination's UIDVALIDITY and UIDNEXT just before that
    draft BLOB,
    requested_at INTEGER NOT NULL,
    changed_at REAL NOT NULL
);
CREATE INDEX mutations_by_message ON mutations (message);
CREATE INDEX mutations_by_run ON mutations (run, id) WHERE run IS NOT NULL;
CREATE INDEX mutations_open ON mutations (account, id) WHERE state IN ('pending', 'sent');
CREATE INDEX mutations_drafts ON mutations (key) WHERE action = 'append';

-- New mail that the rules, or a delivery, have yet to judge.
CREATE TABLE arrivals (
    follower TEXT NOT NULL,
    account TEXT NOT NULL,
    message INTEGER NOT NULL,
    held INTEGER NOT NULL,        -- it is judged again when it changes: 1 at any time, 2 until the next whole fetch
    noted_at INTEGER NOT NULL,
    PRIMARY KEY (follower, account, message)
);
CREATE INDEX arrivals_by_message ON arrivals (message);
CREATE INDEX arrivals_by_hold ON arrivals (follower, account, held, message);

-- The deliveries that this store has met.
CREATE TABLE followers (name TEXT PRIMARY KEY, active INTEGER NOT NULL, secret TEXT);

-- How far a follower has looked for stored mail that `since` takes in, and for held mail that has changed.
CREATE TABLE follower_positions (
    follower TEXT NOT NULL,
    account TEXT NOT NULL,
    purpose TEXT NOT NULL,
    terms TEXT NOT NULL,
    position INTEGER NOT NULL,
    PRIMARY KEY (follower, account, purpose)
);

-- One file of one message, on its way through one delivery.
CREATE TABLE delivery_items (
    key TEXT PRIMARY KEY,         -- the public id
    delivery TEXT NOT NULL,
    account TEXT NOT NULL,
    message INTEGER NOT NULL,
    file TEXT NOT NULL,           -- a document's id, or the message's own where it goes whole
    state TEXT NOT NULL,
    reason TEXT NOT NULL,
    repeat_of TEXT,
    replayed INTEGER NOT NULL,
    settled INTEGER NOT NULL,     -- whether the change that follows delivery has been dealt with
    attempts INTEGER NOT NULL,
    queued_at REAL NOT NULL,
    tried_at REAL NOT NULL,
    due_at REAL NOT NULL
);
CREATE INDEX delivery_items_by_message ON delivery_items (message);
CREATE INDEX delivery_items_by_file ON delivery_items (delivery, file);
CREATE INDEX delivery_items_by_state ON delivery_items (delivery, state, tried_at, message);
CREATE INDEX delivery_items_unsettled ON delivery_items (delivery, account, message)
    WHERE settled = 0 AND state <> 'pending';
