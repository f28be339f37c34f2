-- Identities and digests are hexadecimal text. Definitions, labels and metrics are JSON.
-- Tables refer to each other by key, not by identity: keys follow a sweep's order, so its rows
-- lie together on disk, where hashes would scatter them.
-- A status is `pending` or how the work ended; what is running is in `leases`.

-- Work, which belongs to no sweep and is shared by all.

CREATE TABLE trainings (
    key              INTEGER PRIMARY KEY,
    id               TEXT NOT NULL UNIQUE,
    definition       TEXT NOT NULL,
    data             TEXT,
    numerics_version INTEGER NOT NULL,
    needs_cuda       INTEGER NOT NULL,
    status           TEXT NOT NULL DEFAULT 'pending',
    reason           TEXT,
    metrics          TEXT NOT NULL DEFAULT '{}',
    checkpoint       TEXT,
    -- Leases that had to train it.
    attempts         INTEGER NOT NULL DEFAULT 0,
    -- The newest lease's number, which also counts those that only evaluated.
    last_attempt     INTEGER NOT NULL DEFAULT 0,
    -- Faults since it last had no work left, and the newest of them.
    faults           INTEGER NOT NULL DEFAULT 0,
    last_fault       TEXT
) STRICT;

CREATE TABLE evaluations (
    key          INTEGER PRIMARY KEY,
    id           TEXT NOT NULL UNIQUE,
    training     INTEGER NOT NULL REFERENCES trainings,
    definition   TEXT NOT NULL,
    status       TEXT NOT NULL DEFAULT 'pending',
    reason       TEXT,
    metrics      TEXT NOT NULL DEFAULT '{}',
    -- How many leases included it, and the number of the newest.
    attempts     INTEGER NOT NULL DEFAULT 0,
    last_attempt INTEGER NOT NULL DEFAULT 0
) STRICT;

CREATE INDEX evaluations_by_training ON evaluations (training, status);

CREATE TABLE epochs (
    training INTEGER NOT NULL REFERENCES trainings,
    number   INTEGER NOT NULL,
    metrics  TEXT NOT NULL,
    PRIMARY KEY (training, number)
) STRICT, WITHOUT ROWID;

CREATE TABLE leases (
    training INTEGER PRIMARY KEY REFERENCES trainings,
    worker   TEXT NOT NULL,
    fraction REAL NOT NULL DEFAULT 0
) STRICT;

-- Sweeps, which only point at work.

CREATE TABLE revisions (
    key         INTEGER PRIMARY KEY,
    sweep       TEXT NOT NULL,
    number      INTEGER NOT NULL,
    yaml        TEXT NOT NULL,
    overrides   TEXT NOT NULL,
    -- Changes with the source, the data and the numerics version.
    fingerprint TEXT NOT NULL,
    UNIQUE (sweep, number)
) STRICT;

CREATE VIEW newest_revisions AS
SELECT sweep, max(key) AS revision FROM revisions GROUP BY sweep;

CREATE TABLE planned_trainings (
    revision INTEGER NOT NULL REFERENCES revisions,
    position INTEGER NOT NULL,
    training INTEGER NOT NULL REFERENCES trainings,
    -- The bits of an unsigned number.
    seed     INTEGER NOT NULL,
    labels   TEXT NOT NULL,
    PRIMARY KEY (revision, position)
) STRICT, WITHOUT ROWID;

CREATE TABLE planned_evaluations (
    revision   INTEGER NOT NULL,
    position   INTEGER NOT NULL,
    ordinal    INTEGER NOT NULL,
    evaluation INTEGER NOT NULL REFERENCES evaluations,
    labels     TEXT NOT NULL,
    PRIMARY KEY (revision, position, ordinal),
    FOREIGN KEY (revision, position) REFERENCES planned_trainings
) STRICT, WITHOUT ROWID;
