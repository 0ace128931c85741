-- +goose Up
-- What the pages show beyond the report, as gzipped JSON. SQLite keeps a blob as it is, whatever the type's name.
ALTER TABLE reports ADD COLUMN detail BYTEA;
-- The check whose files were edited for this one.
ALTER TABLE checks ADD COLUMN what_if TEXT NOT NULL DEFAULT '';
