-- A removed tenant is marked at once, and its rows go a few at a time.
ALTER TABLE tenants ADD COLUMN is_removed INTEGER NOT NULL DEFAULT 0;
-- A deleted plugin counts for as long as one of the tenant's runs keeps its file.
ALTER TABLE plugins ADD COLUMN is_deleted INTEGER NOT NULL DEFAULT 0;
CREATE INDEX run_plugins_by_digest ON run_plugins (digest);
ALTER TABLE secrets ADD COLUMN kind TEXT NOT NULL DEFAULT 'text';

-- Recipes, saved logins and files. The content is in items/FILE, which is never changed.
CREATE TABLE items (
  tenant INTEGER NOT NULL REFERENCES tenants ON DELETE CASCADE,
  kind TEXT NOT NULL,
  name TEXT NOT NULL,
  file TEXT NOT NULL UNIQUE,
  bytes INTEGER NOT NULL,
  stored_at INTEGER NOT NULL DEFAULT (unixepoch()),
  PRIMARY KEY (tenant, kind, name)
) STRICT;

CREATE TABLE batches (
  seq INTEGER PRIMARY KEY AUTOINCREMENT,
  id TEXT NOT NULL UNIQUE,
  tenant INTEGER NOT NULL REFERENCES tenants ON DELETE CASCADE,
  idempotency_key TEXT,
  request_hash TEXT NOT NULL,
  created_at INTEGER NOT NULL DEFAULT (unixepoch()),
  goal TEXT NOT NULL,
  file TEXT NOT NULL,
  recipe TEXT,
  jobs INTEGER NOT NULL,
  max_failures INTEGER NOT NULL,
  failures INTEGER NOT NULL DEFAULT 0,
  successes INTEGER NOT NULL DEFAULT 0,
  stop_reason TEXT,
  UNIQUE (tenant, idempotency_key)
) STRICT;

-- Each row of a batch is a run. Its status is null until it ends, and 'replaced' once the row is run again.
ALTER TABLE runs ADD COLUMN batch TEXT REFERENCES batches (id) ON DELETE CASCADE;
ALTER TABLE runs ADD COLUMN batch_row INTEGER;
ALTER TABLE runs ADD COLUMN batch_line INTEGER;
ALTER TABLE runs ADD COLUMN row_status TEXT;
CREATE INDEX runs_by_batch ON runs (batch, batch_row, row_status, state) WHERE batch IS NOT NULL;
DROP INDEX runs_by_state;
CREATE INDEX runs_by_state ON runs (state, tenant, seq, batch);

-- Rows go one at a time until there is a recipe, or until three have ended as done and left none.
CREATE VIEW busy_batches AS
SELECT batches.id FROM runs JOIN batches ON batches.id = runs.batch
WHERE state = 'running'
GROUP BY batches.id
HAVING count(*) >= jobs OR recipe IS NOT NULL AND successes < 3 AND NOT EXISTS (
  SELECT 1 FROM items WHERE items.tenant = batches.tenant AND kind = 'recipe' AND name = recipe
);
CREATE VIEW startable_runs AS
SELECT seq, tenant FROM runs WHERE state = 'queued' AND (batch IS NULL OR batch NOT IN busy_batches);

CREATE TABLE webhooks (
  id TEXT PRIMARY KEY,
  tenant INTEGER NOT NULL REFERENCES tenants ON DELETE CASCADE,
  url TEXT NOT NULL,
  events TEXT NOT NULL,
  sealed BLOB NOT NULL,
  is_disabled INTEGER NOT NULL DEFAULT 0,
  messages INTEGER NOT NULL DEFAULT 0
) STRICT;
CREATE INDEX webhooks_by_tenant ON webhooks (tenant);

CREATE TABLE deliveries (
  seq INTEGER PRIMARY KEY AUTOINCREMENT,
  id TEXT NOT NULL UNIQUE,
  webhook TEXT NOT NULL REFERENCES webhooks ON DELETE CASCADE,
  tenant INTEGER NOT NULL,
  event TEXT NOT NULL,
  created_at INTEGER NOT NULL DEFAULT (unixepoch()),
  state TEXT NOT NULL DEFAULT 'pending' CHECK (state IN ('pending', 'delivered', 'failed')),
  attempts INTEGER NOT NULL DEFAULT 0,
  due_at INTEGER NOT NULL DEFAULT (unixepoch()),
  last_result TEXT,
  body TEXT NOT NULL
) STRICT;
CREATE INDEX deliveries_by_webhook ON deliveries (webhook, state, due_at);

-- These keep tenants.stored equal to the sum of what the tenant has. A row with its indexes is taken as 500 bytes.
CREATE TRIGGER item_added AFTER INSERT ON items BEGIN
  UPDATE tenants SET stored = stored + new.bytes WHERE id = new.tenant;
END;
CREATE TRIGGER item_removed AFTER DELETE ON items BEGIN
  UPDATE tenants SET stored = stored - old.bytes WHERE id = old.tenant;
END;
CREATE TRIGGER delivery_added AFTER INSERT ON deliveries BEGIN
  UPDATE tenants SET stored = stored + octet_length(new.body) + 500 WHERE id = new.tenant;
  UPDATE webhooks SET messages = messages + 1 WHERE id = new.webhook;
END;
CREATE TRIGGER delivery_removed AFTER DELETE ON deliveries BEGIN
  UPDATE tenants SET stored = stored - octet_length(old.body) - 500 WHERE id = old.tenant;
  UPDATE webhooks SET messages = messages - 1 WHERE id = old.webhook;
END;
