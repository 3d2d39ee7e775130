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
    SELECT triggers.jobs * CASE coalesce(triggers.strategy, settings.jobs_count_strategy)
        WHEN 'per-trigger' THEN 1 WHEN 'per-process' THEN 2 END
    FROM triggers, settings WHERE triggers.name = jobs.trigger AND triggers.queue IS NULL)
WHERE ended_at IS NULL;

ALTER TABLE triggers ADD COLUMN kind TEXT NOT NULL DEFAULT 'time';
UPDATE triggers SET kind = 'queue' WHERE queue IS NOT NULL;

-- How work went.
ALTER TABLE processes ADD COLUMN alert_on TEXT NOT NULL DEFAULT 'failure';
ALTER TABLE processes ADD COLUMN ok_exit TEXT NOT NULL DEFAULT '0';

ALTER TABLE jobs ADD COLUMN alert_on TEXT NOT NULL DEFAULT 'failure';
ALTER TABLE jobs ADD COLUMN ok_exit TEXT NOT NULL DEFAULT '0';
ALTER TABLE jobs ADD COLUMN timed_out BOOLEAN NOT NULL DEFAULT FALSE;
ALTER TABLE jobs ADD COLUMN run_started_at DOUBLE PRECISION;
ALTER TABLE jobs ADD COLUMN seconds_run DOUBLE PRECISION;
ALTER TABLE jobs ADD COLUMN hung_after DOUBLE PRECISION;
ALTER TABLE jobs ADD COLUMN overdue_seen BOOLEAN NOT NULL DEFAULT FALSE;
UPDATE jobs SET seconds_run = ended_at - started_at WHERE ended_at IS NOT NULL AND started_at IS NOT NULL;
UPDATE jobs SET run_started_at = coalesce(resume_at, started_at), hung_after = coalesce(alert_running, 21600)
WHERE state IN ('running', 'stopping', 'terminating');
UPDATE jobs SET due_at = run_started_at + hung_after
WHERE state IN ('running', 'stopping', 'terminating') AND due_at IS NULL AND NOT overdue;
CREATE INDEX jobs_overdue ON jobs (trigger) WHERE overdue;

ALTER TABLE triggers ADD COLUMN alert_on TEXT;
ALTER TABLE triggers ADD COLUMN ok_exit TEXT;
ALTER TABLE triggers ADD COLUMN max_running BIGINT;
ALTER TABLE triggers ADD COLUMN due TEXT;
ALTER TABLE triggers ADD COLUMN judged_until DOUBLE PRECISION;
ALTER TABLE triggers ADD COLUMN judge_at DOUBLE PRECISION;
ALTER TABLE triggers ADD COLUMN last_job BIGINT;
ALTER TABLE triggers ADD COLUMN last_result TEXT;
ALTER TABLE triggers ADD COLUMN last_ended_at DOUBLE PRECISION;
ALTER TABLE triggers ADD COLUMN last_duration DOUBLE PRECISION;
ALTER TABLE triggers ADD COLUMN succeeded_at DOUBLE PRECISION;
ALTER TABLE triggers ADD COLUMN good_runs TEXT;
ALTER TABLE triggers ADD COLUMN failures BIGINT NOT NULL DEFAULT 0;
ALTER TABLE triggers ADD COLUMN trouble TEXT;
ALTER TABLE triggers ADD COLUMN trouble_message TEXT;
ALTER TABLE triggers ADD COLUMN trouble_for DOUBLE PRECISION;
ALTER TABLE triggers ADD COLUMN mended_after BIGINT;
ALTER TABLE triggers ADD COLUMN trouble_seen BOOLEAN NOT NULL DEFAULT FALSE;
-- The states are joined to nothing so that no planner walks every job in that state for each trigger.
UPDATE triggers SET
    last_job = (SELECT id FROM jobs WHERE trigger = triggers.name AND ended_at IS NOT NULL
        AND (started_at IS NOT NULL OR state || '' = 'faulted') ORDER BY id DESC LIMIT 1),
    succeeded_at = (SELECT max(ended_at) FROM jobs WHERE trigger = triggers.name AND state || '' = 'successful'),
    failures = (SELECT count(*) FROM jobs WHERE trigger = triggers.name AND state || '' = 'faulted');
