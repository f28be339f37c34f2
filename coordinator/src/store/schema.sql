-- Identities and digests are hexadecimal text. Settings, labels and metrics are JSON.
-- Tables refer to each other by key, not by identity: keys follow a sweep's order, so its rows
-- lie together on disk, where hashes would scatter them.
-- A status is `pending` or how the work ended; what is running is in `leases`.

-- Sweeps, which only point at work.

CREATE TABLE sweeps (
    key          INTEGER PRIMARY KEY,
    name         TEXT NOT NULL UNIQUE,
    -- The newest.
    revision     INTEGER NOT NULL REFERENCES revisions,
    priority     INTEGER NOT NULL,
    share        INTEGER NOT NULL,
    is_cancelled INTEGER NOT NULL DEFAULT 0
) STRICT;

CREATE TABLE revisions (
    key              INTEGER PRIMARY KEY,
    sweep            TEXT NOT NULL,
    -- Null until all of its work is stored, which can take many transactions.
    number           INTEGER,
    yaml             TEXT NOT NULL,
    overrides        TEXT NOT NULL,
    resources        TEXT NOT NULL,
    -- With the cells that compete for each row, or `null`.
    stop_early       TEXT NOT NULL,
    -- The digest of each task's dataset, and of each upload.
    data             TEXT NOT NULL,
    numerics_version INTEGER NOT NULL,
    UNIQUE (sweep, number)
) STRICT;

-- What the seeds of a cell share, which is nearly all of a training's size.
CREATE TABLE cells (
    revision   INTEGER NOT NULL,
    cell       INTEGER NOT NULL,
    needs      TEXT NOT NULL,
    data       TEXT,
    labels     TEXT NOT NULL,
    settings   TEXT NOT NULL,
    -- The epoch after which this revision stopped it early.
    pruned_at  INTEGER,
    PRIMARY KEY (revision, cell)
) STRICT;

CREATE INDEX pruned_cells ON cells (revision) WHERE pruned_at IS NOT NULL;

-- One evaluation of one cell.
CREATE TABLE conditions (
    revision   INTEGER NOT NULL,
    cell       INTEGER NOT NULL,
    ordinal    INTEGER NOT NULL,
    labels     TEXT NOT NULL,
    definition TEXT NOT NULL,
    PRIMARY KEY (revision, cell, ordinal)
) STRICT, WITHOUT ROWID;

CREATE TABLE planned_trainings (
    revision INTEGER NOT NULL,
    position INTEGER NOT NULL,
    cell     INTEGER NOT NULL,
    training INTEGER NOT NULL,
    PRIMARY KEY (revision, position)
) STRICT, WITHOUT ROWID;

CREATE INDEX plans_of_training ON planned_trainings (training);

CREATE TABLE planned_evaluations (
    revision   INTEGER NOT NULL,
    position   INTEGER NOT NULL,
    ordinal    INTEGER NOT NULL,
    evaluation INTEGER NOT NULL,
    PRIMARY KEY (revision, position, ordinal)
) STRICT, WITHOUT ROWID;

-- Work, which belongs to no sweep and is shared by all.

CREATE TABLE trainings (
    key               INTEGER PRIMARY KEY,
    id                TEXT NOT NULL UNIQUE,
    -- The first cell that had it.
    revision          INTEGER NOT NULL,
    cell              INTEGER NOT NULL,
    -- The bits of an unsigned number.
    seed              INTEGER NOT NULL,
    status            TEXT NOT NULL DEFAULT 'pending',
    reason            TEXT,
    metrics           TEXT NOT NULL DEFAULT '{}',
    -- The processors that its weights were trained on, joined by ` + `.
    hardware          TEXT,
    -- Leases that had to train it.
    attempts          INTEGER NOT NULL DEFAULT 0,
    -- The newest lease's number, which also counts those that only evaluated.
    last_attempt      INTEGER NOT NULL DEFAULT 0,
    -- Since it last had no work left.
    faults            INTEGER NOT NULL DEFAULT 0,
    ran_out_of_memory INTEGER NOT NULL DEFAULT 0
) STRICT;

