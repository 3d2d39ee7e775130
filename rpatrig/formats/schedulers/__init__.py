"""Other schedulers' files: crontabs, systemd units and Orchestrator's schedules."""
