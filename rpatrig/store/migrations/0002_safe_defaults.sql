-- A program of format 1 checks the version only when it opens the database, and may still be alive.
-- Its passes and adds fail on these two names, so it can fire, start and add nothing.
ALTER TABLE hosts RENAME COLUMN computer TO bound_to;
ALTER TABLE installation RENAME COLUMN moved_to TO successor;
-- Its workers can still record the item in hand. They read that everything is paused and that no queue has
-- retries, so they take no other item and repeat none. Nothing else reads these two columns.
ALTER TABLE installation RENAME COLUMN paused TO all_paused;
ALTER TABLE installation ADD COLUMN paused BOOLEAN NOT NULL DEFAULT TRUE;
ALTER TABLE queues RENAME COLUMN retries TO retry_limit;
ALTER TABLE queues ADD COLUMN retries BIGINT NOT NULL DEFAULT 0;

ALTER TABLE installation ADD COLUMN origin TEXT NOT NULL DEFAULT '';
-- only: postgres
UPDATE installation SET origin = (SELECT oid FROM pg_database WHERE datname = current_database()) || '.' || tableoid;

ALTER TABLE accounts ADD COLUMN pooled BOOLEAN NOT NULL DEFAULT FALSE;
ALTER TABLE hosts ADD COLUMN short_since DOUBLE PRECISION;
ALTER TABLE queues ADD COLUMN retry_abandoned BOOLEAN NOT NULL DEFAULT FALSE;

ALTER TABLE processes ADD COLUMN item_timeout DOUBLE PRECISION;
ALTER TABLE processes ADD COLUMN max_log BIGINT NOT NULL DEFAULT 20000000;
ALTER TABLE processes ADD COLUMN umask BIGINT NOT NULL DEFAULT 18; -- 022 in octal

ALTER TABLE triggers ADD COLUMN max_log BIGINT;
ALTER TABLE triggers ADD COLUMN settled_until DOUBLE PRECISION;
ALTER TABLE triggers ADD COLUMN disabled_by TEXT;
UPDATE triggers SET disabled_by = CASE
    WHEN auto_disabled AND disabled_reason LIKE 'its --disable-at time%' THEN 'expiry'
    WHEN auto_disabled THEN 'failure'
    WHEN disabled_reason = 'added as disabled' THEN 'setup'
    ELSE 'operator' END
WHERE disabled;

ALTER TABLE jobs ADD COLUMN max_log BIGINT NOT NULL DEFAULT 20000000;
ALTER TABLE jobs ADD COLUMN max_running BIGINT;
ALTER TABLE jobs ADD COLUMN resumed_by TEXT;
ALTER TABLE jobs ADD COLUMN failures_in_a_row BIGINT NOT NULL DEFAULT 0;
UPDATE jobs SET max_running = (
    SELECT triggers.jobs FROM triggers, settings
    WHERE triggers.name = jobs.trigger AND triggers.queue IS NULL
    AND coalesce(triggers.strategy, settings.jobs_count_strategy) = 'per-trigger')
WHERE ended_at IS NULL;

ALTER TABLE triggers ADD COLUMN kind TEXT NOT NULL DEFAULT 'time';
UPDATE triggers SET kind = 'queue' WHERE queue IS NOT NULL;

-- SQLite can add a check only with a column, or by writing the whole table again. These columns stay NULL.
-- It also tests a chain of comparisons faster than a list.
ALTER TABLE jobs ADD COLUMN checked BOOLEAN CONSTRAINT job_state CHECK (
    state = 'pending' OR state = 'resumed' OR state = 'running' OR state = 'stopping' OR state = 'terminating' OR
    state = 'suspended' OR state = 'successful' OR state = 'faulted' OR state = 'stopped');
ALTER TABLE items ADD COLUMN checked BOOLEAN CONSTRAINT item_state CHECK (
    state = 'new' OR state = 'in-progress' OR state = 'successful' OR state = 'failed' OR state = 'abandoned' OR
    state = 'removed');
ALTER TABLE attempts ADD COLUMN checked BOOLEAN CONSTRAINT attempt_state CHECK (
    state = 'failed' OR state = 'abandoned' OR state = 'postponed');
ALTER TABLE events ADD COLUMN checked BOOLEAN CONSTRAINT event_level CHECK (
    level = 'info' OR level = 'warning' OR level = 'error');
ALTER TABLE triggers ADD COLUMN checked BOOLEAN CONSTRAINT trigger_kind CHECK (
    kind = 'time' OR kind = 'queue');
