"""The sizes past which input is refused."""

ITEM_BYTES = 1024 * 1024
JSON_DEPTH = 100
INPUT_BYTES = 64 * 1024
NAME_LENGTH = 100
REFERENCE_LENGTH = 128
JOBS_PER_FIRING = 10_000
BACKFILL_RUNS = 1000
CALENDAR_BYTES = 20 * 1024 * 1024
CALENDAR_DAYS = 100_000
SETUP_BYTES = 50 * 1024 * 1024
LOG_BYTES = 20_000_000  # the default of --max-log
FAILURES_IN_A_ROW = 5  # the failed items after which a worker stops
