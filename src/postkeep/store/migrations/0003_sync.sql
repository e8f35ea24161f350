-- How each account's last run ended. Times are Unix time.
CREATE TABLE account_states (
    account TEXT PRIMARY KEY,
    synced_at INTEGER,            -- when the last fetch that left nothing pending began
    error TEXT,
    refused INTEGER NOT NULL,     -- the error is a refused sign-in
    failures INTEGER NOT NULL,    -- runs in a row
    retry_at REAL NOT NULL
);

-- One row for each folder that is on a server.
CREATE TABLE checkpoints (
    folder INTEGER PRIMARY KEY,
    address TEXT NOT NULL,        -- the mailbox in which the folder's keys were seen
    since TEXT NOT NULL,
    checkpoint TEXT,              -- NULL while mail is pending
    horizon TEXT,
    fresh_since INTEGER,
    pending INTEGER NOT NULL
);

-- Accounts whose gone occurrences may turn out to have been moves.
CREATE TABLE unsettled (account TEXT PRIMARY KEY);

-- The folders that a message has been moved out of.
CREATE TABLE departures (
    message INTEGER NOT NULL,
    folder INTEGER NOT NULL,
    left_at INTEGER NOT NULL,
    PRIMARY KEY (message, folder)
);

-- Raws that did not match their hash, and wait to be fetched again.
CREATE TABLE damage (message INTEGER NOT NULL, raw INTEGER NOT NULL, PRIMARY KEY (message, raw));

CREATE INDEX occurrences_gone ON occurrences (folder) WHERE gone = 1;
CREATE INDEX occurrences_by_gmail_id ON occurrences (message_key)
    WHERE message_key IS NOT NULL AND protocol IN ('mbox', 'IMAP', 'IMAPS');
