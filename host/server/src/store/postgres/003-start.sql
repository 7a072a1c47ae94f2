-- The same tables as SQLite has after its third migration. Times are seconds since 1970, and flags are 0 or 1.
CREATE FUNCTION unixepoch() RETURNS BIGINT LANGUAGE sql STABLE
RETURN floor(extract(epoch FROM statement_timestamp()))::BIGINT;

CREATE TABLE tenants (
  id BIGSERIAL PRIMARY KEY,
  name TEXT NOT NULL UNIQUE,
  token_hash TEXT NOT NULL UNIQUE,
  quotas TEXT NOT NULL,
  policies TEXT NOT NULL DEFAULT '[]',
  stored BIGINT NOT NULL DEFAULT 0,
  is_removed BIGINT NOT NULL DEFAULT 0,
  -- When it last got a slot, in microseconds.
  last_turn BIGINT NOT NULL DEFAULT 0
);

CREATE TABLE replicas (
  id TEXT PRIMARY KEY,
  seen_at BIGINT NOT NULL
);

CREATE TABLE plugins (
  tenant BIGINT NOT NULL REFERENCES tenants ON DELETE CASCADE,
  digest TEXT NOT NULL,
  info TEXT NOT NULL,
  bytes BIGINT NOT NULL,
  is_deleted BIGINT NOT NULL DEFAULT 0,
  position BIGINT NOT NULL DEFAULT 0,
  PRIMARY KEY (tenant, digest)
);

CREATE TABLE secrets (
  tenant BIGINT NOT NULL REFERENCES tenants ON DELETE CASCADE,
  name TEXT NOT NULL,
  origin TEXT NOT NULL,
  any_field BIGINT NOT NULL,
  sealed BYTEA NOT NULL,
  kind TEXT NOT NULL,
  PRIMARY KEY (tenant, name)
);

CREATE TABLE spending (
  tenant BIGINT NOT NULL REFERENCES tenants ON DELETE CASCADE,
  day TEXT NOT NULL,
  model_calls BIGINT NOT NULL,
  tokens BIGINT NOT NULL,
  cost_usd DOUBLE PRECISION NOT NULL,
  PRIMARY KEY (tenant, day)
);

CREATE TABLE items (
  tenant BIGINT NOT NULL REFERENCES tenants ON DELETE CASCADE,
  kind TEXT NOT NULL,
  name TEXT NOT NULL,
  file TEXT NOT NULL UNIQUE,
  bytes BIGINT NOT NULL,
  stored_at BIGINT NOT NULL DEFAULT unixepoch(),
  PRIMARY KEY (tenant, kind, name)
);

CREATE TABLE batches (
  seq BIGSERIAL PRIMARY KEY,
  id TEXT NOT NULL UNIQUE,
  tenant BIGINT NOT NULL REFERENCES tenants ON DELETE CASCADE,
  idempotency_key TEXT,
  request_hash TEXT NOT NULL,
  created_at BIGINT NOT NULL DEFAULT unixepoch(),
  goal TEXT NOT NULL,
  file TEXT NOT NULL,
  recipe TEXT,
  jobs BIGINT NOT NULL,
  max_failures BIGINT NOT NULL,
  failures BIGINT NOT NULL DEFAULT 0,
  successes BIGINT NOT NULL DEFAULT 0,
  stop_reason TEXT,
  -- The columns that its rows fill, as a JSON list. A batch of an earlier release has none.
  columns TEXT,
  -- The headings of all its sheet's columns, likewise.
  headings TEXT,
  saved_job TEXT,
  is_rehearsal BIGINT NOT NULL DEFAULT 0,
  -- Its site has said 429.
  paused_until BIGINT NOT NULL DEFAULT 0,
  -- A row is queued or running.
  is_open BIGINT NOT NULL DEFAULT 1,
  schedule TEXT,
  -- What its rows' policies keep together, and the run that has it now.
  memory_holder TEXT,
  job_memory TEXT NOT NULL DEFAULT '{}',
  UNIQUE (tenant, idempotency_key)
);

