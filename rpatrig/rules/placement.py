"""Where a job can run, and under which account."""

from collections import Counter
from typing import NamedTuple

from rpatrig.model.definitions import DEFAULT, Account, Host, Machine, folders_of
from rpatrig.model.wording import quoted


class Fleet(NamedTuple):
    """The accounts and machines, by name."""

    accounts: dict[str, Account]
    machines: dict[str, Machine]

    def accounts_in(self, folder: str) -> list[str]:
        """Return the names of the accounts that are assigned to a folder."""
        return [name for name, account in self.accounts.items() if folder in folders_of(account)]

    def machines_for(self, folder: str, machine: str) -> list[str]:
        """Return the machines with a runtime that a job in this folder may use, given the one that it names."""
        return [
            name
            for name, candidate in self.machines.items()
            if machine in ("", name) and candidate.runtimes and folder in folders_of(candidate)
        ]

    def why_unservable(self, folder: str, machine: str) -> str | None:
        """Return why no host could ever run such a job, or None if one could."""
        if not self.accounts_in(folder):
            return f"folder {quoted(folder)} has no account"
        if self.machines_for(folder, machine):
            return None
        if machine:
            return f"machine {quoted(machine)} has no runtimes for folder {quoted(folder)}"
        return f"folder {quoted(folder)} has no machine with a runtime"

    def fits(self, host: Host, folder: str, machine: str, host_name: str) -> bool:
        """Return whether `host` may run a job in this folder, given the machine and host that the job names."""
        return host_name in ("", host.name) and host.machine in self.machines_for(folder, machine)

    def open_accounts(self, folder: str) -> list[str]:
        """Return the accounts for jobs that name none. One with secrets is among them only if there is no other."""
        names = self.accounts_in(folder)
        return [name for name in names if self.accounts[name].is_shared] or names

    def least_busy_account(self, folder: str, busy: Counter[str]) -> str:
        return min(self.open_accounts(folder), key=lambda name: (busy[name], name != DEFAULT, name))