CREATE TABLE evaluations (
    key          INTEGER PRIMARY KEY,
    training     INTEGER NOT NULL,
    id           TEXT NOT NULL,
    -- The first condition that had it.
    revision     INTEGER NOT NULL,
    cell         INTEGER NOT NULL,
    ordinal      INTEGER NOT NULL,
    status       TEXT NOT NULL DEFAULT 'pending',
    reason       TEXT,
    metrics      TEXT NOT NULL DEFAULT '{}',
    -- The processor of its newest lease.
    hardware     TEXT,
    -- How many leases included it, and the number of the newest.
    attempts     INTEGER NOT NULL DEFAULT 0,
    last_attempt INTEGER NOT NULL DEFAULT 0,
    UNIQUE (training, id)
) STRICT;

CREATE INDEX failed_evaluations ON evaluations (training) WHERE status = 'failed';

CREATE TABLE epochs (
    training INTEGER NOT NULL REFERENCES trainings,
    number   INTEGER NOT NULL,
    metrics  TEXT NOT NULL,
    PRIMARY KEY (training, number)
) STRICT, WITHOUT ROWID;

-- Each training's newest checkpoint. Two can share a blob, while one goes on from the other.
CREATE TABLE checkpoints (
    training INTEGER PRIMARY KEY REFERENCES trainings,
    digest   TEXT NOT NULL,
    -- How much of the curve lies before it.
    epochs   INTEGER NOT NULL,
    is_final INTEGER NOT NULL DEFAULT 0,
    -- From the lease, for finding what a longer training can go on from.
    lineage  TEXT NOT NULL,
    goal     INTEGER NOT NULL
) STRICT;

CREATE INDEX checkpoints_by_digest ON checkpoints (digest);
CREATE INDEX checkpoints_by_lineage ON checkpoints (lineage);

CREATE TABLE leases (
    training     INTEGER PRIMARY KEY REFERENCES trainings,
    worker       TEXT NOT NULL,
    capacity     TEXT NOT NULL,
    is_exclusive INTEGER NOT NULL,
    -- The same for all trainings that differ only in `epochs`, and this one's `epochs`.
    lineage      TEXT NOT NULL,
    goal         INTEGER NOT NULL,
    -- Of the newest checkpoint that came under it.
    serial       INTEGER NOT NULL DEFAULT 0
) STRICT;

-- Every lease that there has been.
CREATE TABLE attempts (
    key      INTEGER PRIMARY KEY,
    training INTEGER NOT NULL REFERENCES trainings,
    number   INTEGER NOT NULL,
    worker   TEXT NOT NULL,
    started  INTEGER NOT NULL DEFAULT (unixepoch()),
    ending   TEXT,
    fault    TEXT,
    log      TEXT NOT NULL DEFAULT '',
    UNIQUE (training, number)
) STRICT;

-- Counts that follow every change of status, so that progress costs the same at any size.

CREATE TABLE tallies (
    revision INTEGER NOT NULL,
    -- `trainings` or `evaluations`.
    kind     TEXT NOT NULL,
    status   TEXT NOT NULL,
    count    INTEGER NOT NULL,
    PRIMARY KEY (revision, kind, status)
) STRICT, WITHOUT ROWID;

CREATE TRIGGER count_trainings AFTER UPDATE OF status ON trainings BEGIN
    INSERT INTO tallies
    SELECT revision, 'trainings', moved, change
    FROM planned_trainings, (SELECT OLD.status AS moved, -1 AS change UNION ALL SELECT NEW.status, 1)
    WHERE training = NEW.key
    ON CONFLICT DO UPDATE SET count = count + excluded.count;
END;

CREATE TRIGGER count_evaluations AFTER UPDATE OF status ON evaluations BEGIN
    INSERT INTO tallies
    SELECT revision, 'evaluations', moved, change
    FROM planned_trainings CROSS JOIN planned_evaluations USING (revision, position),
         (SELECT OLD.status AS moved, -1 AS change UNION ALL SELECT NEW.status, 1)
    WHERE training = NEW.training AND evaluation = NEW.key
    ON CONFLICT DO UPDATE SET count = count + excluded.count;
END;