CREATE TABLE runs (
  seq BIGSERIAL PRIMARY KEY,
  id TEXT NOT NULL UNIQUE,
  tenant BIGINT NOT NULL REFERENCES tenants ON DELETE CASCADE,
  idempotency_key TEXT,
  request_hash TEXT NOT NULL,
  state TEXT NOT NULL DEFAULT 'queued' CHECK (state IN ('queued', 'running', 'finished')),
  created_at BIGINT NOT NULL DEFAULT unixepoch(),
  finished_at BIGINT,
  is_expired BIGINT NOT NULL DEFAULT 0,
  row_bytes BIGINT NOT NULL,
  trace_bytes BIGINT NOT NULL DEFAULT 0,
  job TEXT NOT NULL,
  outcome TEXT,
  batch TEXT REFERENCES batches (id) ON DELETE CASCADE,
  batch_row BIGINT,
  batch_line BIGINT,
  -- Null until it ends, and 'replaced' once the row is run again.
  row_status TEXT,
  -- How often in succession its row has been run again after a 429.
  reruns BIGINT NOT NULL DEFAULT 0,
  -- How often it has left the queue.
  starts BIGINT NOT NULL DEFAULT 0,
  trace_version BIGINT,
  -- These repeat parts of the outcome and the job, so that no query reads JSON.
  status TEXT NOT NULL DEFAULT 'open',
  code TEXT,
  wrote TEXT,
  schedule TEXT,
  goal TEXT,
  saved_job TEXT,
  -- Its row's cells that fill no parameter, as a JSON object by heading.
  cells TEXT,
  -- Equal for two rows that do the same, as the same user.
  work TEXT,
  -- Its instruction and parameters, in lower case.
  words TEXT
);
CREATE UNIQUE INDEX runs_by_key ON runs (tenant, idempotency_key) WHERE idempotency_key IS NOT NULL;
CREATE INDEX runs_by_tenant ON runs (tenant, seq);
CREATE INDEX runs_by_batch ON runs (batch, batch_row) WHERE batch IS NOT NULL;

CREATE TABLE run_plugins (
  run BIGINT NOT NULL REFERENCES runs ON DELETE CASCADE,
  digest TEXT NOT NULL,
  PRIMARY KEY (run, digest)
);
CREATE INDEX run_plugins_by_digest ON run_plugins (digest);

CREATE TABLE webhooks (
  id TEXT PRIMARY KEY,
  tenant BIGINT NOT NULL REFERENCES tenants ON DELETE CASCADE,
  url TEXT NOT NULL,
  events TEXT NOT NULL,
  sealed BYTEA NOT NULL,
  is_disabled BIGINT NOT NULL DEFAULT 0,
  messages BIGINT NOT NULL DEFAULT 0,
  position BIGINT NOT NULL DEFAULT 0,
  -- The secret before the last rotation.
  former_sealed BYTEA,
  rotated_at BIGINT NOT NULL DEFAULT 0
);
CREATE INDEX webhooks_by_tenant ON webhooks (tenant);

CREATE TABLE deliveries (
  seq BIGSERIAL PRIMARY KEY,
  id TEXT NOT NULL UNIQUE,
  webhook TEXT NOT NULL REFERENCES webhooks ON DELETE CASCADE,
  tenant BIGINT NOT NULL,
  event TEXT NOT NULL,
  created_at BIGINT NOT NULL DEFAULT unixepoch(),
  state TEXT NOT NULL DEFAULT 'pending' CHECK (state IN ('pending', 'delivered', 'failed')),
  attempts BIGINT NOT NULL DEFAULT 0,
  due_at BIGINT NOT NULL DEFAULT unixepoch(),
  last_result TEXT,
  body TEXT NOT NULL
);
CREATE INDEX deliveries_by_webhook ON deliveries (webhook, state, due_at);

