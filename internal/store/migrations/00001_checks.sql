-- +goose Up
CREATE TABLE checks (
    id         TEXT PRIMARY KEY,
    status     TEXT NOT NULL CHECK (status IN ('queued', 'running', 'done', 'failed')),
    repo       TEXT NOT NULL,
    ref        TEXT NOT NULL,
    base       TEXT NOT NULL,
    path       TEXT NOT NULL,
    cluster    TEXT NOT NULL,
    attempts   INTEGER NOT NULL DEFAULT 0,
    -- Milliseconds since 1970.
    created_at  BIGINT NOT NULL,
    finished_at BIGINT,
    error      TEXT NOT NULL DEFAULT '',
    report     TEXT NOT NULL DEFAULT ''
);
CREATE INDEX checks_by_status ON checks (status, created_at);

-- +goose Down
DROP TABLE checks;
