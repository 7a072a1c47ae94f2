-- Times are seconds since 1970. Ids are never reused, so a new tenant cannot inherit anything.
CREATE TABLE tenants (
  id INTEGER PRIMARY KEY AUTOINCREMENT,
  name TEXT NOT NULL UNIQUE,
  token_hash TEXT NOT NULL UNIQUE,
  quotas TEXT NOT NULL,
  policies TEXT NOT NULL DEFAULT '[]',
  stored INTEGER NOT NULL DEFAULT 0
) STRICT;

CREATE TABLE plugins (
  tenant INTEGER NOT NULL REFERENCES tenants ON DELETE CASCADE,
  digest TEXT NOT NULL,
  info TEXT NOT NULL,
  bytes INTEGER NOT NULL,
  PRIMARY KEY (tenant, digest)
) STRICT;

CREATE TABLE runs (
  seq INTEGER PRIMARY KEY AUTOINCREMENT,
  id TEXT NOT NULL UNIQUE,
  tenant INTEGER NOT NULL REFERENCES tenants ON DELETE CASCADE,
  idempotency_key TEXT,
  request_hash TEXT NOT NULL,
  state TEXT NOT NULL DEFAULT 'queued' CHECK (state IN ('queued', 'running', 'finished')),
  is_cancelled INTEGER NOT NULL DEFAULT 0,
  attempt TEXT,
  created_at INTEGER NOT NULL DEFAULT (unixepoch()),
  finished_at INTEGER,
  is_expired INTEGER NOT NULL DEFAULT 0,
  row_bytes INTEGER NOT NULL,
  trace_bytes INTEGER NOT NULL DEFAULT 0,
  job TEXT NOT NULL,
  outcome TEXT,
  UNIQUE (tenant, idempotency_key)
) STRICT;
CREATE INDEX runs_by_state ON runs (state, tenant, seq);
CREATE INDEX runs_by_tenant ON runs (tenant, seq);
CREATE INDEX runs_to_expire ON runs (finished_at) WHERE NOT is_expired;

-- The plugins that a run or its trace needs, which outlast their deletion by the tenant.
CREATE TABLE run_plugins (
  run INTEGER NOT NULL REFERENCES runs ON DELETE CASCADE,
  digest TEXT NOT NULL,
  PRIMARY KEY (run, digest)
) STRICT, WITHOUT ROWID;

CREATE TABLE secrets (
  tenant INTEGER NOT NULL REFERENCES tenants ON DELETE CASCADE,
  name TEXT NOT NULL,
  origin TEXT NOT NULL,
  any_field INTEGER NOT NULL,
  sealed BLOB NOT NULL,
  PRIMARY KEY (tenant, name)
) STRICT;

CREATE TABLE spending (
  tenant INTEGER NOT NULL REFERENCES tenants ON DELETE CASCADE,
  day TEXT NOT NULL,
  model_calls INTEGER NOT NULL,
  tokens INTEGER NOT NULL,
  cost_usd REAL NOT NULL,
  PRIMARY KEY (tenant, day)
) STRICT;

-- These keep tenants.stored equal to the sum of what the tenant has.
CREATE TRIGGER plugin_added AFTER INSERT ON plugins BEGIN
  UPDATE tenants SET stored = stored + new.bytes WHERE id = new.tenant;
END;
CREATE TRIGGER plugin_removed AFTER DELETE ON plugins BEGIN
  UPDATE tenants SET stored = stored - old.bytes WHERE id = old.tenant;
END;
CREATE TRIGGER run_added AFTER INSERT ON runs BEGIN
  UPDATE tenants SET stored = stored + new.row_bytes WHERE id = new.tenant;
END;
CREATE TRIGGER run_resized AFTER UPDATE OF row_bytes, trace_bytes ON runs BEGIN
  UPDATE tenants SET stored = stored + new.row_bytes + new.trace_bytes - old.row_bytes - old.trace_bytes
  WHERE id = new.tenant;
END;
CREATE TRIGGER run_removed AFTER DELETE ON runs BEGIN
  UPDATE tenants SET stored = stored - old.row_bytes - old.trace_bytes WHERE id = old.tenant;
END;
