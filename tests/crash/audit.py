"""Holds what the programs say they did against what the database says happened."""

import json
import re
from collections import Counter, defaultdict

from rpatrig.engine.installation import open_engine
from rpatrig.model.states import FINAL_STATES
from rpatrig.store import events, items, jobs
from tests.crash import actors, chain_actors, chain_audit


def _lines(path):
    return [line.split() for line in path.read_text().splitlines()] if path.exists() else []


def kills(directory):
    """How many there were at each boundary, and at a random instant of each kind of process."""
    return Counter(line[-1] for line in _lines(directory / "kills"))


def _check_firings(db, all_jobs):
    for name in actors.TIME_TRIGGERS:
        created = Counter(job.scheduled_for for job in all_jobs if job.trigger == name)
        accounted = set()
        for at, merged in db.rows("SELECT scheduled_for, merged FROM firings WHERE trigger = ?", (name,)):
            accounted.update(range(int(at) - merged, int(at) + 1))
            if created[at] != actors.JOBS_PER_FIRING:
                how = "fired twice" if created[at] > actors.JOBS_PER_FIRING else "fired in part"
                yield f"{how}: {name} has {created[at]} jobs for {at}"
        if unexplained := set(range(min(accounted), max(accounted))) - accounted:
            yield f"skipped with no reason: {name} at {sorted(unexplained)}"


def _was_rejected(job):
    return job.state == "stopped" and job.reason.startswith("rejected")


def _how_it_ended(job):
    return "rejected" if _was_rejected(job) else "lost" if job.exit_code is None else "true exit status"


def _check_jobs(all_jobs, effects, log, unsupervised):
    began = Counter(int(job_id) for job_id, *_ in effects["job-began"])
    retried = {job.retry_of for job in all_jobs}
    exit_codes = {int(job_id): int(code) for job_id, code in effects["job-ended"]}
    endings = Counter((event.job_id, event.kind) for event in log)
    yield from (f"ran but is not on record: job {job_id}" for job_id in began.keys() - {job.id for job in all_jobs})
    for job in all_jobs:
        ending = "job-retried" if job.id in retried else f"job-{job.state}"
        if began[job.id] > 1:
            yield f"started twice: job {job.id}"
        if job.state not in FINAL_STATES:
            yield f"never finished: job {job.id} is {job.state}"
        elif endings[job.id, ending] != 1 or not (job.state == "successful" or job.reason):
            yield f"ended without exactly one reason: job {job.id}"
        elif _was_rejected(job):
            if began[job.id]:
                yield f"ran unapproved: job {job.id} was rejected"
        elif job.exit_code is None:
            if not job.reason.startswith("lost") or job.id not in unsupervised:
                yield f"no exit status though its supervisor lived: job {job.id} ({job.reason})"
        elif job.queue is None and job.reason != "ended by SIGKILL" and job.exit_code != exit_codes.get(job.id):
            yield f"wrong exit status: job {job.id} has {job.exit_code}, not {exit_codes.get(job.id)}"


def _check_adds(keys, effects):
    yield from (f"added twice: item {key}" for key, count in Counter(keys).items() if count > 1)
    stored = Counter(key.partition("/")[0] for key in set(keys))
    acknowledged = {batch for (batch,) in effects["added"]}
    for batch, count in effects["adding"]:
        if stored[batch] != int(count) and (stored[batch] or batch in acknowledged):
            yield f"lost: {stored[batch]} of the {count} items of add {batch} are there"


def _check_items(by_key, lines, log):
    steps = defaultdict(list)
    for kind, *words in lines:
        if kind.startswith("item-"):
            steps[words[0]].append((kind, words[1]))
    alerted = {event.message.split()[1] for event in log if event.kind in ("item-failed", "item-abandoned")}
    yield from (f"worked on but not on record: item {key}" for key in steps.keys() - by_key.keys())
    for key, item in by_key.items():
        kinds = [kind for kind, _ in steps[key]]
        if not kinds.count("item-began") <= item.attempts <= 1 + actors.RETRIES[item.queue]:
            yield f"done too often: item {item.id} began {kinds.count('item-began')} times in {item.attempts} attempts"
        for before, (kind, pid) in zip([None, *steps[key]], steps[key], strict=False):
            if kind == "item-ended" and before != ("item-began", pid):
                yield f"in two hands at once: item {item.id}"
        if item.state == "successful":
            if kinds[-1:] != ["item-ended"]:
                yield f"successful but not done: item {item.id}"
        elif item.state not in ("failed", "abandoned"):
            yield f"never finished: item {item.id} is {item.state}"
        elif not item.reason or str(item.id) not in alerted:
            yield f"given up with no alert: item {item.id}"


def _check_files(db, directory, restarts):
    if not db.spans_computers and (verdict := db.column("PRAGMA integrity_check")) != ["ok"]:
        yield f"damaged: {verdict}"
    said = (directory / "said").read_text()
    if restarts:  # Whoever has no result to keep may give up on a server that is away.
        said = re.sub(r"Error: cannot use postgresql:.*(connection|shutting down|starting up|recovery).*", "", said)
    yield from (f"said: {line}" for line in re.findall(r".*(?:Error|Traceback|is locked).*", said))
    yield from (f"crashed: {path.read_text()}" for path in directory.rglob("crashes.log"))
    yield from (f"file left behind: {path.name}" for path in directory.glob("**/run/*"))


def audit(directory, location, restarts):
    """The promises that were broken, and the figures of the run."""
    lines, effects = _lines(directory / "effects"), defaultdict(list)
    for kind, *words in lines:
        effects[kind].append(words)
    killed = {pid for pid, _ in _lines(directory / "kills")}
    unsupervised = {int(job_id) for job_id, pid in _lines(directory / "supervisors") if pid in killed}
    db = open_engine(location).db
    all_jobs, log = list(jobs.search(db)), list(events.search(db, events.Filter()))
    all_items = [item for queue in actors.RETRIES for item in items.search(db, queue, None, None, None)]
    keys = [json.loads(item.data)["key"] for item in all_items]
    fired = db.rows("SELECT trigger, scheduled_for FROM firings")
    chains = chain_audit.Evidence(lines, [job for job in all_jobs if job.trigger in chain_actors.LOCKS_OF], fired)
    problems = [
        *chains.problems(),
        *_check_firings(db, all_jobs),
        *_check_jobs(all_jobs, effects, log, unsupervised),
        *_check_adds(keys, effects),
        *_check_items(dict(zip(keys, all_items, strict=True)), lines, log),
        *_check_files(db, directory, restarts),
    ]
    figures = {
        "kills": kills(directory),
        "database restarts": restarts,
        "connections shared": Counter(how for (how,) in _lines(directory / "shared")),
        "firings": db.value("SELECT count(*) FROM firings"),
        "second firings refused": sum(event.times for event in log if "already fired" in event.message),
        "jobs": Counter(map(_how_it_ended, all_jobs)),
        "jobs put back": sum(event.kind == "job-requeued" for event in log),
        "items": Counter(item.state for item in all_items),
        **chains.figures(),
    }
    db.close()
    return problems, figures
