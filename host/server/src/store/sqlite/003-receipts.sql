-- postgres/003-start.sql has the whole schema, and says what these columns hold.
ALTER TABLE tenants ADD COLUMN last_turn INTEGER NOT NULL DEFAULT 0;
ALTER TABLE plugins ADD COLUMN position INTEGER NOT NULL DEFAULT 0;
ALTER TABLE webhooks ADD COLUMN position INTEGER NOT NULL DEFAULT 0;
ALTER TABLE webhooks ADD COLUMN former_sealed BLOB;
ALTER TABLE webhooks ADD COLUMN rotated_at INTEGER NOT NULL DEFAULT 0;
ALTER TABLE batches ADD COLUMN columns TEXT;
ALTER TABLE batches ADD COLUMN paused_until INTEGER NOT NULL DEFAULT 0;
ALTER TABLE batches ADD COLUMN is_open INTEGER NOT NULL DEFAULT 1;
ALTER TABLE batches ADD COLUMN schedule TEXT;
ALTER TABLE batches ADD COLUMN memory_holder TEXT;
ALTER TABLE batches ADD COLUMN job_memory TEXT NOT NULL DEFAULT '{}';
ALTER TABLE batches ADD COLUMN headings TEXT;
ALTER TABLE batches ADD COLUMN saved_job TEXT;
ALTER TABLE batches ADD COLUMN is_rehearsal INTEGER NOT NULL DEFAULT 0;
ALTER TABLE runs ADD COLUMN saved_job TEXT;
ALTER TABLE runs ADD COLUMN cells TEXT;
ALTER TABLE runs ADD COLUMN reruns INTEGER NOT NULL DEFAULT 0;
ALTER TABLE runs ADD COLUMN starts INTEGER NOT NULL DEFAULT 0;
ALTER TABLE runs ADD COLUMN trace_version INTEGER;
ALTER TABLE runs ADD COLUMN status TEXT NOT NULL DEFAULT 'open';
ALTER TABLE runs ADD COLUMN code TEXT;
ALTER TABLE runs ADD COLUMN wrote TEXT;
ALTER TABLE runs ADD COLUMN schedule TEXT;
ALTER TABLE runs ADD COLUMN goal TEXT;
ALTER TABLE runs ADD COLUMN work TEXT;
ALTER TABLE runs ADD COLUMN words TEXT;

UPDATE plugins SET position = rowid;
UPDATE webhooks SET position = rowid;
-- Rows that are left no longer end one by one.
UPDATE webhooks SET events = json_insert(events, '$[#]', 'batch.ended') WHERE events LIKE '%run.ended%';
UPDATE batches SET is_open = EXISTS (SELECT 1 FROM runs WHERE batch = batches.id AND state != 'finished');
-- An earlier release kept no receipts.
UPDATE runs SET status = outcome ->> '$.status', code = outcome ->> '$.code', wrote = 'maybe' WHERE outcome IS NOT NULL;

DROP VIEW startable_runs;
DROP VIEW busy_batches;
DROP INDEX runs_by_state;
DROP INDEX runs_to_expire;

-- A run in progress. Each change to it names the attempt, so that a replica or worker that was given up changes nothing.
CREATE TABLE leases (
  run INTEGER PRIMARY KEY REFERENCES runs ON DELETE CASCADE,
  id TEXT NOT NULL UNIQUE,
  tenant INTEGER NOT NULL,
  batch TEXT,
  replica TEXT NOT NULL,
  attempt TEXT,
  heard_at INTEGER NOT NULL DEFAULT 0,
  is_cancelled INTEGER NOT NULL DEFAULT 0,
  phase TEXT NOT NULL DEFAULT 'queued',
  entries INTEGER NOT NULL DEFAULT 0,
  bytes INTEGER NOT NULL DEFAULT 0,
  progress TEXT NOT NULL DEFAULT '{}'
) STRICT;

-- The live view of a run that someone watches. Its latest frame and the input that waits are encrypted.
CREATE TABLE screens (
  run INTEGER PRIMARY KEY REFERENCES leases ON DELETE CASCADE,
  watched_at INTEGER NOT NULL,
  frames INTEGER NOT NULL DEFAULT 0,
  frame BLOB,
  inputs INTEGER NOT NULL DEFAULT 0
) STRICT;

CREATE TABLE screen_inputs (
  run INTEGER NOT NULL REFERENCES screens ON DELETE CASCADE,
  number INTEGER NOT NULL,
  sealed BLOB NOT NULL,
  PRIMARY KEY (run, number)
) STRICT;

-- The runs' journals. `kind` is that of the event that a tenant is told, or empty.
CREATE TABLE entries (
  run INTEGER NOT NULL,
  number INTEGER NOT NULL,
  kind TEXT NOT NULL,
  body TEXT NOT NULL,
  PRIMARY KEY (run, number)
) STRICT;

