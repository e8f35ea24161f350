-- One verdict for each message in each account, with what each stage had to say. store/verdicts.py explains the columns.
CREATE TABLE verdicts (
    message INTEGER NOT NULL,
    account TEXT NOT NULL,
    date INTEGER NOT NULL,
    verdict TEXT NOT NULL,
    stage TEXT NOT NULL,
    reason TEXT NOT NULL,
    lesson INTEGER NOT NULL,
    mark TEXT,
    side TEXT,
    filed INTEGER NOT NULL,
    flagged INTEGER NOT NULL,
    notes TEXT NOT NULL,
    scorer TEXT,
    opinion TEXT,
    score REAL,
    threshold REAL,
    rules TEXT NOT NULL,
    profile TEXT NOT NULL,
    run INTEGER,
    waiting INTEGER NOT NULL,
    attempts INTEGER NOT NULL,
    retry_at INTEGER NOT NULL,
    due INTEGER NOT NULL,
    PRIMARY KEY (message, account)
) WITHOUT ROWID;
CREATE INDEX verdicts_by_date ON verdicts (verdict, date);
CREATE INDEX verdicts_waiting ON verdicts (account, attempts, message DESC) WHERE waiting = 1;
CREATE INDEX verdicts_due ON verdicts (account, message) WHERE due = 1;
CREATE INDEX verdicts_spam_lessons ON verdicts (message) WHERE lesson > 0;

-- One row.
CREATE TABLE classifier (
    id INTEGER PRIMARY KEY,
    position INTEGER NOT NULL,     -- how far the change log has been followed
    lessons INTEGER NOT NULL,      -- examples gathered since the last training
    corrections INTEGER NOT NULL   -- those of them that are the owner's own word
);

-- The learner in use. A row is never changed: training adds the next, and drops this one.
CREATE TABLE learners (
    id INTEGER PRIMARY KEY,
    features INTEGER NOT NULL,     -- the version of the features that it was trained on
    threshold REAL NOT NULL,
    spam INTEGER NOT NULL,
    ham INTEGER NOT NULL,
    caught REAL NOT NULL,
    taught INTEGER NOT NULL,
    trained_at INTEGER NOT NULL,
    data BLOB NOT NULL             -- weights, indexed by hashes
);

-- The examples that the owner chose with `spam train --spam QUERY --ham QUERY`.
CREATE TABLE taught_examples (message INTEGER PRIMARY KEY, spam INTEGER NOT NULL);