UPDATE triggers SET (last_result, last_ended_at, last_duration) = (
    SELECT state, ended_at, seconds_run FROM jobs WHERE id = triggers.last_job)
WHERE last_job IS NOT NULL;
-- only: sqlite
UPDATE triggers SET good_runs = (SELECT group_concat(round(seconds_run, 3), ' ') FROM (
    SELECT seconds_run FROM jobs WHERE trigger = triggers.name AND state || '' = 'successful'
    ORDER BY id DESC LIMIT 30))
WHERE succeeded_at IS NOT NULL;
-- only: postgres
UPDATE triggers SET good_runs = (SELECT string_agg(round(seconds_run::numeric, 3)::text, ' ' ORDER BY id DESC) FROM (
    SELECT id, seconds_run FROM jobs WHERE trigger = triggers.name AND state || '' = 'successful'
    ORDER BY id DESC LIMIT 30) AS latest)
WHERE succeeded_at IS NOT NULL;
CREATE INDEX triggers_to_judge ON triggers (judge_at) WHERE judge_at IS NOT NULL;
CREATE INDEX triggers_in_trouble ON triggers (name) WHERE (trouble IS NOT NULL OR held) AND NOT trouble_seen;

ALTER TABLE calendars ADD COLUMN complete BOOLEAN NOT NULL DEFAULT FALSE;
ALTER TABLE calendars ADD COLUMN alerted_at DOUBLE PRECISION;

ALTER TABLE items ADD COLUMN trigger TEXT;
ALTER TABLE attempts ADD COLUMN trigger TEXT;
UPDATE items SET trigger = (SELECT trigger FROM jobs WHERE id = items.job_id) WHERE job_id IS NOT NULL;
UPDATE attempts SET trigger = (SELECT trigger FROM jobs WHERE id = attempts.job_id) WHERE job_id IS NOT NULL;
ALTER TABLE items ADD COLUMN lateness TEXT; -- 'told' after the alert for its deadline, and 'seen' after `ack`
UPDATE items SET lateness = 'seen' WHERE ended_at > deadline;
CREATE INDEX items_by_deadline ON items (deadline)
    WHERE deadline IS NOT NULL AND lateness IS NULL AND data IS NOT NULL AND (ended_at IS NULL OR ended_at > deadline);
CREATE INDEX items_late ON items (queue) WHERE lateness = 'told' AND data IS NOT NULL AND ended_at IS NULL;

ALTER TABLE events ADD COLUMN computer TEXT;
ALTER TABLE events ADD COLUMN merged BIGINT;
ALTER TABLE events ADD COLUMN merged_since DOUBLE PRECISION;
ALTER TABLE events ADD COLUMN merged_kinds TEXT;
ALTER TABLE events ADD COLUMN delivery_failure TEXT;
CREATE TABLE incidents (
    noun {name} NOT NULL,
    name {name} NOT NULL,
    kind {name} NOT NULL,
    trigger {name},
    opened_at DOUBLE PRECISION NOT NULL,
    last_at DOUBLE PRECISION NOT NULL,
    alerts BIGINT NOT NULL,
    step BIGINT NOT NULL,
    quiet_until DOUBLE PRECISION NOT NULL,
    held BIGINT NOT NULL,
    held_since DOUBLE PRECISION,
    held_event BIGINT,
    relapses BIGINT NOT NULL,
    recovered_at DOUBLE PRECISION,
    PRIMARY KEY (noun, name, kind)
);
CREATE INDEX incidents_open ON incidents (noun, kind) WHERE recovered_at IS NULL;
CREATE INDEX incidents_by_trigger ON incidents (trigger);
CREATE INDEX incidents_holding ON incidents (quiet_until) WHERE held > 0;

