-- +goose Up
ALTER TABLE checks ADD COLUMN verdict TEXT NOT NULL DEFAULT '';
ALTER TABLE checks ADD COLUMN stage TEXT NOT NULL DEFAULT '';
-- What the refs pointed to when the run began.
ALTER TABLE checks ADD COLUMN commits TEXT NOT NULL DEFAULT '';
ALTER TABLE checks ADD COLUMN job_id BIGINT;
ALTER TABLE checks ADD COLUMN expires_at BIGINT;
-- A hash that equal requests share.
ALTER TABLE checks ADD COLUMN request_key TEXT NOT NULL DEFAULT '';
-- What the checks of one pull request share.
ALTER TABLE checks ADD COLUMN series TEXT NOT NULL DEFAULT '';
ALTER TABLE checks ADD COLUMN superseded_by TEXT NOT NULL DEFAULT '';
ALTER TABLE checks ADD COLUMN pull BIGINT NOT NULL DEFAULT 0;
ALTER TABLE checks ADD COLUMN watch TEXT NOT NULL DEFAULT '';
ALTER TABLE checks ADD COLUMN title TEXT NOT NULL DEFAULT '';
-- The request's chart or pull request, as JSON.
ALTER TABLE checks ADD COLUMN details TEXT NOT NULL DEFAULT '{}';
CREATE INDEX checks_by_age ON checks (created_at, id);

UPDATE checks SET verdict = CASE
    WHEN substr(report, 1, 60) LIKE '%"pass"%' THEN 'pass'
    WHEN substr(report, 1, 60) LIKE '%"warn"%' THEN 'warn'
    WHEN substr(report, 1, 60) LIKE '%"fail"%' THEN 'fail'
    ELSE 'error' END
WHERE status = 'done';

-- Apart from the checks, so that listing those reads no report.
CREATE TABLE reports (
    id     TEXT PRIMARY KEY REFERENCES checks (id) ON DELETE CASCADE,
    report TEXT NOT NULL
);
INSERT INTO reports SELECT id, report FROM checks WHERE report <> '';
ALTER TABLE checks DROP COLUMN report;

CREATE TABLE replicas (
    id      TEXT PRIMARY KEY,
    seen_at BIGINT NOT NULL
);
CREATE TABLE locks (
    name    TEXT PRIMARY KEY,
    replica TEXT NOT NULL
);
CREATE TABLE states (
    name       TEXT PRIMARY KEY,
    value      TEXT NOT NULL,
    expires_at BIGINT
);
