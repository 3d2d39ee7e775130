CREATE TABLE installation (
    version BIGINT NOT NULL,
    token TEXT NOT NULL,
    rehearsal BOOLEAN NOT NULL,
    paused BOOLEAN NOT NULL,
    clock_seen DOUBLE PRECISION NOT NULL,
    last_pass_at DOUBLE PRECISION,
    prune_at DOUBLE PRECISION NOT NULL,
    moved_to TEXT
);
CREATE TABLE settings (
    timezone TEXT NOT NULL,
    jobs_count_strategy TEXT NOT NULL,
    pending_jobs_strategy BOOLEAN NOT NULL,
    queue_recheck DOUBLE PRECISION NOT NULL,
    misfire_grace DOUBLE PRECISION NOT NULL,
    disable_after_failures BIGINT NOT NULL,
    disable_after_failing_for DOUBLE PRECISION NOT NULL,
    host_timeout DOUBLE PRECISION NOT NULL,
    keep_history DOUBLE PRECISION NOT NULL,
    alert_command TEXT,
    alert_cwd TEXT NOT NULL,
    alert_path TEXT NOT NULL
);
CREATE TABLE folders (name {name} PRIMARY KEY);
CREATE TABLE accounts (name {name} PRIMARY KEY, os_user TEXT, env_file TEXT, folders TEXT NOT NULL);
CREATE TABLE machines (name {name} PRIMARY KEY, runtimes BIGINT NOT NULL, folders TEXT NOT NULL);
CREATE TABLE hosts (
    name {name} PRIMARY KEY,
    machine {name} NOT NULL REFERENCES machines (name),
    computer TEXT,
    connected BOOLEAN NOT NULL,
    seen_at DOUBLE PRECISION,
    paused BOOLEAN NOT NULL,
    silence_reported BOOLEAN NOT NULL
);
CREATE TABLE calendars (name {name} PRIMARY KEY, timezone TEXT, weekend TEXT);
CREATE TABLE calendar_days (
    calendar {name} NOT NULL REFERENCES calendars (name),
    day {name} NOT NULL,
    name TEXT NOT NULL,
    working BOOLEAN NOT NULL,
    PRIMARY KEY (calendar, day)
);
CREATE TABLE queues (
    name {name} PRIMARY KEY,
    "unique" BOOLEAN NOT NULL,
    retries BIGINT NOT NULL,
    retry_delay DOUBLE PRECISION NOT NULL,
    claim_timeout DOUBLE PRECISION NOT NULL,
    keep DOUBLE PRECISION,
    folders TEXT NOT NULL
);
CREATE TABLE processes (
    name {name} PRIMARY KEY,
    command TEXT,
    shell TEXT,
    package TEXT,
    cwd TEXT NOT NULL,
    path TEXT NOT NULL,
    env TEXT NOT NULL,
    env_file TEXT,
    inputs TEXT NOT NULL,
    each_item BOOLEAN NOT NULL,
    priority BIGINT NOT NULL,
    stop_after DOUBLE PRECISION,
    kill_after DOUBLE PRECISION,
    folder {name} NOT NULL REFERENCES folders (name),
    implicit BOOLEAN NOT NULL
);
CREATE TABLE triggers (
    id {serial},
    name {name} NOT NULL UNIQUE,
    process {name} NOT NULL,
    cron TEXT,
    every DOUBLE PRECISION,
    at DOUBLE PRECISION,
    queue {name},
    timezone TEXT NOT NULL,
    calendar {name},
    inputs TEXT NOT NULL,
    priority BIGINT,
    account {name},
    machine {name},
    host {name},
    disabled BOOLEAN NOT NULL,
    disable_at DOUBLE PRECISION,
    disable_after_faults BIGINT,
    stop_after DOUBLE PRECISION,
    kill_after DOUBLE PRECISION,
    alert_pending DOUBLE PRECISION NOT NULL,
    alert_running DOUBLE PRECISION,
    jobs BIGINT NOT NULL,
    strategy TEXT,
    maps TEXT NOT NULL,
    start_at DOUBLE PRECISION,
    misfire TEXT,
    on_holiday TEXT NOT NULL,
    working_day BIGINT,
    min_items BIGINT NOT NULL,
    max_jobs BIGINT NOT NULL,
    items_per_job BIGINT,
    reassess BOOLEAN NOT NULL,
    pending_jobs_strategy BOOLEAN,
    scale_by TEXT NOT NULL,
    max_wait DOUBLE PRECISION,
    "window" TEXT,
    packaged BOOLEAN NOT NULL,
    created_at DOUBLE PRECISION NOT NULL,
    anchor DOUBLE PRECISION NOT NULL,
    scheduled_since DOUBLE PRECISION NOT NULL,
    next_at DOUBLE PRECISION,
    disabled_reason TEXT,
    auto_disabled BOOLEAN NOT NULL,
    acknowledged BOOLEAN NOT NULL,
    launch_failures BIGINT NOT NULL,
    launched_at DOUBLE PRECISION,
    faults BIGINT NOT NULL,
    arrivals BIGINT NOT NULL,
    backoff DOUBLE PRECISION NOT NULL,
    backoff_until DOUBLE PRECISION,
    held BOOLEAN NOT NULL
);
CREATE UNIQUE INDEX one_trigger_per_queue ON triggers (queue) WHERE queue IS NOT NULL;
CREATE INDEX triggers_due ON triggers (next_at) WHERE next_at IS NOT NULL;
CREATE INDEX triggers_expiring ON triggers (disable_at) WHERE disable_at IS NOT NULL AND NOT disabled;
CREATE INDEX triggers_disabled ON triggers (id) WHERE disabled;
CREATE INDEX triggers_by_process ON triggers (process);
CREATE INDEX triggers_by_calendar ON triggers (calendar) WHERE calendar IS NOT NULL;

