"""Changing settings."""

from rpatrig.engine import calendars, changes, queue_triggers
from rpatrig.engine.session import Txn
from rpatrig.model import options
from rpatrig.model.options import Given
from rpatrig.model.records import Calendar, Settings
from rpatrig.store import catalog, events, triggers

ORCHESTRATOR_NAMES = {
    "jobs-count-strategy": "Triggers.JobsCountStrategy",
    "disable-after-failures": "Triggers.DisableWhenFailedCount",
    "queue-recheck": "Queue.ProcessActivationSchedule",
    "pending-jobs-strategy": "Enable pending jobs strategy",
}


def key(text: str) -> str:
    """Our name for a setting, given ours or Orchestrator's."""
    ours = {theirs.lower(): name for name, theirs in ORCHESTRATOR_NAMES.items()}
    lowered = text.lower()
    return options.lookup(options.SETTINGS, ours.get(lowered, lowered.replace("_", "-")), "setting").name


def change(tx: Txn, given: Given, directory: str = "") -> Settings:
    old = tx.settings
    new = old._replace(**changes.read(tx, Settings, given, directory))
    if new == old:
        return old
    if new.alert_command != old.alert_command:
        new = new._replace(alert_cwd=directory or changes.current_directory(), alert_path=changes.current_path())
        if new.alert_command is None:
            events.empty_outbox(tx.db)
    tx.save_settings(new)
    if new.timezone != old.timezone:
        for calendar in catalog.having(tx.db, Calendar):
            calendars.check_zone(tx, calendar)
    if new.queue_recheck < old.queue_recheck:
        for trigger in triggers.of_queues(tx.db):
            queue_triggers.look_again_by(tx, trigger, tx.now + new.queue_recheck)
    if new.pending_jobs_strategy and not old.pending_jobs_strategy:
        tx.warn(queue_triggers.RUNNING_NOT_CAPPED)
    changes.audit(tx, "the settings were edited", changes.described(tx, old, new))
    tx.db.announce()
    return new
