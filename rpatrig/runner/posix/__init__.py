"""Running jobs with what POSIX offers: forks, sessions, signals and named pipes."""
