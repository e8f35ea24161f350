-- At most one row: the model that made every vector, and how far the change log has been followed.
CREATE TABLE embedding (
    space TEXT PRIMARY KEY,       -- fingerprint of the model's settings
    probe BLOB NOT NULL,          -- its vector of a fixed sentence, which tells other weights under the same name
    base INTEGER NOT NULL,        -- the ids of its passages are above this
    generation INTEGER NOT NULL,  -- of the text that the passages are from
    followed INTEGER NOT NULL,
    waiting INTEGER NOT NULL      -- the rows of `unembedded`
);

CREATE TABLE passages (
    id INTEGER PRIMARY KEY,
    message INTEGER NOT NULL,
    digest INTEGER NOT NULL,      -- of the text that was embedded
    document INTEGER NOT NULL,    -- 0 for the message's own text
    page INTEGER NOT NULL,
    starts INTEGER NOT NULL,
    ends INTEGER NOT NULL,
    vector BLOB NOT NULL          -- a signed byte a dimension
);
CREATE INDEX passages_by_message ON passages (message);
CREATE INDEX passages_by_digest ON passages (digest);

CREATE TABLE unembedded (message INTEGER PRIMARY KEY, date INTEGER NOT NULL);
CREATE INDEX unembedded_by_date ON unembedded (date, message);
