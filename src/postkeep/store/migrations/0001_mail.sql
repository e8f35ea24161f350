-- One row.
CREATE TABLE state (
    store_id TEXT NOT NULL,
    head INTEGER NOT NULL,        -- the last sequence number of the change log
    profile TEXT NOT NULL,        -- fingerprint of the redaction settings
    generation INTEGER NOT NULL,  -- rises when the profile changes
    epoch INTEGER NOT NULL,       -- rises when every index must be built afresh
    erasures_due INTEGER NOT NULL -- deletions whose traces may still stand in files
);

CREATE TABLE counters (name TEXT PRIMARY KEY, value INTEGER NOT NULL);

CREATE TABLE leases (name TEXT PRIMARY KEY, holder INTEGER NOT NULL, token TEXT NOT NULL, expires REAL NOT NULL);

CREATE TABLE changes (
    seq INTEGER PRIMARY KEY,
    kind TEXT NOT NULL,
    message INTEGER NOT NULL
);

CREATE TABLE messages (
    id INTEGER PRIMARY KEY,
    key TEXT NOT NULL UNIQUE,     -- the public id
    raw INTEGER NOT NULL,         -- the first copy, from which text is derived
    thread INTEGER NOT NULL,
    topic INTEGER,
    date INTEGER,
    size INTEGER NOT NULL,
    envelope BLOB NOT NULL
);
CREATE INDEX messages_by_thread ON messages (thread);
CREATE INDEX messages_by_topic ON messages (topic) WHERE topic IS NOT NULL;

CREATE TABLE raws (
    id INTEGER PRIMARY KEY,
    message INTEGER NOT NULL,
    digest BLOB NOT NULL,         -- SHA-256 of the bytes
    data BLOB NOT NULL            -- one zstd frame
);
CREATE INDEX raws_by_message ON raws (message);

CREATE TABLE links (key INTEGER PRIMARY KEY, thread INTEGER NOT NULL);

CREATE TABLE folders (
    id INTEGER PRIMARY KEY,
    account TEXT NOT NULL,
    name TEXT NOT NULL,
    role TEXT,
    UNIQUE (account, name)
);

CREATE TABLE former_names (folder INTEGER NOT NULL, name TEXT NOT NULL, PRIMARY KEY (folder, name));

CREATE TABLE occurrences (
    id INTEGER PRIMARY KEY,
    folder INTEGER NOT NULL,
    key TEXT NOT NULL,
    message INTEGER NOT NULL,
    raw INTEGER NOT NULL,
    flags TEXT NOT NULL,          -- IMAP flags, sorted and joined by spaces
    gone INTEGER NOT NULL,
    arrived INTEGER NOT NULL,
    source_type TEXT NOT NULL,
    protocol TEXT NOT NULL,
    message_key TEXT,
    thread_key TEXT,
    stored_at INTEGER NOT NULL,
    UNIQUE (folder, key)
);
CREATE INDEX occurrences_by_message ON occurrences (message);

CREATE TABLE problems (
    account TEXT NOT NULL,
    folder TEXT NOT NULL,
    key TEXT NOT NULL,
    kind TEXT NOT NULL,
    reason TEXT NOT NULL,
    seen_at INTEGER NOT NULL,
    PRIMARY KEY (account, folder, key)
);

-- How often a scanner that answers for other text has failed on a message or a document.
CREATE TABLE strikes (key TEXT PRIMARY KEY, count INTEGER NOT NULL);

CREATE TABLE forgotten (key TEXT PRIMARY KEY, message INTEGER NOT NULL);
CREATE INDEX forgotten_by_message ON forgotten (message);

CREATE TABLE extractions (
    message INTEGER PRIMARY KEY,
    generation INTEGER NOT NULL,
    version INTEGER NOT NULL,
    withheld INTEGER NOT NULL,
    data BLOB NOT NULL
);
CREATE INDEX extractions_by_stamp ON extractions (generation, version);
CREATE INDEX extractions_withheld ON extractions (message) WHERE withheld = 1;

CREATE TABLE documents (
    id INTEGER PRIMARY KEY,
    key TEXT NOT NULL UNIQUE,     -- the public id: the start of the file's SHA-256
    generation INTEGER NOT NULL,  -- 0 until it has been read
    version INTEGER NOT NULL,
    status TEXT NOT NULL,
    reason TEXT NOT NULL,
    content_type TEXT NOT NULL,
    size INTEGER NOT NULL,
    wrapper INTEGER NOT NULL,
    pages BLOB
);
CREATE INDEX documents_by_stamp ON documents (generation, version);
CREATE INDEX documents_by_status ON documents (status);

CREATE TABLE attachments (message INTEGER NOT NULL, document INTEGER NOT NULL, PRIMARY KEY (message, document));
CREATE INDEX attachments_by_document ON attachments (document);

-- The files inside an attachment, at any depth.
CREATE TABLE members (
    container INTEGER NOT NULL,
    position INTEGER NOT NULL,
    document INTEGER NOT NULL,
    filename TEXT NOT NULL,
    PRIMARY KEY (container, position)
);
CREATE INDEX members_by_document ON members (document);