CREATE TABLE firings (
    trigger {name} NOT NULL,
    scheduled_for DOUBLE PRECISION NOT NULL,
    fired_at DOUBLE PRECISION NOT NULL,
    fired_for DOUBLE PRECISION NOT NULL,
    merged BIGINT NOT NULL,
    jobs BIGINT NOT NULL,
    working TEXT NOT NULL,
    monthly BOOLEAN NOT NULL
);
CREATE UNIQUE INDEX one_firing_per_time ON firings (trigger, scheduled_for);
CREATE INDEX firings_by_age ON firings (scheduled_for);

CREATE TABLE jobs (
    id {serial},
    process {name} NOT NULL,
    trigger {name} NOT NULL,
    queue {name},
    folder {name} NOT NULL,
    priority BIGINT NOT NULL,
    inputs TEXT NOT NULL,
    target_account {name} NOT NULL,
    target_machine {name} NOT NULL,
    target_host {name} NOT NULL,
    manual BOOLEAN NOT NULL,
    scheduled_for DOUBLE PRECISION,
    created_at DOUBLE PRECISION NOT NULL,
    stop_after DOUBLE PRECISION,
    kill_after DOUBLE PRECISION,
    alert_pending DOUBLE PRECISION NOT NULL,
    alert_running DOUBLE PRECISION,
    due_at DOUBLE PRECISION,
    likeness BIGINT NOT NULL, -- a checksum of target and inputs, which are too long to index
    state {name} NOT NULL DEFAULT 'pending',
    runs BIGINT NOT NULL DEFAULT 0,
    account {name},
    machine {name},
    host {name},
    started_at DOUBLE PRECISION,
    ended_at DOUBLE PRECISION,
    exit_code BIGINT,
    reason TEXT,
    output TEXT,
    log_tail TEXT,
    overdue BOOLEAN NOT NULL DEFAULT FALSE,
    operator_stopped BOOLEAN NOT NULL DEFAULT FALSE,
    suspending BOOLEAN NOT NULL DEFAULT FALSE,
    resume_at DOUBLE PRECISION,
    headway TEXT NOT NULL DEFAULT 'none'
);
CREATE INDEX jobs_in_line ON jobs (folder, target_machine, target_host, priority, id)
    WHERE state IN ('pending', 'resumed');