-- A file to delete, or with `run` a folder of files and that run's entries.
CREATE TABLE trash (
  path TEXT PRIMARY KEY,
  run INTEGER,
  due_at INTEGER NOT NULL DEFAULT 0
) STRICT;

-- What a server bundles or imposes, which one of another release must not delete.
CREATE TABLE server_plugins (
  digest TEXT PRIMARY KEY,
  needed_until INTEGER NOT NULL
) STRICT;

CREATE TABLE plugin_names (
  tenant INTEGER NOT NULL REFERENCES tenants ON DELETE CASCADE,
  name TEXT NOT NULL,
  digest TEXT NOT NULL,
  PRIMARY KEY (tenant, name)
) STRICT;

-- Each change raises `revision`, and names the one that it began from.
CREATE TABLE schedules (
  seq INTEGER PRIMARY KEY AUTOINCREMENT,
  id TEXT NOT NULL UNIQUE,
  tenant INTEGER NOT NULL REFERENCES tenants ON DELETE CASCADE,
  created_at INTEGER NOT NULL DEFAULT (unixepoch()),
  revision INTEGER NOT NULL DEFAULT 0,
  is_paused INTEGER NOT NULL DEFAULT 0,
  next_at INTEGER,
  last_started TEXT,
  note TEXT,
  needs_comparison INTEGER NOT NULL DEFAULT 0,
  bytes INTEGER NOT NULL,
  request TEXT NOT NULL,
  baseline TEXT
) STRICT;
CREATE INDEX schedules_by_tenant ON schedules (tenant);

-- The requests that a tenant keeps by name. The highest version counts.
CREATE TABLE jobs (
  tenant INTEGER NOT NULL REFERENCES tenants ON DELETE CASCADE,
  name TEXT NOT NULL,
  version INTEGER NOT NULL,
  stored_at INTEGER NOT NULL DEFAULT (unixepoch()),
  bytes INTEGER NOT NULL,
  request TEXT NOT NULL,
  PRIMARY KEY (tenant, name, version)
) STRICT;

-- A browser that is signed in, by the hash of its cookie. It ends with the token that it was opened with.
CREATE TABLE sessions (
  hash TEXT PRIMARY KEY,
  tenant INTEGER NOT NULL REFERENCES tenants ON DELETE CASCADE,
  token_hash TEXT NOT NULL,
  expires_at INTEGER NOT NULL
) STRICT;
CREATE INDEX sessions_by_tenant ON sessions (tenant);
CREATE INDEX runs_by_job ON runs (tenant, saved_job, seq) WHERE saved_job IS NOT NULL;

CREATE TABLE facts (
  name TEXT PRIMARY KEY,
  value TEXT NOT NULL
) STRICT;

CREATE INDEX runs_queued ON runs (tenant, batch, seq) WHERE state = 'queued';
CREATE INDEX runs_queued_alone ON runs (tenant, seq) WHERE state = 'queued' AND batch IS NULL;
CREATE INDEX runs_by_status ON runs (tenant, status, seq);
CREATE INDEX runs_by_goal ON runs (tenant, goal, seq);
CREATE INDEX runs_by_schedule ON runs (schedule, seq) WHERE schedule IS NOT NULL;
CREATE INDEX runs_by_work ON runs (tenant, work) WHERE work IS NOT NULL;
CREATE INDEX runs_to_expire ON runs (finished_at) WHERE is_expired = 0 AND finished_at IS NOT NULL;
CREATE INDEX batches_open ON batches (tenant) WHERE is_open = 1;
CREATE INDEX batches_by_tenant ON batches (tenant, seq);

INSERT INTO leases (run, id, tenant, batch, replica, is_cancelled)
SELECT seq, id, tenant, batch, '', is_cancelled FROM runs WHERE state = 'running';
ALTER TABLE runs DROP COLUMN attempt;
ALTER TABLE runs DROP COLUMN is_cancelled;

CREATE TRIGGER job_added AFTER INSERT ON jobs BEGIN
  UPDATE tenants SET stored = stored + new.bytes WHERE id = new.tenant;
END;
CREATE TRIGGER job_removed AFTER DELETE ON jobs BEGIN
  UPDATE tenants SET stored = stored - old.bytes WHERE id = old.tenant;
END;
CREATE TRIGGER schedule_added AFTER INSERT ON schedules BEGIN
  UPDATE tenants SET stored = stored + new.bytes WHERE id = new.tenant;
END;
CREATE TRIGGER schedule_resized AFTER UPDATE OF bytes ON schedules BEGIN
  UPDATE tenants SET stored = stored + new.bytes - old.bytes WHERE id = new.tenant;
END;
CREATE TRIGGER schedule_removed AFTER DELETE ON schedules BEGIN
  UPDATE tenants SET stored = stored - old.bytes WHERE id = old.tenant;
END;
