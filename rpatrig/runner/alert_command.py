"""Running the alert command, in a detached process so that it can hold up nothing."""

import os
import signal
from contextlib import suppress
from functools import partial

from rpatrig.engine.scheduler import alerts
from rpatrig.engine.transaction import Engine
from rpatrig.model import json_output, times
from rpatrig.model.definitions import Settings
from rpatrig.model.errors import RpatrigError
from rpatrig.model.events import Event
from rpatrig.store import events
from rpatrig.system import file_lock, shortage, surroundings, users
from rpatrig.system.background_log import logged

_LONGEST_VARIABLE = 8000


def send_due(engine: Engine) -> None:
    """Start a courier if an alert is waiting and this computer has none at work."""
    with engine.transaction("read") as tx:
        if not events.next_to_deliver(tx.db, tx.now):
            return
    os.makedirs(engine.db.workdir, 0o700, exist_ok=True)
    lock = os.open(f"{engine.db.workdir}/courier", os.O_CREAT | os.O_RDWR, 0o600)
    if not file_lock.try_acquire(lock):
        os.close(lock)
        return
    try:
        from rpatrig.runner.posix import detach

        detach.detach(engine, partial(_deliver_all, engine.db.workdir, lock), keep=lock)
    except OSError as error:
        if not shortage.is_shortage(error):  # Otherwise the next pass tries again.
            raise
    os.close(lock)


def wait_until_sent(engine: Engine) -> None:
    send_due(engine)
    with suppress(FileNotFoundError), open(f"{engine.db.workdir}/courier", "rb") as lock:
        file_lock.acquire(lock.fileno())


def send_test(engine: Engine) -> tuple[Event, str | None]:
    """Run the alert command on a test alert. Return that, and why the command failed if it did."""
    with engine.transaction("write") as tx:
        event, settings = alerts.make_test(tx), tx.settings
    if not (failure := _deliver(engine, event, settings)):
        with engine.transaction("write") as tx:
            events.hasten_outbox(tx.db, tx.now)
        send_due(engine)
    return event, failure


def _deliver_all(workdir: str, lock: int, engine: Engine) -> None:
    from rpatrig.runner.posix import detach

    # What is left stays in the outbox for the next courier.
    with logged(workdir, "deliver alerts", RpatrigError):
        while not detach.terminated():
            with engine.transaction("write") as tx:
                event, settings = alerts.take(tx), tx.settings
                if event is None:
                    # Let go before the commit, so that whoever raises the next alert can start a courier.
                    file_lock.release(lock)
                    return
            failure = _deliver(engine, event, settings)
            with engine.transaction("write") as tx:
                alerts.settle(tx, event, failure)


def _deliver(engine: Engine, event: Event, settings: Settings) -> str | None:
    """Run the command for one alert, and say why it failed, if it did."""
    import subprocess
    import tempfile

    from rpatrig.engine.reports import shapes
    from rpatrig.runner import environment
    from rpatrig.runner.posix.command import exit_status

    event = event._replace(computer=event.computer or engine.caller.computer)
    alert = shapes.alert(event, times.zone(settings.timezone))
    variables = environment.basic(users.current()) | {
        "PATH": environment.with_rpatrig(settings.alert_path),
        "RPATRIG_ALERT": str(alert["message"])[:_LONGEST_VARIABLE],
        "RPATRIG_ALERT_TEXT": str(alert["text"])[:_LONGEST_VARIABLE],
        "RPATRIG_ALERT_DETAIL": (event.detail or "")[:_LONGEST_VARIABLE],
        surroundings.IN_ALERT_COMMAND: "1",
    }
    with tempfile.TemporaryFile() as said:
        try:
            command = subprocess.Popen(
                settings.alert_command or "",
                shell=True,
                stdin=subprocess.PIPE,
                stdout=said,
                stderr=said,
                cwd=settings.alert_cwd if os.path.isdir(settings.alert_cwd) else "/",
                env=variables | environment.database(engine),
                process_group=0,
            )
            command.communicate(f"{json_output.to_json(alert)}\n".encode(), timeout=alerts.TIME_LIMIT)
        except (OSError, ValueError) as error:
            return f"it could not be started: {error}"
        except subprocess.TimeoutExpired:
            os.killpg(command.pid, signal.SIGKILL)
            command.wait()
            return f"it was killed after {times.format_duration(alerts.TIME_LIMIT)}"
        said.seek(max(0, said.seek(0, os.SEEK_END) - 500))
        last_words = said.read(500).decode(errors="replace").replace("\0", "").strip()
    _, words = exit_status(command.returncode)
    return words and "\n".join(filter(None, (words, last_words)))
