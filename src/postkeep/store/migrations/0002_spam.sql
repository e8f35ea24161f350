CREATE TABLE verdicts (
    message INTEGER NOT NULL,
    account TEXT NOT NULL,
    verdict TEXT NOT NULL,
    stage TEXT NOT NULL,
    score REAL,
    PRIMARY KEY (message, account)
);
