"""`simulate`, as a user runs it."""

import pytest

PUBLISHED = "--items 60 --rate 3 --item-time 1s --min-items 31 --max-jobs 3 --items-per-job 10"
THOUSAND = "--min-items 1 --max-jobs 1000 --items-per-job 1"


def queue(cli, options):
    return cli.json("simulate", "queue", *options.split())


@pytest.mark.parametrize(
    ("more", "starts", "finished"),
    [
        ("--scale-by arrivals", [11, 15, 19], 35),
        ("--scale-by arrivals --one-by-one", [11, 14, 17], 34),
        ("", [11, 15], 43),
    ],
)
def test_published_timeline_under_each_reading(cli, more, starts, finished):
    result = queue(cli, f"{PUBLISHED} {more}")
    assert (result["job_starts"], result["finished_at"]) == (starts, finished)
    assert result["runtime_used"] == 60


@pytest.mark.parametrize(
    ("pending", "strategy", "capacity", "to_create"),
    [
        (600, "--pending-jobs-strategy", 400, 100),
        (600, "--no-pending-jobs-strategy", 200, 0),
        (700, "--pending-jobs-strategy", 300, 0),
        (700, "", 100, 0),
    ],
)
def test_formula_gives_the_manuals_thousand_job_examples(cli, pending, strategy, capacity, to_create):
    load = f"--new 700 --pending {pending} --running 200"
    result = cli.json("simulate", "formula", *f"{load} {THOUSAND} {strategy}".split())
    assert (result["capacity"], result["desired"], result["to_create"]) == (capacity, 700, to_create)


def test_formula_shows_its_working_and_counts_arrivals(cli):
    options = "--new 45 --running 2 --added 12 --scale-by arrivals --min-items 31 --max-jobs 3 --items-per-job 10"
    shown = cli("simulate", "formula", *options.split()).stdout
    assert "desired = 1 + (45 new - 31) // 10 = 2" in shown
    assert "by arrivals = 12 added // 10 = 1" in shown
    assert "would create 1 job." in shown


def test_waits_and_runtime_include_the_startup(cli):
    result = queue(cli, "--items 4 --item-time 10s --startup 5s")
    assert (result["mean_wait"], result["max_wait"]) == (20, 35)
    assert (result["finished_at"], result["runtime_used"], result["peak_backlog"]) == (45, 45, 4)


def test_jobs_beyond_the_runtimes_start_late_and_find_nothing(cli):
    result = queue(cli, "--items 4 --item-time 10s --max-jobs 4 --items-per-job 1 --runtimes 2")
    assert (result["job_starts"], result["peak_running"], result["idle_jobs"]) == ([0, 0, 20, 20], 2, 2)


def test_stranded_items_are_reported_and_never_finish(cli):
    options = "--items 5 --item-time 1s --min-items 10"
    result = queue(cli, options)
    assert (result["items_left"], result["finished_at"], result["job_starts"]) == (5, None, [])
    assert "leaves 5 items undone" in cli("simulate", "queue", *options.split()).stderr
    assert queue(cli, f"{options} --max-wait 2h")["job_starts"] == [7200]


def test_items_wait_for_the_window_to_open(cli):
    assert queue(cli, "--items 5 --item-time 1s --window 08:00-18:00 --start 6:30")["job_starts"] == [5400]


def test_a_window_that_no_recheck_meets_ends_the_simulation(cli):
    options = "--items 1 --item-time 1s --window 08:05-08:10 --no-reassess --json"
    assert "stops after a year" in cli("simulate", "queue", *options.split()).stderr


def test_compare_runs_every_combination(cli):
    results = queue(cli, f"{PUBLISHED} --compare scale-by=arrivals,backlog --compare runtimes=1,3")
    assert [(r["options"]["scale_by"], r["workload"]["runtimes"], r["finished_at"]) for r in results] == [
        ("arrivals", 1, 71),
        ("arrivals", 3, 35),
        ("backlog", 1, 71),
        ("backlog", 3, 43),
    ]


def test_a_compared_option_may_be_the_one_that_another_needs(cli):
    results = queue(cli, "--items 20 --item-time 1s --max-jobs 4 --compare items-per-job=5,10")
    assert [result["jobs_started"] for result in results] == [4, 2]


@pytest.mark.parametrize(
    ("options", "status", "cause"),
    [
        ("--items 5 --max-jobs 3", 1, "--max-jobs above 1 needs --items-per-job"),
        ("--items 5 --compare min-items=1,0", 1, "--min-items: 0 is out of range"),
        ("--items 5 --compare maxjobs=1,2", 2, 'Did you mean "max-jobs"?'),
        ("--items 5 --compare max-jobs", 2, "is not OPTION=V,V"),
        ("--items 5 --compare scale-by=[bold]\x1b[31m中", 1, '"[bold]\\x1b[31m中" is not a choice'),
        ("--items 5 --compare min-items=1,2,3,4 --compare runtimes=1,2,3,4", 1, "16 runs, over the limit"),
        ("--items 1000001", 1, "from 1 to 1,000,000"),
        ("--items 600000 --compare min-items=1,2", 1, "1,200,000 items in all"),
        ("--items 5 --rate 0", 1, "is not a rate"),
        ("--items 5 --rate 1 --over 1h", 2, "cannot be combined"),
        ("--items 500 --rate 0.000001", 1, "the arrivals would take over the limit"),
        ("--items 5 --startup 400d", 1, "the work would take over the limit"),
        ("--items 5 --runtimes 0", 1, "--runtimes: 0 is out of range"),
        ("", 2, "missing option --items"),
    ],
)
def test_wrong_or_absurd_input_is_refused_with_its_cause(cli, options, status, cause):
    assert cause in cli.refused("simulate", "queue", "--item-time", "1s", *options.split(), status=status)


def test_a_day_of_ten_thousand_items_is_worked_off(cli):
    result = queue(cli, "--items 10000 --over 1d --item-time 20s --max-jobs 4 --items-per-job 50")
    assert (result["items_done"], result["runtime_used"]) == (10_000, 200_000)
    assert 86_400 < result["finished_at"] < 86_400 + 20 * result["peak_backlog"]