CREATE INDEX jobs_alike ON jobs (process, likeness) WHERE state = 'pending';
CREATE INDEX jobs_unfinished ON jobs (trigger, ended_at, state) WHERE ended_at IS NULL;
CREATE INDEX jobs_due ON jobs (due_at) WHERE due_at IS NOT NULL;
CREATE INDEX jobs_by_state ON jobs (state, id);
CREATE INDEX jobs_by_trigger ON jobs (trigger, id);
CREATE INDEX jobs_by_process ON jobs (process, id);
CREATE INDEX jobs_by_age ON jobs (created_at);

CREATE TABLE items (
    id {serial},
    queue {name} NOT NULL,
    state {name} NOT NULL DEFAULT 'new',
    data TEXT, -- NULL once removed: the row then only keeps a unique reference taken
    reference {name},
    priority BIGINT NOT NULL,
    deadline DOUBLE PRECISION,
    postpone DOUBLE PRECISION,
    added_at DOUBLE PRECISION NOT NULL,
    attempts BIGINT NOT NULL DEFAULT 0,
    retries_used BIGINT NOT NULL DEFAULT 0,
    job_id BIGINT,
    claimed_at DOUBLE PRECISION,
    ended_at DOUBLE PRECISION,
    failure TEXT,
    reason TEXT,
    output TEXT,
    is_unique BOOLEAN, -- TRUE or NULL, since a unique index lets NULLs repeat
    lane BIGINT NOT NULL, -- with due, its place among the items in the same state
    due DOUBLE PRECISION NOT NULL
);
CREATE INDEX items_in_line ON items (queue, state, lane, due, id);
CREATE INDEX items_claimed ON items (state, lane, due, job_id) WHERE state = 'in-progress';
CREATE INDEX items_by_queue ON items (queue, id) WHERE data IS NOT NULL;
CREATE UNIQUE INDEX one_item_per_reference ON items (queue, reference, is_unique) WHERE reference IS NOT NULL;

CREATE TABLE attempts (
    item_id BIGINT NOT NULL,
    number BIGINT NOT NULL,
    job_id BIGINT,
    claimed_at DOUBLE PRECISION,
    ended_at DOUBLE PRECISION,
    state TEXT NOT NULL,
    failure TEXT,
    reason TEXT,
    PRIMARY KEY (item_id, number)
);

CREATE TABLE events (
    id {serial},
    at DOUBLE PRECISION NOT NULL,
    first_at DOUBLE PRECISION NOT NULL,
    times BIGINT NOT NULL DEFAULT 1,
    level {name} NOT NULL,
    kind {name} NOT NULL,
    message TEXT NOT NULL,
    detail TEXT,
    trigger {name},
    job_id BIGINT,
    span_from DOUBLE PRECISION, -- with span_to, the scheduled times that it accounts for
    span_to DOUBLE PRECISION,
    subject TEXT, -- what an audit entry or a pause is about
    changed TEXT, -- the options that an audit entry set, with "enabled" for a trigger that was switched on
    unreported BOOLEAN NOT NULL, -- an alert that no tick or daemon has printed yet
    deliver_at DOUBLE PRECISION, -- set while it waits for the alert command
    delivery_tries BIGINT NOT NULL DEFAULT 0
);
CREATE INDEX events_by_trigger ON events (trigger, id);
CREATE INDEX events_by_kind ON events (kind, id);
CREATE INDEX events_of_note ON events (level, id) WHERE level <> 'info';
CREATE INDEX events_by_age ON events (first_at) WHERE kind <> 'audit';
CREATE INDEX events_unreported ON events (id) WHERE unreported;
CREATE INDEX events_outbox ON events (deliver_at) WHERE deliver_at IS NOT NULL;

CREATE VIEW job_history AS
    SELECT id, state, trigger, process, {utc[scheduled_for]} AS scheduled_for, {utc[started_at]} AS started_at,
        {utc[ended_at]} AS ended_at, exit_code, reason, account, host, inputs, output
    FROM jobs;
CREATE VIEW item_history AS
    SELECT id, queue, state, reference, data, attempts, {utc[added_at]} AS added_at,
        {utc[ended_at]} AS ended_at, job_id, failure, reason, output
    FROM items WHERE data IS NOT NULL;
CREATE VIEW event_history AS
    SELECT id, {utc[at]} AS at, level, kind, trigger, message, detail, times FROM events;