-- A run in progress. Each change to it names the attempt, so that a replica or worker that was given up changes nothing.
CREATE TABLE leases (
  run BIGINT PRIMARY KEY REFERENCES runs ON DELETE CASCADE,
  id TEXT NOT NULL UNIQUE,
  tenant BIGINT NOT NULL,
  batch TEXT,
  replica TEXT NOT NULL,
  attempt TEXT,
  heard_at BIGINT NOT NULL DEFAULT 0,
  is_cancelled BIGINT NOT NULL DEFAULT 0,
  phase TEXT NOT NULL DEFAULT 'queued',
  entries BIGINT NOT NULL DEFAULT 0,
  bytes BIGINT NOT NULL DEFAULT 0,
  progress TEXT NOT NULL DEFAULT '{}'
);

-- The live view of a run that someone watches. Its latest frame and the input that waits are encrypted.
CREATE TABLE screens (
  run BIGINT PRIMARY KEY REFERENCES leases ON DELETE CASCADE,
  watched_at BIGINT NOT NULL,
  frames BIGINT NOT NULL DEFAULT 0,
  frame BYTEA,
  inputs BIGINT NOT NULL DEFAULT 0
);

CREATE TABLE screen_inputs (
  run BIGINT NOT NULL REFERENCES screens ON DELETE CASCADE,
  number BIGINT NOT NULL,
  sealed BYTEA NOT NULL,
  PRIMARY KEY (run, number)
);

-- The runs' journals. `kind` is that of the event that a tenant is told, or empty.
CREATE TABLE entries (
  run BIGINT NOT NULL,
  number BIGINT NOT NULL,
  kind TEXT NOT NULL,
  body TEXT NOT NULL,
  PRIMARY KEY (run, number)
);

-- A file to delete, or with `run` a folder of files and that run's entries.
CREATE TABLE trash (
  path TEXT PRIMARY KEY,
  run BIGINT,
  due_at BIGINT NOT NULL DEFAULT 0
);

-- What a server bundles or imposes, which one of another release must not delete.
CREATE TABLE server_plugins (
  digest TEXT PRIMARY KEY,
  needed_until BIGINT NOT NULL
);

CREATE TABLE plugin_names (
  tenant BIGINT NOT NULL REFERENCES tenants ON DELETE CASCADE,
  name TEXT NOT NULL,
  digest TEXT NOT NULL,
  PRIMARY KEY (tenant, name)
);

-- Each change raises `revision`, and names the one that it began from.
CREATE TABLE schedules (
  seq BIGSERIAL PRIMARY KEY,
  id TEXT NOT NULL UNIQUE,
  tenant BIGINT NOT NULL REFERENCES tenants ON DELETE CASCADE,
  created_at BIGINT NOT NULL DEFAULT (unixepoch()),
  revision BIGINT NOT NULL DEFAULT 0,
  is_paused BIGINT NOT NULL DEFAULT 0,
  next_at BIGINT,
  last_started TEXT,
  note TEXT,
  needs_comparison BIGINT NOT NULL DEFAULT 0,
  bytes BIGINT NOT NULL,
  request TEXT NOT NULL,
  baseline TEXT
);
CREATE INDEX schedules_by_tenant ON schedules (tenant);

-- The requests that a tenant keeps by name. The highest version counts.
CREATE TABLE jobs (
  tenant BIGINT NOT NULL REFERENCES tenants ON DELETE CASCADE,
  name TEXT NOT NULL,
  version BIGINT NOT NULL,
  stored_at BIGINT NOT NULL DEFAULT (unixepoch()),
  bytes BIGINT NOT NULL,
  request TEXT NOT NULL,
  PRIMARY KEY (tenant, name, version)
);

