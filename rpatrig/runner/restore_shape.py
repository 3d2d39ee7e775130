"""What `restore` found, as JSON."""

from rpatrig.engine.reports import shapes
from rpatrig.model import times
from rpatrig.model.json_output import Document
from rpatrig.runner.restore import Restored


def as_json(restored: Restored) -> Document:
    zone = times.zone(restored.timezone)
    return {
        "path": restored.path,
        "replaced_path": restored.replaced_path,
        "paused": True,
        "jobs": [
            {"id": job.id, "trigger": job.trigger, "state": job.state, "before_restore": before, "ran_here": ran_here}
            for job, before, ran_here in restored.jobs
        ],
        "items": [
            {
                "id": item.id,
                "queue": item.queue,
                "reference": item.reference,
                "state": item.state,
                "before_restore": was,
            }
            for item, was in restored.items
        ],
        "missed": [shapes.event(event, zone) for event in restored.missed],
        "compared": restored.compared,
        "forgotten_items": [item._asdict() for item in restored.forgotten_items],
        "forgotten_jobs": [each._asdict() for each in restored.forgotten_jobs],
        "enabled_again": restored.enabled_again,
    }
