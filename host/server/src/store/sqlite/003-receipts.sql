-- The columns that a batch's rows fill, as a JSON list. A batch of an earlier release has none.
ALTER TABLE batches ADD COLUMN columns TEXT;
-- A batch whose site has said 429 starts no row until then.
ALTER TABLE batches ADD COLUMN paused_until INTEGER NOT NULL DEFAULT 0;
-- How often in succession a row has been run again for that reason.
ALTER TABLE runs ADD COLUMN reruns INTEGER NOT NULL DEFAULT 0;
-- An earlier release kept no receipts.
ALTER TABLE runs ADD COLUMN wrote TEXT AS (iif(outcome IS NULL, NULL, coalesce(outcome ->> '$.wrote', 'maybe')));
-- Equal for two rows that do the same, as the same user.
ALTER TABLE runs ADD COLUMN work TEXT AS (
  json_array(job ->> '$.goal.name', job -> '$.goal.settings', job ->> '$.url', job -> '$.parameters', job ->> '$.login')
);

DROP VIEW startable_runs;
CREATE VIEW startable_runs AS
SELECT seq, tenant FROM runs WHERE state = 'queued' AND (
  batch IS NULL OR batch NOT IN busy_batches AND batch NOT IN (SELECT id FROM batches WHERE paused_until > unixepoch())
);

-- What the policies of a batch's rows keep together, as a JSON object.
ALTER TABLE batches ADD COLUMN job_memory TEXT NOT NULL DEFAULT '{}';

CREATE TABLE plugin_names (
  tenant INTEGER NOT NULL REFERENCES tenants ON DELETE CASCADE,
  name TEXT NOT NULL,
  digest TEXT NOT NULL,
  PRIMARY KEY (tenant, name)
) STRICT;