-- A browser that is signed in, by the hash of its cookie. It ends with the token that it was opened with.
CREATE TABLE sessions (
  hash TEXT PRIMARY KEY,
  tenant BIGINT NOT NULL REFERENCES tenants ON DELETE CASCADE,
  token_hash TEXT NOT NULL,
  expires_at BIGINT NOT NULL
);
CREATE INDEX sessions_by_tenant ON sessions (tenant);
CREATE INDEX runs_by_job ON runs (tenant, saved_job, seq) WHERE saved_job IS NOT NULL;

CREATE TABLE facts (
  name TEXT PRIMARY KEY,
  value TEXT NOT NULL
);

CREATE INDEX runs_queued ON runs (tenant, batch, seq) WHERE state = 'queued';
CREATE INDEX runs_queued_alone ON runs (tenant, seq) WHERE state = 'queued' AND batch IS NULL;
CREATE INDEX runs_by_status ON runs (tenant, status, seq);
CREATE INDEX runs_by_goal ON runs (tenant, goal, seq);
CREATE INDEX runs_by_schedule ON runs (schedule, seq) WHERE schedule IS NOT NULL;
CREATE INDEX runs_by_work ON runs (tenant, work) WHERE work IS NOT NULL;
CREATE INDEX runs_to_expire ON runs (finished_at) WHERE is_expired = 0 AND finished_at IS NOT NULL;
CREATE INDEX batches_open ON batches (tenant) WHERE is_open = 1;
CREATE INDEX batches_by_tenant ON batches (tenant, seq);

-- Keeps `total` in the table `owners` equal to the sum of `amount` over the rows of `source`. It works once for each
-- statement, since changing one row 10,000 times in a transaction takes seconds.
CREATE PROCEDURE keep_total(owners TEXT, total TEXT, source TEXT, owner TEXT, amount TEXT) LANGUAGE plpgsql AS $outer$
DECLARE
  added TEXT := format('SELECT %s AS id, %s AS amount FROM added', owner, amount);
  removed TEXT := format('SELECT %s AS id, -(%s) AS amount FROM removed', owner, amount);
  change RECORD;
  name TEXT;
BEGIN
  FOR change IN SELECT * FROM (VALUES
    ('insert', 'NEW TABLE added', added),
    ('delete', 'OLD TABLE removed', removed),
    ('update', 'NEW TABLE added OLD TABLE removed', added || ' UNION ALL ' || removed)
  ) AS changes (event, tables, query) LOOP
    name := format('%s_%s_%s', source, change.event, total);
    EXECUTE format($$CREATE FUNCTION %1$s() RETURNS TRIGGER LANGUAGE plpgsql AS 'BEGIN
      UPDATE %2$s SET %3$s = %3$s + sums.amount
      FROM (SELECT id, sum(amount) AS amount FROM (%4$s) AS amounts GROUP BY id) AS sums
      WHERE %2$s.id = sums.id AND sums.amount != 0;
      RETURN NULL;
    END'$$, name, owners, total, change.query);
    EXECUTE format('CREATE TRIGGER %1$s AFTER %2$s ON %3$s REFERENCING %4$s FOR EACH STATEMENT EXECUTE FUNCTION %1$s()',
      name, change.event, source, change.tables);
  END LOOP;
END $outer$;

CALL keep_total('tenants', 'stored', 'plugins', 'tenant', 'bytes');
CALL keep_total('tenants', 'stored', 'items', 'tenant', 'bytes');
CALL keep_total('tenants', 'stored', 'jobs', 'tenant', 'bytes');
CALL keep_total('tenants', 'stored', 'schedules', 'tenant', 'bytes');
CALL keep_total('tenants', 'stored', 'runs', 'tenant', 'row_bytes + trace_bytes');
CALL keep_total('tenants', 'stored', 'deliveries', 'tenant', 'octet_length(body) + 500');
CALL keep_total('webhooks', 'messages', 'deliveries', 'webhook', '1');