-- Chains, retries, locks, approvals and hours.
ALTER TABLE installation ADD COLUMN paused_until DOUBLE PRECISION;
ALTER TABLE installation ADD COLUMN pruned_until DOUBLE PRECISION NOT NULL DEFAULT 0;
UPDATE installation SET pruned_until = last_pass_at - (SELECT keep_history FROM settings)
WHERE last_pass_at - (SELECT keep_history FROM settings) > (SELECT min(at) FROM events);
ALTER TABLE hosts ADD COLUMN paused_until DOUBLE PRECISION;
ALTER TABLE folders ADD COLUMN paused BOOLEAN NOT NULL DEFAULT FALSE;
ALTER TABLE folders ADD COLUMN paused_until DOUBLE PRECISION;
CREATE TABLE locks (name {name} PRIMARY KEY, "limit" BIGINT NOT NULL);
ALTER TABLE processes ADD COLUMN locks TEXT NOT NULL DEFAULT '[]';

ALTER TABLE triggers ADD COLUMN manual BOOLEAN NOT NULL DEFAULT FALSE;
ALTER TABLE triggers ADD COLUMN after TEXT NOT NULL DEFAULT '[]';
ALTER TABLE triggers ADD COLUMN after_failure TEXT NOT NULL DEFAULT '[]';
ALTER TABLE triggers ADD COLUMN after_queue TEXT NOT NULL DEFAULT '[]';
ALTER TABLE triggers ADD COLUMN retries BIGINT NOT NULL DEFAULT 0;
ALTER TABLE triggers ADD COLUMN retry_delay DOUBLE PRECISION NOT NULL DEFAULT 60;
ALTER TABLE triggers ADD COLUMN retry_backoff DOUBLE PRECISION NOT NULL DEFAULT 2;
ALTER TABLE triggers ADD COLUMN retry_abandoned BOOLEAN NOT NULL DEFAULT FALSE;
ALTER TABLE triggers ADD COLUMN locks TEXT NOT NULL DEFAULT '[]';
ALTER TABLE triggers ADD COLUMN approval BOOLEAN NOT NULL DEFAULT FALSE;
ALTER TABLE triggers ADD COLUMN approval_timeout DOUBLE PRECISION;
ALTER TABLE triggers ADD COLUMN blackout TEXT;
ALTER TABLE triggers ADD COLUMN jitter DOUBLE PRECISION;
ALTER TABLE triggers ADD COLUMN root {name};
ALTER TABLE triggers ADD COLUMN awaited BOOLEAN NOT NULL DEFAULT FALSE;
ALTER TABLE triggers ADD COLUMN recorded_until DOUBLE PRECISION;
CREATE INDEX triggers_by_root ON triggers (root) WHERE root IS NOT NULL;
CREATE INDEX triggers_awaited ON triggers (name) WHERE awaited;
CREATE TABLE links (
    trigger {name} NOT NULL,
    condition {name} NOT NULL,
    upstream {name} NOT NULL, -- a trigger or, with the condition 'queue', a queue
    PRIMARY KEY (trigger, condition, upstream)
);
CREATE INDEX links_by_upstream ON links (upstream);

