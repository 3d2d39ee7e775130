"""The process that looks after one run of one job: starts it, times it, keeps its log, and records how it ended."""

import os
import select
import signal
import subprocess
import threading
import time
from collections.abc import Callable
from contextlib import AbstractContextManager, suppress
from math import inf
from typing import TYPE_CHECKING

from rpatrig.engine.items.worker import NotAttemptedError, Worker
from rpatrig.engine.jobs import job_control
from rpatrig.engine.scheduler import duties  # noqa: F401  Loaded now, in case rpatrig is replaced before the job ends.
from rpatrig.engine.transaction import Engine
from rpatrig.model import limits, times
from rpatrig.model.errors import FormatError, OutageError, RpatrigError
from rpatrig.model.items import Item, Outcome
from rpatrig.model.jobs import BUSINESS_FAILURE, Ending
from rpatrig.model.states import EndKind, Failure
from rpatrig.model.wording import counted
from rpatrig.runner import environment
from rpatrig.runner.job_log import ERROR, OUTPUT
from rpatrig.runner.posix import detach, job_output, recovery
from rpatrig.runner.posix.command import Command, exit_status, was_cut_off
from rpatrig.runner.posix.journal import Journal
from rpatrig.runner.posix.log_pipe import LogPipe
from rpatrig.runner.posix.run_files import KILL, SHUT_DOWN, STOP, upstream_path
from rpatrig.system import boot, fifo, shortage, users
from rpatrig.system.background_log import logged, warn
from rpatrig.system.secrets import Secrets
from rpatrig.system.users import User

if TYPE_CHECKING:
    from rpatrig.runner.posix.launcher import Assignment

_FILES_CHECKED_EVERY = 1.0
_RETRY_EVERY = 0.5
_STOP_WAITS_FOR_DATABASE = 0.2


class _StarvedError(NotAttemptedError):
    """The command could not start for now, so its job waits again."""


def _not_attempted(error: Exception) -> NotAttemptedError:
    if isinstance(error, RpatrigError):
        return NotAttemptedError(error.message)
    if not isinstance(error, OSError):
        return NotAttemptedError(f"{type(error).__name__}: {error}")
    if shortage.is_shortage(error):
        return _StarvedError(shortage.in_words(error))
    return NotAttemptedError(f"{error.filename}: {error.strerror}" if error.filename else str(error.strerror))


