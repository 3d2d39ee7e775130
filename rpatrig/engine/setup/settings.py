"""Changing settings."""

from rpatrig.engine import audit
from rpatrig.engine.setup import calendars, editing
from rpatrig.engine.transaction import Txn
from rpatrig.engine.triggers import backlog
from rpatrig.model import options
from rpatrig.model.definitions import Calendar, Settings
from rpatrig.model.options import Given
from rpatrig.store import catalog, events, incidents, triggers

ORCHESTRATOR_NAMES = {
    "jobs-count-strategy": "Triggers.JobsCountStrategy",
    "disable-after-failures": "Triggers.DisableWhenFailedCount",
    "queue-recheck": "Queue.ProcessActivationSchedule",
    "pending-jobs-strategy": "Enable pending jobs strategy",
}


def key(text: str) -> str:
    """Return our name for a setting, given ours or Orchestrator's."""
    ours = {theirs.lower(): name for name, theirs in ORCHESTRATOR_NAMES.items()}
    lowered = text.lower()
    return options.lookup(options.SETTINGS, ours.get(lowered, lowered.replace("_", "-")), "setting").name


def change(tx: Txn, given: Given, directory: str = "") -> Settings:
    old = tx.settings
    new = old._replace(**editing.read(tx, Settings, given, directory))
    if new == old:
        return old
    if new.alert_command != old.alert_command:
        new = new._replace(alert_cwd=directory or tx.caller.existing_directory(), alert_path=tx.caller.path)
        if new.alert_command is None:
            events.empty_outbox(tx.db)
        events.hasten_outbox(tx.db, tx.now)
        incidents.start_afresh(tx.db)  # The new command has heard of none of them.
    tx.save_settings(new)
    if new.timezone != old.timezone:
        for calendar in catalog.having(tx.db, Calendar):
            calendars.check_zone(tx, calendar)
    if new.queue_recheck < old.queue_recheck:
        for trigger in triggers.of_queues(tx.db):
            backlog.look_again_by(tx, trigger, tx.now + new.queue_recheck)
    if new.pending_jobs_strategy and not old.pending_jobs_strategy:
        tx.warn(backlog.RUNNING_NOT_CAPPED)
    audit.record(tx, "the settings were edited", audit.described(tx, old, new))
    tx.db.announce()
    return new