CREATE TABLE steps (
    id {serial},
    trigger {name} NOT NULL,
    run BIGINT, -- the id of the run's first step; NULL in that one
    root {name} NOT NULL,
    scheduled_for DOUBLE PRECISION,
    created_at DOUBLE PRECISION NOT NULL,
    state {name} NOT NULL CONSTRAINT step_state CHECK (
        state = 'waiting' OR state = 'blocked' OR state = 'not-needed' OR state = 'started' OR state = 'successful' OR
        state = 'failed' OR state = 'stopped' OR state = 'missed' OR state = 'waived'),
    reason TEXT,
    inputs TEXT NOT NULL DEFAULT '{}',
    output TEXT,
    succeeded_at DOUBLE PRECISION,
    rounds BIGINT NOT NULL DEFAULT 0,
    by_hand BOOLEAN NOT NULL DEFAULT FALSE,
    alone BOOLEAN NOT NULL DEFAULT FALSE,
    awaits_queue BOOLEAN NOT NULL DEFAULT FALSE,
    backfilled BOOLEAN NOT NULL DEFAULT FALSE,
    follows BIGINT,
    kept BOOLEAN NOT NULL DEFAULT FALSE -- it is old, and stays only while it is its trigger's latest
);
CREATE UNIQUE INDEX one_step_per_run ON steps (run, trigger) WHERE run IS NOT NULL;
CREATE UNIQUE INDEX one_run_per_time ON steps (trigger, scheduled_for) WHERE run IS NULL;
CREATE INDEX steps_by_trigger ON steps (trigger, id);
CREATE INDEX steps_by_state ON steps (run, state) WHERE run IS NOT NULL;
CREATE INDEX steps_by_age ON steps (created_at) WHERE NOT kept;
CREATE INDEX steps_waiting ON steps (trigger, id) WHERE state = 'waiting';
CREATE INDEX steps_awaiting_queues ON steps (trigger) WHERE awaits_queue;
CREATE INDEX steps_failed_by_hand ON steps (trigger) WHERE state = 'failed' AND scheduled_for IS NULL;
CREATE INDEX steps_following ON steps (follows) WHERE follows IS NOT NULL;
CREATE INDEX steps_begun_midway ON steps (root, id) WHERE run IS NULL AND root <> trigger;
CREATE TABLE waits (
    step BIGINT NOT NULL,
    upstream {name} NOT NULL,
    condition {name} NOT NULL,
    upstream_step BIGINT,
    standing BIGINT NOT NULL,
    PRIMARY KEY (step, upstream)
);
CREATE INDEX waits_by_standing ON waits (step, standing, upstream);
CREATE INDEX waits_by_upstream ON waits (upstream_step);

ALTER TABLE jobs ADD COLUMN step_id BIGINT;
ALTER TABLE jobs ADD COLUMN attempt BIGINT NOT NULL DEFAULT 1;
ALTER TABLE jobs ADD COLUMN retry_of BIGINT;
ALTER TABLE jobs ADD COLUMN first_try BIGINT;
ALTER TABLE jobs ADD COLUMN superseded BOOLEAN NOT NULL DEFAULT FALSE;
ALTER TABLE jobs ADD COLUMN not_before DOUBLE PRECISION;
ALTER TABLE jobs ADD COLUMN blackout_until DOUBLE PRECISION;
ALTER TABLE jobs ADD COLUMN locks TEXT NOT NULL DEFAULT '[]';
ALTER TABLE jobs ADD COLUMN approval TEXT;
ALTER TABLE jobs ADD COLUMN approved_by TEXT;
CREATE INDEX jobs_by_step ON jobs (step_id, ended_at) WHERE step_id IS NOT NULL;
CREATE INDEX jobs_delayed ON jobs (not_before) WHERE not_before IS NOT NULL AND ended_at IS NULL;
CREATE INDEX jobs_unapproved ON jobs (process, likeness) WHERE approval = 'needed' AND ended_at IS NULL;

-- Each trigger's latest firing becomes a run, so that a trigger which is added to wait for it finds one.
INSERT INTO steps (trigger, root, scheduled_for, created_at, state, rounds)
SELECT trigger, trigger, fired_for, min(fired_at), 'missed', max(jobs) FROM firings
WHERE (trigger, fired_for) IN (SELECT trigger, max(fired_for) FROM firings GROUP BY trigger)
GROUP BY trigger, fired_for ORDER BY trigger;
UPDATE jobs SET step_id = (
    SELECT id FROM steps WHERE trigger = jobs.trigger AND scheduled_for = jobs.scheduled_for AND run IS NULL)
WHERE (trigger, scheduled_for) IN (SELECT trigger, scheduled_for FROM steps);
UPDATE steps SET rounds = 1, state = CASE
    WHEN EXISTS (SELECT 1 FROM jobs WHERE step_id = steps.id AND ended_at IS NULL) THEN 'started'
    WHEN (SELECT count(*) FROM jobs WHERE step_id = steps.id AND state || '' = 'successful') >= rounds THEN 'successful'
    ELSE 'failed' END
WHERE rounds > 0;
UPDATE steps SET (succeeded_at, output) = (
    SELECT ended_at, output FROM jobs WHERE step_id = steps.id AND state || '' = 'successful' ORDER BY id DESC LIMIT 1)
WHERE state = 'successful';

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
    kind = 'time' OR kind = 'queue' OR kind = 'step' OR kind = 'manual');