class Supervisor:
    def __init__(self, engine: Engine, assignment: "Assignment") -> None:
        self._engine, self._assignment = engine, assignment
        self._launch, self._files, self._pipes = assignment.launch, assignment.files, [assignment.pipe]
        self._job, self._process = job, process = self._launch.job, self._launch.process
        self._journal = Journal(
            session=os.getpid(),
            boot=boot.identity(),
            pid_namespace=boot.pid_namespace(),
            installation=assignment.token,
            created_at=job.created_at,
            run=job.runs,
            account=job.account,
            each_item=bool(process.each_item),
            item_timeout=process.item_timeout,
            env_files=[path for path in (process.env_file, self._launch.account.env_file) if path],
            max_log=job.max_log,
        )
        self._files_were_removed = False
        self._secrets = Secrets()
        self._log_pipe: LogPipe | None = None
        self._child: subprocess.Popen[bytes] | None = None
        self._worker: Worker | None = None
        self._marking: threading.Thread | None = None
        self._stopping = self._killed = self._by_operator = self._told_to_shut_down = self._timed_out = False
        self._timer_reason: str | None = None
        self._outage: str | None = None
        self._stop_at = time.monotonic() + job.stop_after if job.stop_after else inf
        self._check_files_at = time.monotonic() + _FILES_CHECKED_EVERY
        self._woken = detach.signal_pipe()

    @property
    def is_shutting_down(self) -> bool:
        """Whether the computer or container is going down, so that nothing new should begin."""
        return self._told_to_shut_down or detach.terminated()

    def supervise(self, record: Callable[[Ending], None]) -> None:
        """Run the job, and hand its ending to `record`, again and again while the database is out."""
        ending = self._run()._replace(killed=self._killed, by_operator=self._by_operator)
        signal.setitimer(signal.ITIMER_REAL, 0)
        self._restore_files()
        if self._log_pipe:
            self._log_pipe.close()
        self._log_pipe = self._worker = None
        with self._logged("read the journal", OSError):
            self._journal = self._files.read().plus(self._journal)  # `job suspend` writes there too.
        self._note(Journal(end=ending, ended_at=time.time()))
        ended = time.monotonic()
        ending = self._files.completed(ending, self._journal, self._secrets)
        if self._marking:
            self._marking.join()
        while True:
            try:
                record(ending)
                break
            except OutageError as outage:
                if not self._keep_trying(outage):
                    return
                ending = ending._replace(seconds_ago=time.monotonic() - ended)
        self._files.remove(self._journal, ending.output)

    def _logged(self, action: str, *kinds: type[Exception]) -> AbstractContextManager[None]:
        return logged(self._files.workdir, f"{action} for job {self._job.id}", *kinds)

    def _note(self, entry: Journal) -> None:
        self._journal = self._journal.plus(entry)
        with self._logged("write the journal", OSError):  # The database may still take it.
            self._files.note(entry)

    def _note_unrecorded(self) -> None:
        """Keep results that the database has not taken, for whoever records this job's end."""
        waiting = {item.claim: outcome for item, outcome in self._worker.unrecorded} if self._worker else {}
        if waiting and waiting != self._journal.unrecorded:
            self._note(Journal(unrecorded=waiting))

    def _keep_trying(self, outage: OutageError) -> bool:
        self._note_unrecorded()
        if outage.message != self._outage:
            warn(self._files.workdir, f"job {self._job.id} waits for the database: {outage.message}")
        self._outage = outage.message
        self._engine.close()
        again_at = time.monotonic() + _RETRY_EVERY
        while time.monotonic() < again_at:
            self._wait(again_at)
        return self._engine.db.is_still_installed()

    def _restore_files(self) -> None:
        """Make the run's files again if someone has cleared the work directory."""
        self._check_files_at = time.monotonic() + _FILES_CHECKED_EVERY
        files, db = self._files, self._engine.db
        if self._journal.started is None or all(map(os.path.exists, (files.pipe, files.journal, files.log))):
            return
        self._files_were_removed = True
        with self._logged("make the files again", OSError, RpatrigError):
            if db.is_still_installed():
                # The old pipe stays open: a pass that has just found it gone looks for its holder.
                self._pipes += filter(None, [files.restore(self._journal)])
                db.token = db.token or self._assignment.token
                db.location_for_jobs()
                if self._log_pipe:
                    self._log_pipe.log.restore()

    def _run(self) -> Ending:
        try:
            command = self._prepare()
            if self._process.each_item and self._job.queue is not None:
                return self._run_items(command, self._job.queue)
            return self._run_once(command)
        except _StarvedError as error:
            if self._worker and self._worker.handled:
                return Ending(exit_code=0, reason=f"it left the other items, as {error}")
            return Ending(EndKind.STARVED, reason=str(error))
        except NotAttemptedError as error:
            return Ending(EndKind.UNLAUNCHABLE, reason=f"could not start: {error}")
        except RpatrigError as error:
            self._note_unrecorded()
            if isinstance(error, FormatError):
                return Ending(exit_code=0, reason="it left the other items to a newer rpatrig")
            return Ending(EndKind.LOST, 1, f"its items could not be recorded: {error.message}")

    def _prepare(self) -> Command:
        """Do all that comes before the command's start, including the mark that forbids a second one."""
        job = self._job
        try:
            user = users.to_run_as(self._launch.account.os_user)
            own, self._secrets = environment.own_variables(self._launch)
            each_item = bool(self._process.each_item) and job.queue is not None
            self._log_pipe = LogPipe(
                self._files, job.max_log, self._secrets, user.uid, new=job.resume_at is None, each_item=each_item
            )
            self._output, self._owner = self._output_path(user), user.uid
            if not self._process.each_item:
                self._journal = self._journal._replace(output=self._output, owner=self._owner)
            self._hand_over_files(user)
            variables = environment.for_job(self._assignment.access, own, self._launch, user, self._output)
            command = Command(self._process, user, variables | self._secrets.as_variables(), self._log_pipe.for_command)
            if job.kill_after:
                from rpatrig.runner.posix import process_tree  # noqa: F401  Loaded now, and not inside the signal handler.
            self._journal = self._journal._replace(started=time.monotonic(), started_at=time.time())
            self._files.note(self._journal)
        except Exception as error:
            # Dying with no mark would return the job to pending, to be started and to die again without end.
            raise _not_attempted(error) from None
        self._files.note_firing(job, self._assignment.token)
        if job.kill_after:
            # A signal, so that it also works while we are waiting for the database.
            signal.signal(signal.SIGALRM, lambda *_: self._kill(recovery.killed_by_timer(job)))
            signal.setitimer(signal.ITIMER_REAL, job.kill_after)
        return command

    def _output_path(self, user: User) -> str:
        if user.uid == os.geteuid():
            for path in (self._files.output, upstream_path(self._files.output)):
                with suppress(FileNotFoundError):
                    os.unlink(path)
            return self._files.output
        import tempfile

        # Our own directory is closed to other users.
        scratch = tempfile.mkdtemp(prefix="rpatrig-", dir="/tmp")
        self._journal = self._journal._replace(scratch=scratch)
        os.chown(scratch, user.uid, user.gid)
        return f"{scratch}/output.json"

    def _hand_over_files(self, user: User) -> None:
        """Write what the command is to read: its own earlier output, and those of its upstreams."""
        files = {
            self._output: self._job.output and self._secrets.unmask_json(self._job.output),
            upstream_path(self._output): self._launch.upstream,
        }
        for path, text in files.items():
            if text is not None:
                with open(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "wb") as file:
                    file.write(text.encode())
                    os.fchown(file.fileno(), user.uid, -1)

    def _run_once(self, command: Command) -> Ending:
        self._obey()
        if self._stopping:
            return Ending(stopped=True, reason=self._timer_reason)
        if self._told_to_shut_down:
            raise _StarvedError("its container was stopping")
        code, words = exit_status(self._run_command(command))
        if words and self._told_to_shut_down:
            words += ", as its container was stopped"
        reason = self._timer_reason or (None if self._stopping else words)
        return Ending(exit_code=code, reason=reason, stopped=self._stopping)

    def _run_command(self, command: Command, variables: dict[str, str] | None = None, stdin: bytes = b"") -> int:
        try:
            child = self._child = command.start(variables, stdin)
        except (RpatrigError, OSError) as error:
            raise _not_attempted(error) from None
        deadline, self._timed_out = time.monotonic() + (self._process.item_timeout or inf), False
        if self._killed:
            self._kill()
        while child.poll() is None:
            self._wait(deadline)
            if time.monotonic() >= deadline and child.poll() is None:
                deadline, self._timed_out = inf, True
                self._kill_processes()
        if self._journal.told_to_stop or (child.returncode < 0 and self._job.queue is not None):
            from rpatrig.runner.posix import process_tree

            # What it started may still be finishing an item, which must not be handed out again meanwhile.
            while process_tree.members(os.getpid(), child.pid):
                self._wait(time.monotonic() + 0.05)
                if time.monotonic() >= deadline:
                    self._kill_processes()
        self._child = None
        return child.returncode

    def _wait(self, until: float) -> None:
        """Wait for anything to happen, but no longer than this, and deal with it."""
        until = min(until, self._check_files_at, inf if self._stopping else self._stop_at)
        readers = self._log_pipe.readers if self._log_pipe else []
        sources = [*self._pipes, self._woken, *readers]
        ready, _, _ = select.select(sources, [], [], max(0.0, until - time.monotonic()))
        if self._woken in ready:
            fifo.receive(self._woken)
        if self._log_pipe and (not ready or any(reader in ready for reader in readers)):
            self._log_pipe.empty()
        if time.monotonic() >= self._check_files_at:
            self._restore_files()
        self._obey()

    def _obey(self) -> None:
        requests = b"".join(map(fifo.receive, self._pipes))
        if self._journal.end:
            self._stop_at = inf
        elif KILL in requests:
            self._by_operator = self._by_operator or not self._killed
            self._kill()
        elif STOP in requests and not self._stopping:
            self._by_operator = self._stopping = True
            self._terminate()
        elif not self._stopping and time.monotonic() >= self._stop_at:
            self._stopping, self._timer_reason = True, recovery.stopped_by_timer(self._job)
            if self._child:
                self._mark_stopping(self._timer_reason)
            self._terminate()
        if SHUT_DOWN in requests:
            self._told_to_shut_down = True
            self._terminate()

    def _should_stop(self) -> bool:
        self._obey()
        return self._stopping or self.is_shutting_down

    def _mark_stopping(self, reason: str) -> None:
        """Have the job's claims come back empty. In a thread, so that a busy database holds up no signal or log."""

        def mark() -> None:
            with self._logged("record the stop", RpatrigError), self._engine.transaction("write") as tx:
                job_control.mark_stopping(tx, self._job.id, reason)

        with self._logged("start a thread", RuntimeError):
            thread = threading.Thread(target=mark)
            thread.start()
            self._marking = thread
            thread.join(_STOP_WAITS_FOR_DATABASE)

    def _terminate(self) -> None:
        """Send the command SIGTERM, once. Under --each-item it gets none, and is left to finish its item."""
        if self._child and not self._process.each_item and not self._journal.told_to_stop:
            with self._logged("send SIGTERM", OSError), suppress(ProcessLookupError):
                os.killpg(self._child.pid, signal.SIGTERM)
                os.killpg(self._child.pid, signal.SIGCONT)
            self._note(Journal(told_to_stop=True))

    def _kill(self, timer_reason: str | None = None) -> None:
        self._stopping = self._killed = True
        self._timer_reason = timer_reason or self._timer_reason
        self._kill_processes()

    def _kill_processes(self) -> None:
        from rpatrig.runner.posix import process_tree

        process_tree.kill(os.getpid())

    def _run_items(self, command: Command, queue: str) -> Ending:
        worker = self._worker = Worker(
            self._engine,
            queue,
            self._job.id,
            failure_limit=limits.FAILURES_IN_A_ROW,
            suspendable=True,
            should_stop=self._should_stop,
            keep_trying=self._keep_trying,
        )
        worker.run(lambda item: self._run_item(command, item, resumed=item.claim in worker.resumed_with))
        if self._killed:
            return Ending(exit_code=128 + signal.SIGKILL, reason=self._timer_reason, stopped=True)
        if worker.hit_failure_limit:
            cause = f"{limits.FAILURES_IN_A_ROW} attempts failed in a row"
            return Ending(EndKind.FAILURE_LIMIT, 1, f"{cause}; the other items wait for the recheck")
        if worker.failed and not worker.done:
            cause = f"{counted(worker.failed, 'attempt')} failed, and no item was done"
            return Ending(EndKind.NOTHING_DONE, 1, cause, stopped=self._stopping)
        return Ending(exit_code=0, reason=self._timer_reason, stopped=self._stopping)

    def _run_item(self, command: Command, item: Item, *, resumed: bool) -> Outcome:
        assert self._log_pipe
        variables = environment.for_item(item)
        if self._job.resume_at is not None and not resumed:  # Only the item that it kept is taken up again.
            variables |= {"RPATRIG_RESUMED": "", "RPATRIG_RESUMED_BY": ""}
            with self._logged("remove the output", OSError), suppress(FileNotFoundError):
                os.unlink(self._output)
        self._files_were_removed = False
        self._log_pipe.log.begin_item(item.id, item.attempts)
        code, words = exit_status(self._run_command(command, variables, f"{item.data}\n".encode()))
        self._log_pipe.empty(final=True)
        output, remark = self._take_output()
        if self._job.accepts(code) and not (code and (self._killed or self._timed_out)):
            return Outcome(None, remark, output)
        if self._killed:
            return Outcome(Failure.INTERRUPTED, f"job {self._job.id} was killed")
        if self._timed_out:
            limit = times.format_duration(self._process.item_timeout or 0)
            return Outcome(Failure.INTERRUPTED, f"killed after {limit} (--item-timeout)")
        said = self._log_pipe.log.latest
        last_words = job_output.last_line(said[ERROR]) or job_output.last_line(said[OUTPUT])
        reason = f"{words}: {last_words}" if last_words else words
        if code == BUSINESS_FAILURE:
            return Outcome(Failure.BUSINESS, reason, output)
        self._restore_files()  # Without its directory, a command that did its work fails on writing its output.
        is_in_doubt = was_cut_off(code) or detach.terminated() or self._files_were_removed
        return Outcome(Failure.INTERRUPTED if is_in_doubt else Failure.APPLICATION, reason, output)

    def _take_output(self) -> tuple[str | None, str | None]:
        if not os.path.lexists(self._output):
            return None, None
        output, remark = job_output.read_output(self._output, self._owner)
        with self._logged("remove the output", OSError), suppress(FileNotFoundError):
            os.unlink(self._output)
        return self._secrets.mask_json(output), remark and self._secrets.mask(remark)
