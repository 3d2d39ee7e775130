"""The process that looks after one run of one job: starts it, times it, and records how it ended."""

import os
import pwd
import select
import signal
import subprocess
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from rpatrig.engine import job_control
from rpatrig.engine.session import Engine
from rpatrig.engine.worker import NotAttemptedError, Worker
from rpatrig.model import times
from rpatrig.model.activity import Ending, Item, Launch, Outcome
from rpatrig.model.errors import RpatrigError, StorageError
from rpatrig.runner import detach, environment, recovery, run_files
from rpatrig.runner.command import Command, exit_status
from rpatrig.runner.run_files import KILL, STOP, RunFiles
from rpatrig.store import doorbell

BUSINESS_FAILURE = 65  # EX_DATAERR
FAILURES_IN_A_ROW = 5


class Supervisor:
    def __init__(self, engine: Engine, launch: Launch, files: RunFiles, pipe: int, access: dict[str, str]) -> None:
        self._engine, self._launch, self._job = engine, launch, launch.job
        self._files, self._pipe, self._access = files, pipe, access
        self._facts: dict[str, Any] = {
            "session": os.getpid(),
            "boot": recovery.boot_id(),
            "each_item": launch.process.each_item,
            "env_files": [path for path in (launch.process.env_file, launch.account.env_file) if path],
        }
        self._child: subprocess.Popen[bytes] | None = None
        self._stopping = self._killed = False
        self._timer_reason: str | None = None
        self._stop_at = time.monotonic() + self._job.stop_after if self._job.stop_after else None
        self._woken = detach.signal_pipe()

    def supervise(self, record: Callable[[Ending], None]) -> None:
        """Run the job, and hand its ending to `record`, again and again until the database takes it."""
        try:
            ending = self._run()
        except NotAttemptedError as error:
            ending = Ending("unlaunchable", reason=f"could not start: {error}")
        except RpatrigError as error:
            ending = Ending(exit_code=1, reason=f"its items could not be recorded: {error.message}")
        signal.setitimer(signal.ITIMER_REAL, 0)
        with suppress(OSError):  # The database may still take it.
            self._files.note(end=ending, ended_at=time.time())
        ended = time.monotonic()
        ending = self._files.completed(ending, self._facts)
        while True:
            try:
                record(ending)
                break
            except StorageError:
                if not self._keep_trying():
                    return
                ending = ending._replace(seconds_ago=time.monotonic() - ended)
        self._files.remove(self._facts)

    def _keep_trying(self) -> bool:
        self._engine.close()
        time.sleep(0.5)
        return os.path.exists(self._files.journal)

    def _run(self) -> Ending:
        command = self._prepare()
        if self._job.kill_after:
            from rpatrig.runner import sessions  # noqa: F401  Loaded now, and not inside the signal handler.

            # A signal, so that it also works while we are waiting for the database.
            signal.signal(signal.SIGALRM, lambda *_: self._kill(recovery.killed_by_timer(self._job)))
            signal.setitimer(signal.ITIMER_REAL, self._job.kill_after)
        if self._launch.process.each_item and self._job.queue is not None:
            return self._run_items(command, self._job.queue)
        if self._should_stop(on_shutdown=False):
            return Ending(stopped=True, reason=self._timer_reason)
        code, words = exit_status(self._run_command(command))
        reason = self._timer_reason or (None if self._stopping else words)
        return Ending(exit_code=code, reason=reason, stopped=self._stopping)

    def _prepare(self) -> Command:
        """All that comes before the command's start. The last step is the mark that forbids a second one."""
        try:
            flags = os.O_WRONLY | os.O_CREAT | os.O_APPEND | (0 if self._job.resume_at else os.O_TRUNC)
            self._log = os.open(self._files.log, flags, 0o600)
            user = environment.user_of(self._launch.account.os_user)
            self._output, self._owner = self._output_path(user), user.pw_uid
            if not self._launch.process.each_item:
                self._facts |= {"output": self._output, "owner": self._owner}
            self._hand_back_output(user)
            variables = environment.for_job(self._access, self._launch, user, self._output)
            command = Command(self._launch.process, user, variables, self._log)
            self._files.note(**self._facts, started=time.monotonic())
        except RpatrigError as error:
            raise NotAttemptedError(error.message) from None
        except OSError as error:
            raise NotAttemptedError(f"{error.filename or self._files.workdir}: {error.strerror}") from None
        except Exception as error:
            # Dying with no mark would return the job to pending, to be started and to die again without end.
            raise NotAttemptedError(f"{type(error).__name__}: {error}") from None
        return command

    def _output_path(self, user: pwd.struct_passwd) -> str:
        if user.pw_uid == os.geteuid():
            with suppress(FileNotFoundError):
                os.unlink(self._files.output)
            return self._files.output
        import tempfile

        # Our own directory is closed to other users.
        scratch = self._facts["scratch"] = tempfile.mkdtemp(prefix="rpatrig-", dir="/tmp")
        os.chown(scratch, user.pw_uid, user.pw_gid)
        return f"{scratch}/output.json"

    def _hand_back_output(self, user: pwd.struct_passwd) -> None:
        if self._job.output is not None:
            with open(os.open(self._output, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "wb") as file:
                file.write(self._job.output.encode())
                os.fchown(file.fileno(), user.pw_uid, -1)

    def _run_command(self, command: Command, variables: dict[str, str] | None = None, stdin: bytes = b"") -> int:
        try:
            child = self._child = command.start(variables, stdin)
        except RpatrigError as error:
            raise NotAttemptedError(error.message) from None
        if self._killed:
            self._kill()
        while child.poll() is None:
            self._wait(None)
        told_to_stop = self._stopping and not self._launch.process.each_item
        if told_to_stop or (child.returncode < 0 and self._job.queue is not None):
            from rpatrig.runner import sessions

            # What it started may still be finishing an item, which must not be handed out again meanwhile.
            while sessions.members(os.getpid(), child.pid):
                self._wait(0.05)
        return child.returncode

    def _wait(self, longest: float | None) -> None:
        if self._stop_at is not None and not self._stopping:
            longest = min(longest or times.DAY, max(0.0, self._stop_at - time.monotonic()))
        ready, _, _ = select.select([self._pipe, self._woken], [], [], longest)
        if self._woken in ready:
            doorbell.receive(self._woken)
        self._obey()

    def _obey(self) -> None:
        requests = doorbell.receive(self._pipe)
        if KILL in requests:
            self._kill()
        elif STOP in requests:
            self._stop()
        if not self._stopping and self._stop_at is not None and time.monotonic() >= self._stop_at:
            self._timer_reason = recovery.stopped_by_timer(self._job)
            with suppress(RpatrigError), self._engine.transaction("write") as tx:
                job_control.mark_stopping(tx, self._job.id, self._timer_reason)
            self._stop()

    def _should_stop(self, *, on_shutdown: bool = True) -> bool:
        """Safe inside a transaction, unlike `_obey`."""
        if doorbell.receive(self._pipe):
            self._stopping = True
        elif not self._stopping and self._stop_at is not None and time.monotonic() >= self._stop_at:
            self._stopping, self._timer_reason = True, recovery.stopped_by_timer(self._job)
        return self._stopping or (on_shutdown and detach.terminated())

    def _stop(self) -> None:
        if not self._stopping and self._child and not self._launch.process.each_item:
            with suppress(OSError):
                os.killpg(self._child.pid, signal.SIGTERM)
            with suppress(OSError):
                self._files.note(told_to_stop=True)
        self._stopping = True

    def _kill(self, timer_reason: str | None = None) -> None:
        from rpatrig.runner import sessions

        self._stopping = self._killed = True
        self._timer_reason = timer_reason or self._timer_reason
        sessions.kill(os.getpid())

    def _run_items(self, command: Command, queue: str) -> Ending:
        worker = Worker(
            self._engine,
            queue,
            self._job.id,
            failure_limit=FAILURES_IN_A_ROW,
            suspendable=True,
            should_stop=self._should_stop,
            keep_trying=self._keep_trying,
        )
        worker.run(lambda item: self._run_item(command, item, resumed=item.claim in worker.resumed_with))
        if self._killed:
            return Ending(exit_code=128 + signal.SIGKILL, reason=self._timer_reason, stopped=True)
        if worker.tripped:
            return Ending(
                "tripped", 1, f"{FAILURES_IN_A_ROW} attempts failed in a row; the other items wait for the recheck"
            )
        return Ending(exit_code=0, reason=self._timer_reason, stopped=self._stopping)

    def _run_item(self, command: Command, item: Item, *, resumed: bool) -> Outcome:
        variables = environment.for_item(item)
        if self._job.resume_at is not None and not resumed:  # Only the item that it kept is taken up again.
            variables["RPATRIG_RESUMED"] = ""
            with suppress(OSError):
                os.unlink(self._output)
        log_start = os.fstat(self._log).st_size
        code, words = exit_status(self._run_command(command, variables, f"{item.data}\n".encode()))
        output = remark = None
        if os.path.lexists(self._output):
            output, remark = run_files.read_output(self._output, self._owner)
            with suppress(OSError):
                os.unlink(self._output)
        if code == 0:
            return Outcome(None, remark, output)
        if self._killed:
            return Outcome("interrupted", f"job {self._job.id} was killed")
        last_words = run_files.read_tail(self._files.log, self._facts, log_start).strip().rpartition("\n")[2][-500:]
        reason = f"{words}: {last_words}" if last_words else words
        return Outcome("business" if code == BUSINESS_FAILURE else "application", reason, output)
