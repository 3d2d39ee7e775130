"""Two daily triggers that have fired, one with a name that is awkward to draw."""

MORNING, NINE = "2027-03-01T08:00Z", "2027-03-01T09:00Z"
ODD = '[bold]发票 "x"\\\x1b[31m'
ODD_SHOWN = '[bold]发票 "x"\\\\x1b[31m'


def fire_two(cli):
    for name in (ODD, "report"):
        cli("trigger", "add", name, "--cron", "0 9 * * *", "--", "true", now=MORNING)
    cli("tick", "--no-start", now=NINE)
