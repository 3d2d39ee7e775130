BEGIN TRANSACTION;
CREATE TABLE accounts (name TEXT PRIMARY KEY, os_user TEXT, env_file TEXT, folders TEXT NOT NULL);
INSERT INTO "accounts" VALUES('default',NULL,NULL,'["default"]');
INSERT INTO "accounts" VALUES('erp',NULL,'@HOME@/erp.env','["default", "finance"]');
INSERT INTO "accounts" VALUES('payroll','nobody',NULL,'["finance"]');
CREATE TABLE attempts (
    item_id BIGINT NOT NULL,
    number BIGINT NOT NULL,
    job_id BIGINT,
    claimed_at DOUBLE PRECISION,
    ended_at DOUBLE PRECISION,
    state TEXT NOT NULL,
    failure TEXT,
    reason TEXT,
    PRIMARY KEY (item_id, number)
);
INSERT INTO "attempts" VALUES(4,1,1,1803888000.0,1803888000.0,'failed','application','exit status 1: the bank''s site is down');
INSERT INTO "attempts" VALUES(4,2,10,1803888360.0,1803888360.0,'failed','application','exit status 1: the bank''s site is down');
INSERT INTO "attempts" VALUES(7,1,NULL,1803888720.0,1803888720.0,'postponed',NULL,NULL);
INSERT INTO "attempts" VALUES(8,1,NULL,1803888720.0,1803888720.0,'failed','application','délai dépassé');
CREATE TABLE calendar_days (
    calendar TEXT NOT NULL REFERENCES calendars (name),
    day TEXT NOT NULL,
    name TEXT NOT NULL,
    working BOOLEAN NOT NULL,
    PRIMARY KEY (calendar, day)
);
INSERT INTO "calendar_days" VALUES('büro','2027-03-02','Betriebsausflug nach Köln',0);
INSERT INTO "calendar_days" VALUES('büro','2027-12-24','Noël',0);
INSERT INTO "calendar_days" VALUES('büro','2027-12-25','Noël',0);
INSERT INTO "calendar_days" VALUES('büro','2027-12-26','Noël',0);
INSERT INTO "calendar_days" VALUES('büro','2027-03-06','补班',1);
CREATE TABLE calendars (name TEXT PRIMARY KEY, timezone TEXT, weekend TEXT);
INSERT INTO "calendars" VALUES('BankHoliday',NULL,NULL);
INSERT INTO "calendars" VALUES('büro','Europe/Berlin','sat,sun');
CREATE TABLE events (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    at DOUBLE PRECISION NOT NULL,
    first_at DOUBLE PRECISION NOT NULL,
    times BIGINT NOT NULL DEFAULT 1,
    level TEXT NOT NULL,
    kind TEXT NOT NULL,
    message TEXT NOT NULL,
    detail TEXT,
    trigger TEXT,
    job_id BIGINT,
    span_from DOUBLE PRECISION, -- with span_to, the scheduled times that it accounts for
    span_to DOUBLE PRECISION,
    subject TEXT, -- what an audit entry or a pause is about
    changed TEXT, -- the options that an audit entry set, with "enabled" for a trigger that was switched on
    unreported BOOLEAN NOT NULL, -- an alert that no tick or daemon has printed yet
    deliver_at DOUBLE PRECISION, -- set while it waits for the alert command
    delivery_tries BIGINT NOT NULL DEFAULT 0
);
INSERT INTO "events" VALUES(1,1803886200.0,1803886200.0,1,'info','audit','the settings were edited by @USER@','timezone: "UTC" -> "Europe/Berlin"',NULL,NULL,NULL,NULL,NULL,NULL,0,NULL,0);
INSERT INTO "events" VALUES(2,1803886200.0,1803886200.0,1,'info','audit','the settings were edited by @USER@','jobs-count-strategy: "per-process" -> "no-limit"',NULL,NULL,NULL,NULL,NULL,NULL,0,NULL,0);
INSERT INTO "events" VALUES(3,1803886200.0,1803886200.0,1,'info','audit','the settings were edited by @USER@','pending-jobs-strategy: false -> true',NULL,NULL,NULL,NULL,NULL,NULL,0,NULL,0);
INSERT INTO "events" VALUES(4,1803886200.0,1803886200.0,1,'info','audit','the settings were edited by @USER@','queue-recheck: "30m" -> "45m"',NULL,NULL,NULL,NULL,NULL,NULL,0,NULL,0);
INSERT INTO "events" VALUES(5,1803886200.0,1803886200.0,1,'info','audit','the settings were edited by @USER@','misfire-grace: "15m" -> "20m"',NULL,NULL,NULL,NULL,NULL,NULL,0,NULL,0);
INSERT INTO "events" VALUES(6,1803886200.0,1803886200.0,1,'info','audit','the settings were edited by @USER@','disable-after-failures: 10 -> 2',NULL,NULL,NULL,NULL,NULL,NULL,0,NULL,0);
INSERT INTO "events" VALUES(7,1803886200.0,1803886200.0,1,'info','audit','the settings were edited by @USER@','disable-after-failing-for: "1d" -> "1h"',NULL,NULL,NULL,NULL,NULL,NULL,0,NULL,0);
INSERT INTO "events" VALUES(8,1803886200.0,1803886200.0,1,'info','audit','the settings were edited by @USER@','host-timeout: "10m" -> "15m"',NULL,NULL,NULL,NULL,NULL,NULL,0,NULL,0);
INSERT INTO "events" VALUES(9,1803886200.0,1803886200.0,1,'info','audit','the settings were edited by @USER@','keep-history: "90d" -> "400d"',NULL,NULL,NULL,NULL,NULL,NULL,0,NULL,0);
INSERT INTO "events" VALUES(10,1803886200.0,1803886200.0,1,'info','audit','folder "finance" was added by @USER@',NULL,NULL,NULL,NULL,NULL,'folder "finance"',NULL,0,NULL,0);
INSERT INTO "events" VALUES(11,1803886200.0,1803886200.0,1,'info','audit','account "erp" was added by @USER@','env-file: "@HOME@/erp.env"
folder: ["default", "finance"]',NULL,NULL,NULL,NULL,'account "erp"',NULL,0,NULL,0);
INSERT INTO "events" VALUES(12,1803886200.0,1803886200.0,1,'info','audit','account "payroll" was added by @USER@','os-user: "nobody"
folder: ["finance"]',NULL,NULL,NULL,NULL,'account "payroll"',NULL,0,NULL,0);
INSERT INTO "events" VALUES(13,1803886200.0,1803886200.0,1,'info','audit','machine "default" was edited by @USER@','runtimes: 8 -> 12',NULL,NULL,NULL,NULL,'machine "default"','runtimes',0,NULL,0);
INSERT INTO "events" VALUES(14,1803886200.0,1803886200.0,1,'info','audit','machine "bank" was added by @USER@','runtimes: 2
folder: ["finance"]',NULL,NULL,NULL,NULL,'machine "bank"',NULL,0,NULL,0);
INSERT INTO "events" VALUES(15,1803886200.0,1803886200.0,1,'info','audit','machine "default" was edited by @USER@','folder: ["default"] -> ["default", "finance"]',NULL,NULL,NULL,NULL,'machine "default"','folder',0,NULL,0);
INSERT INTO "events" VALUES(16,1803886200.0,1803886200.0,1,'info','audit','host "bank-1" was added by @USER@','machine: "bank"',NULL,NULL,NULL,NULL,'host "bank-1"',NULL,0,NULL,0);
INSERT INTO "events" VALUES(17,1803886200.0,1803886200.0,1,'info','audit','host "bank-2" was added by @USER@','machine: "bank"',NULL,NULL,NULL,NULL,'host "bank-2"',NULL,0,NULL,0);
INSERT INTO "events" VALUES(18,1803886200.0,1803886200.0,1,'info','paused','Paused host "bank-2"',NULL,NULL,NULL,NULL,NULL,'bank-2',NULL,0,NULL,0);
INSERT INTO "events" VALUES(19,1803886200.0,1803886200.0,1,'info','audit','calendar "büro" was added by @USER@','timezone: "Europe/Berlin"
weekend: "sat,sun"',NULL,NULL,NULL,NULL,'calendar "büro"',NULL,0,NULL,0);
INSERT INTO "events" VALUES(20,1803886200.0,1803886200.0,1,'info','audit','calendar "büro": 1 non-working day (2027-03-02) added by @USER@','2027-03-02 Betriebsausflug nach Köln',NULL,NULL,NULL,NULL,'calendar "büro"','days',0,NULL,0);
INSERT INTO "events" VALUES(21,1803886200.0,1803886200.0,1,'info','audit','calendar "büro": 3 non-working days (2027-12-24, 2027-12-25, 2027-12-26) added by @USER@','2027-12-24 Noël
2027-12-25 Noël
2027-12-26 Noël',NULL,NULL,NULL,NULL,'calendar "büro"','days',0,NULL,0);
INSERT INTO "events" VALUES(22,1803886200.0,1803886200.0,1,'info','audit','calendar "büro": 1 make-up working day (2027-03-06) added by @USER@','2027-03-06 补班',NULL,NULL,NULL,NULL,'calendar "büro"','days',0,NULL,0);
INSERT INTO "events" VALUES(23,1803886200.0,1803886200.0,1,'info','audit','queue "invoices" was added by @USER@','unique: true
retries: 2
retry-delay: "5m"
claim-timeout: "2h"
keep: "30d"
folder: ["finance"]',NULL,NULL,NULL,NULL,'queue "invoices"',NULL,0,NULL,0);
INSERT INTO "events" VALUES(24,1803886200.0,1803886200.0,1,'info','audit','queue "by-hand" was added by @USER@',NULL,NULL,NULL,NULL,NULL,'queue "by-hand"',NULL,0,NULL,0);
INSERT INTO "events" VALUES(25,1803886200.0,1803886200.0,1,'info','audit','queue "transfers" was added by @USER@','retries: 1',NULL,NULL,NULL,NULL,'queue "transfers"',NULL,0,NULL,0);
INSERT INTO "events" VALUES(26,1803886200.0,1803886200.0,1,'info','audit','process "note" was added by @USER@','shell: "echo \"$RPATRIG_TRIGGER\" >> ran; echo \"Grüße, $RPATRIG_INPUT_TO\""
cwd: "@HOME@"
env: (set)
input: {"to": "Zoë"}
priority: "low"',NULL,NULL,NULL,NULL,'process "note"',NULL,0,NULL,0);
INSERT INTO "events" VALUES(27,1803886200.0,1803886200.0,1,'info','audit','process "pay" was added by @USER@','command: ["sh", "pay.sh"]
cwd: "@HOME@"
env-file: "@HOME@/erp.env"
each-item: true
folder: "finance"
stop-after: "1h"
kill-after: "2h"',NULL,NULL,NULL,NULL,'process "pay"',NULL,0,NULL,0);
INSERT INTO "events" VALUES(28,1803886200.0,1803886200.0,1,'info','audit','process "slow" was added by @USER@','command: ["sh", "slow.sh"]
cwd: "@HOME@"',NULL,NULL,NULL,NULL,'process "slow"',NULL,0,NULL,0);
INSERT INTO "events" VALUES(29,1803886200.0,1803886200.0,1,'info','audit','process "item-log" was added by @USER@','shell: "echo \"logged $RPATRIG_ITEM_ID\""
package: "@HOME@/package"
cwd: "@HOME@/package"
each-item: true',NULL,NULL,NULL,NULL,'process "item-log"',NULL,0,NULL,0);
INSERT INTO "events" VALUES(30,1803886200.0,1803886200.0,1,'info','audit','queue "inbox" was added by @USER@',NULL,NULL,NULL,NULL,NULL,'queue "inbox"',NULL,0,NULL,0);
INSERT INTO "events" VALUES(31,1803886200.0,1803886200.0,1,'info','audit','trigger "log-new-items" was added by @USER@','process: "item-log"
queue: "inbox"
timezone: "Europe/Berlin"','log-new-items',NULL,NULL,NULL,'trigger "log-new-items"',NULL,0,NULL,0);
INSERT INTO "events" VALUES(32,1803886200.0,1803886200.0,1,'info','empty','No job: no item is waiting','evaluated as the trigger was created
desired = 0, as 0 new < 1
covering = 0 pending = 0
capacity = 1 - 0 = 1
to create = max(0, min(0 - 0, 1)) = 0','log-new-items',NULL,NULL,NULL,NULL,NULL,0,NULL,0);
INSERT INTO "events" VALUES(33,1803886200.0,1803886200.0,1,'info','audit','trigger "report" was added by @USER@','process: "note"
cron: "0 9 * * *"
timezone: "Europe/Berlin"
calendar: "büro"
input: {"to": "José"}
alert-running: "3h"','report',NULL,NULL,NULL,'trigger "report"',NULL,0,NULL,0);
INSERT INTO "events" VALUES(34,1803886200.0,1803886200.0,1,'info','audit','trigger "month-end" was added by @USER@','process: "note"
cron: "0 0 18 * * ?"
timezone: "Europe/Berlin"
calendar: "büro"
working-day: -1','month-end',NULL,NULL,NULL,'trigger "month-end"',NULL,0,NULL,0);
INSERT INTO "events" VALUES(35,1803886200.0,1803886200.0,1,'info','audit','trigger "moved" was added by @USER@','process: "note"
cron: "30 9 2 * *"
timezone: "Europe/Berlin"
calendar: "büro"
misfire: "once"
on-holiday: "next"','moved',NULL,NULL,NULL,'trigger "moved"',NULL,0,NULL,0);
INSERT INTO "events" VALUES(36,1803886200.0,1803886200.0,1,'info','audit','trigger "sync" was added by @USER@','process: "note"
every: "12h"
timezone: "Europe/Berlin"
jobs: 2
strategy: "per-trigger"
start-at: "2027-03-01T09:00:00+01:00"','sync',NULL,NULL,NULL,'trigger "sync"',NULL,0,NULL,0);
INSERT INTO "events" VALUES(37,1803886200.0,1803886200.0,1,'info','audit','trigger "once-東京" was added by @USER@','process: "note"
at: "2027-03-01T09:00:00+01:00"
timezone: "Asia/Tokyo"
priority: "high"','once-東京',NULL,NULL,NULL,'trigger "once-東京"',NULL,0,NULL,0);
INSERT INTO "events" VALUES(38,1803886200.0,1803886200.0,1,'info','audit','trigger "off-by-hand" was added by @USER@','process: "note"
every: "1h"
timezone: "Europe/Berlin"','off-by-hand',NULL,NULL,NULL,'trigger "off-by-hand"',NULL,0,NULL,0);
INSERT INTO "events" VALUES(39,1803886200.0,1803886200.0,1,'info','audit','trigger "off-by-hand" was edited by @USER@','disabled: false -> true','off-by-hand',NULL,NULL,NULL,'trigger "off-by-hand"','disabled',0,NULL,0);
INSERT INTO "events" VALUES(40,1803886200.0,1803886200.0,1,'info','audit','trigger "added-off" was added by @USER@','process: "note"
every: "1h"
timezone: "Europe/Berlin"
disabled: true','added-off',NULL,NULL,NULL,'trigger "added-off"','disabled',0,NULL,0);
INSERT INTO "events" VALUES(41,1803886200.0,1803886200.0,1,'info','audit','trigger "expired" was added by @USER@','process: "note"
every: "1d"
timezone: "Europe/Berlin"
disable-at: "2027-03-01T12:00:00+01:00"','expired',NULL,NULL,NULL,'trigger "expired"',NULL,0,NULL,0);
INSERT INTO "events" VALUES(42,1803886200.0,1803886200.0,1,'info','audit','trigger "expiring" was added by @USER@','process: "note"
cron: "0 0 1 * *"
timezone: "Europe/Berlin"
disable-at: "2028-01-01T00:00:00+01:00"','expiring',NULL,NULL,NULL,'trigger "expiring"',NULL,0,NULL,0);
INSERT INTO "events" VALUES(43,1803886200.0,1803886200.0,1,'info','audit','process "faulty" was added by @USER@','shell: "echo ''Fehler: ß'' >&2; exit 3"
cwd: "@HOME@"',NULL,NULL,NULL,NULL,'process "faulty"',NULL,0,NULL,0);
INSERT INTO "events" VALUES(44,1803886200.0,1803886200.0,1,'info','audit','trigger "faulty" was added by @USER@','process: "faulty"
cron: "0 9 * * *"
timezone: "Europe/Berlin"
disable-after-faults: 1','faulty',NULL,NULL,NULL,'trigger "faulty"',NULL,0,NULL,0);
INSERT INTO "events" VALUES(45,1803886200.0,1803886200.0,1,'info','audit','process "unlaunchable" was added by @USER@','command: ["./gone.sh"]
cwd: "@HOME@"',NULL,NULL,NULL,NULL,'process "unlaunchable"',NULL,0,NULL,0);
INSERT INTO "events" VALUES(46,1803886200.0,1803886200.0,1,'info','audit','trigger "unlaunchable" was added by @USER@','process: "unlaunchable"
cron: "0 9 * * *"
timezone: "Europe/Berlin"
jobs: 2','unlaunchable',NULL,NULL,NULL,'trigger "unlaunchable"',NULL,0,NULL,0);
INSERT INTO "events" VALUES(47,1803886200.0,1803886200.0,1,'info','audit','process "mapped" was added by @USER@','shell: "echo \"$RPATRIG_TRIGGER\" >> ran; echo \"Grüße, $RPATRIG_INPUT_TO\""
cwd: "@HOME@"
folder: "finance"',NULL,NULL,NULL,NULL,'process "mapped"',NULL,0,NULL,0);
INSERT INTO "events" VALUES(48,1803886200.0,1803886200.0,1,'info','audit','trigger "mapped" was added by @USER@','process: "mapped"
at: "2030-01-01T00:00:00+01:00"
timezone: "Europe/Berlin"
map: ["erp:bank:bank-1", "payroll:bank"]','mapped',NULL,NULL,NULL,'trigger "mapped"',NULL,0,NULL,0);
INSERT INTO "events" VALUES(49,1803886200.0,1803886200.0,1,'info','audit','process "at-the-bank" was added by @USER@','shell: "echo \"$RPATRIG_TRIGGER\" >> ran; echo \"Grüße, $RPATRIG_INPUT_TO\""
cwd: "@HOME@"
folder: "finance"',NULL,NULL,NULL,NULL,'process "at-the-bank"',NULL,0,NULL,0);
INSERT INTO "events" VALUES(50,1803886200.0,1803886200.0,1,'info','audit','trigger "at-the-bank" was added by @USER@','process: "at-the-bank"
at: "2030-01-01T00:00:00+01:00"
timezone: "Europe/Berlin"
machine: "bank"
host: "bank-2"','at-the-bank',NULL,NULL,NULL,'trigger "at-the-bank"',NULL,0,NULL,0);
INSERT INTO "events" VALUES(51,1803886200.0,1803886200.0,1,'info','audit','trigger "pay" was added by @USER@','process: "pay"
queue: "invoices"
timezone: "Europe/Berlin"
account: "erp"
max-jobs: 3
items-per-job: 10
max-wait: "10m"
window: "06:00-22:00"','pay',NULL,NULL,NULL,'trigger "pay"',NULL,0,NULL,0);
INSERT INTO "events" VALUES(52,1803886200.0,1803886200.0,1,'info','empty','No job: no item is waiting','evaluated as the trigger was created
desired = 0, as 0 new < 1
covering = 0 pending = 0
capacity = 3 - 0 = 3
to create = max(0, min(0 - 0, 3)) = 0','pay',NULL,NULL,NULL,NULL,NULL,0,NULL,0);
INSERT INTO "events" VALUES(53,1803886200.0,1803886200.0,1,'info','audit','process "transfer" was added by @USER@','command: ["sh", "slow.sh"]
cwd: "@HOME@"
each-item: true',NULL,NULL,NULL,NULL,'process "transfer"',NULL,0,NULL,0);
INSERT INTO "events" VALUES(54,1803886200.0,1803886200.0,1,'info','audit','trigger "transfer" was added by @USER@','process: "transfer"
queue: "transfers"
timezone: "Europe/Berlin"
pending-jobs-strategy: false','transfer',NULL,NULL,NULL,'trigger "transfer"',NULL,0,NULL,0);
INSERT INTO "events" VALUES(55,1804068000.0,1803886200.0,4,'info','empty','No job: no item is waiting','evaluated as it was due for another look
desired = 0, as 0 new < 1
covering = 0 pending + 0 running = 0
capacity = 1 - 0 = 1
to create = max(0, min(0 - 0, 1)) = 0','transfer',NULL,NULL,NULL,NULL,NULL,0,NULL,0);
INSERT INTO "events" VALUES(56,1803886200.0,1803886200.0,1,'info','audit','process "suspended" was added by @USER@','command: ["sh", "approval.sh"]
cwd: "@HOME@"',NULL,NULL,NULL,NULL,'process "suspended"',NULL,0,NULL,0);
INSERT INTO "events" VALUES(57,1803886200.0,1803886200.0,1,'info','audit','trigger "suspended" was added by @USER@','process: "suspended"
at: "2030-01-01T00:00:00+01:00"
timezone: "Europe/Berlin"','suspended',NULL,NULL,NULL,'trigger "suspended"',NULL,0,NULL,0);
INSERT INTO "events" VALUES(58,1803886200.0,1803886200.0,1,'info','audit','process "resumed" was added by @USER@','command: ["sh", "approval.sh"]
cwd: "@HOME@"',NULL,NULL,NULL,NULL,'process "resumed"',NULL,0,NULL,0);
INSERT INTO "events" VALUES(59,1803886200.0,1803886200.0,1,'info','audit','trigger "resumed" was added by @USER@','process: "resumed"
at: "2030-01-01T00:00:00+01:00"
timezone: "Europe/Berlin"','resumed',NULL,NULL,NULL,'trigger "resumed"',NULL,0,NULL,0);
INSERT INTO "events" VALUES(60,1803886200.0,1803886200.0,1,'info','audit','process "suspended-until" was added by @USER@','command: ["sh", "approval.sh", "--until", "2027-03-03T11:05"]
cwd: "@HOME@"',NULL,NULL,NULL,NULL,'process "suspended-until"',NULL,0,NULL,0);
INSERT INTO "events" VALUES(61,1803886200.0,1803886200.0,1,'info','audit','trigger "suspended-until" was added by @USER@','process: "suspended-until"
at: "2030-01-01T00:00:00+01:00"
timezone: "Europe/Berlin"','suspended-until',NULL,NULL,NULL,'trigger "suspended-until"',NULL,0,NULL,0);
INSERT INTO "events" VALUES(62,1803886200.0,1803886200.0,1,'info','audit','trigger "ended" was added by @USER@','process: "slow"
at: "2030-01-01T00:00:00+01:00"
timezone: "Europe/Berlin"','ended',NULL,NULL,NULL,'trigger "ended"',NULL,0,NULL,0);
INSERT INTO "events" VALUES(63,1803886200.0,1803886200.0,1,'info','audit','trigger "marked" was added by @USER@','process: "slow"
at: "2030-01-01T00:00:00+01:00"
timezone: "Europe/Berlin"','marked',NULL,NULL,NULL,'trigger "marked"',NULL,0,NULL,0);
INSERT INTO "events" VALUES(64,1803886200.0,1803886200.0,1,'info','audit','trigger "stopping" was added by @USER@','process: "slow"
at: "2030-01-01T00:00:00+01:00"
timezone: "Europe/Berlin"','stopping',NULL,NULL,NULL,'trigger "stopping"',NULL,0,NULL,0);
INSERT INTO "events" VALUES(65,1803886200.0,1803886200.0,1,'info','audit','trigger "terminating" was added by @USER@','process: "slow"
at: "2030-01-01T00:00:00+01:00"
timezone: "Europe/Berlin"','terminating',NULL,NULL,NULL,'trigger "terminating"',NULL,0,NULL,0);
INSERT INTO "events" VALUES(66,1803886200.0,1803886200.0,1,'info','audit','trigger "unstarted" was added by @USER@','process: "note"
at: "2030-01-01T00:00:00+01:00"
timezone: "Europe/Berlin"','unstarted',NULL,NULL,NULL,'trigger "unstarted"',NULL,0,NULL,0);
INSERT INTO "events" VALUES(67,1803886200.0,1803886200.0,1,'info','audit','trigger "pending" was added by @USER@','process: "note"
at: "2030-01-01T00:00:00+01:00"
timezone: "Europe/Berlin"','pending',NULL,NULL,NULL,'trigger "pending"',NULL,0,NULL,0);
INSERT INTO "events" VALUES(68,1803886200.0,1803886200.0,1,'info','audit','trigger "cancelled" was added by @USER@','process: "note"
at: "2030-01-01T00:00:00+01:00"
timezone: "Europe/Berlin"','cancelled',NULL,NULL,NULL,'trigger "cancelled"',NULL,0,NULL,0);
INSERT INTO "events" VALUES(69,1803888000.0,1803888000.0,1,'info','scaled','Created job 1','evaluated as an item was added
desired = 1 + (1 new - 1) // 10 = 1
covering = 0 pending = 0
capacity = 3 - 0 = 3
to create = max(0, min(1 - 0, 3)) = 1','pay',NULL,NULL,NULL,NULL,NULL,0,NULL,0);
INSERT INTO "events" VALUES(70,1803888000.0,1803888000.0,3,'info','covered','No job: the jobs there are already cover the backlog','evaluated as an item was added
desired = 1 + (4 new - 1) // 10 = 1
covering = 1 pending = 1
capacity = 3 - 1 = 2
to create = max(0, min(1 - 1, 2)) = 0','pay',NULL,NULL,NULL,NULL,NULL,0,NULL,0);
INSERT INTO "events" VALUES(71,1803888000.0,1803888000.0,1,'info','scaled','Created job 2','evaluated as an item was added
desired = 1 + (1 new - 1) // 1 = 1
covering = 0 pending = 0
capacity = 1 - 0 = 1
to create = max(0, min(1 - 0, 1)) = 1','log-new-items',NULL,NULL,NULL,NULL,NULL,0,NULL,0);
INSERT INTO "events" VALUES(72,1803888000.0,1803888000.0,1,'error','host','Host "bank-1" is unresponsive: no pass for over 15m',NULL,NULL,NULL,NULL,NULL,NULL,NULL,0,NULL,0);
INSERT INTO "events" VALUES(73,1803888000.0,1803888000.0,1,'info','fired','Fired for 2027-03-01T09:00:00+01:00: created job 3','no-limit: 1 asked for = 1','report',NULL,NULL,NULL,NULL,NULL,0,NULL,0);
INSERT INTO "events" VALUES(74,1803888000.0,1803888000.0,1,'info','fired','Fired for 2027-03-01T09:00:00+01:00: created 2 jobs (4, 5)','per-trigger: 2 asked for - 0 unfinished for the trigger = 2','sync',NULL,NULL,NULL,NULL,NULL,0,NULL,0);
INSERT INTO "events" VALUES(75,1803888000.0,1803888000.0,1,'info','fired','Fired for 2027-03-01T17:00:00+09:00: created job 6','no-limit: 1 asked for = 1','once-東京',NULL,NULL,NULL,NULL,NULL,0,NULL,0);
INSERT INTO "events" VALUES(76,1803888000.0,1803888000.0,1,'info','fired','Fired for 2027-03-01T09:00:00+01:00: created job 7','no-limit: 1 asked for = 1','faulty',NULL,NULL,NULL,NULL,NULL,0,NULL,0);
INSERT INTO "events" VALUES(77,1803888000.0,1803888000.0,1,'info','fired','Fired for 2027-03-01T09:00:00+01:00: created 2 jobs (8, 9)','no-limit: 2 asked for = 2','unlaunchable',NULL,NULL,NULL,NULL,NULL,0,NULL,0);
INSERT INTO "events" VALUES(78,1803888000.0,1803888000.0,1,'info','job-started','Job 6 of "note" started',NULL,'once-東京',6,NULL,NULL,NULL,NULL,0,NULL,0);
INSERT INTO "events" VALUES(79,1803888000.0,1803888000.0,1,'info','job-started','Job 1 of "pay" started as account "erp"',NULL,'pay',1,NULL,NULL,NULL,NULL,0,NULL,0);
INSERT INTO "events" VALUES(80,1803888000.0,1803888000.0,1,'info','job-started','Job 2 of "item-log" started',NULL,'log-new-items',2,NULL,NULL,NULL,NULL,0,NULL,0);
INSERT INTO "events" VALUES(81,1803888000.0,1803888000.0,1,'info','job-started','Job 7 of "faulty" started as account "erp"',NULL,'faulty',7,NULL,NULL,NULL,NULL,0,NULL,0);
INSERT INTO "events" VALUES(82,1803888000.0,1803888000.0,1,'info','job-started','Job 8 of "unlaunchable" started',NULL,'unlaunchable',8,NULL,NULL,NULL,NULL,0,NULL,0);
INSERT INTO "events" VALUES(83,1803888000.0,1803888000.0,1,'info','job-started','Job 9 of "unlaunchable" started as account "erp"',NULL,'unlaunchable',9,NULL,NULL,NULL,NULL,0,NULL,0);
INSERT INTO "events" VALUES(84,1803888000.0,1803888000.0,1,'info','job-started','Job 3 of "note" started',NULL,'report',3,NULL,NULL,NULL,NULL,0,NULL,0);
INSERT INTO "events" VALUES(85,1803888000.0,1803888000.0,1,'info','job-started','Job 4 of "note" started as account "erp"',NULL,'sync',4,NULL,NULL,NULL,NULL,0,NULL,0);
INSERT INTO "events" VALUES(86,1803888000.0,1803888000.0,1,'info','job-started','Job 5 of "note" started',NULL,'sync',5,NULL,NULL,NULL,NULL,0,NULL,0);
INSERT INTO "events" VALUES(87,1803888000.0,1803888000.0,1,'error','job-faulted','Job 8 of "unlaunchable" faulted: could not start: the program "./gone.sh" was not found',NULL,'unlaunchable',8,NULL,NULL,NULL,NULL,0,NULL,0);
INSERT INTO "events" VALUES(88,1803888000.0,1803888000.0,1,'info','job-successful','Job 3 of "note" is successful',NULL,'report',3,NULL,NULL,NULL,NULL,0,NULL,0);
INSERT INTO "events" VALUES(89,1803888000.0,1803888000.0,1,'info','job-successful','Job 6 of "note" is successful',NULL,'once-東京',6,NULL,NULL,NULL,NULL,0,NULL,0);
INSERT INTO "events" VALUES(90,1803888000.0,1803888000.0,1,'error','job-faulted','Job 7 of "faulty" faulted: exit status 3','Fehler: ß','faulty',7,NULL,NULL,NULL,NULL,0,NULL,0);
INSERT INTO "events" VALUES(91,1803888000.0,1803888000.0,1,'error','disabled','Trigger "faulty" was disabled automatically: 1 jobs faulted in a row',NULL,'faulty',NULL,1803888000.0,NULL,NULL,NULL,0,NULL,0);
INSERT INTO "events" VALUES(92,1803888000.0,1803888000.0,1,'error','job-faulted','Job 9 of "unlaunchable" faulted: could not start: the program "./gone.sh" was not found',NULL,'unlaunchable',9,NULL,NULL,NULL,NULL,0,NULL,0);
INSERT INTO "events" VALUES(93,1803888000.0,1803888000.0,1,'error','disabled','Trigger "unlaunchable" was disabled automatically: 2 launches failed in a row, the last with: could not start: the program "./gone.sh" was not found',NULL,'unlaunchable',NULL,1803888000.0,NULL,NULL,NULL,0,NULL,0);
INSERT INTO "events" VALUES(94,1803888000.0,1803888000.0,1,'info','job-successful','Job 5 of "note" is successful',NULL,'sync',5,NULL,NULL,NULL,NULL,0,NULL,0);
INSERT INTO "events" VALUES(95,1803888000.0,1803888000.0,1,'info','job-successful','Job 4 of "note" is successful',NULL,'sync',4,NULL,NULL,NULL,NULL,0,NULL,0);
INSERT INTO "events" VALUES(96,1803888000.0,1803888000.0,1,'info','job-successful','Job 2 of "item-log" is successful',NULL,'log-new-items',2,NULL,NULL,NULL,NULL,0,NULL,0);
INSERT INTO "events" VALUES(97,1804068000.0,1803888000.0,4,'info','empty','No job: no item is waiting','evaluated as it was due for another look
desired = 0, as 0 new < 1
covering = 0 pending = 0
capacity = 1 - 0 = 1
to create = max(0, min(0 - 0, 1)) = 0','log-new-items',NULL,NULL,NULL,NULL,NULL,0,NULL,0);
INSERT INTO "events" VALUES(98,1803888000.0,1803888000.0,1,'warning','item-retried','Item 4 (A-4) of queue "invoices" failed: exit status 1: the bank''s site is down; retry 1 of 2 follows',NULL,'pay',1,NULL,NULL,NULL,NULL,0,NULL,0);
INSERT INTO "events" VALUES(99,1803888000.0,1803888000.0,1,'info','job-successful','Job 1 of "pay" is successful',NULL,'pay',1,NULL,NULL,NULL,NULL,0,NULL,0);
INSERT INTO "events" VALUES(100,1803888000.0,1803888000.0,1,'info','empty','No job: no item is waiting','evaluated as job 1 ended
desired = 0, as 0 new < 1
covering = 0 pending = 0
capacity = 3 - 0 = 3
to create = max(0, min(0 - 0, 3)) = 0','pay',NULL,NULL,NULL,NULL,NULL,0,NULL,0);
INSERT INTO "events" VALUES(101,1803888000.0,1803888000.0,1,'info','audit','Item 2 (A-2) of queue "invoices", successful, was deleted by @USER@',NULL,NULL,NULL,NULL,NULL,NULL,NULL,0,NULL,0);
INSERT INTO "events" VALUES(102,1803888000.0,1803888000.0,1,'warning','duplicates','Passed over 1 duplicate for queue "invoices", some with other data','line 1: "A-3" has other data than item 3',NULL,NULL,NULL,NULL,NULL,NULL,0,NULL,0);
INSERT INTO "events" VALUES(103,1803888360.0,1803888360.0,1,'info','scaled','Created job 10','evaluated as it was due for another look
desired = 1 + (1 new - 1) // 10 = 1
covering = 0 pending = 0
capacity = 3 - 0 = 3
to create = max(0, min(1 - 0, 3)) = 1','pay',NULL,NULL,NULL,NULL,NULL,0,NULL,0);
INSERT INTO "events" VALUES(104,1803888360.0,1803888360.0,1,'info','job-started','Job 10 of "pay" started as account "erp"',NULL,'pay',10,NULL,NULL,NULL,NULL,0,NULL,0);
INSERT INTO "events" VALUES(105,1803888360.0,1803888360.0,1,'warning','item-retried','Item 4 (A-4) of queue "invoices" failed: exit status 1: the bank''s site is down; retry 2 of 2 follows',NULL,'pay',10,NULL,NULL,NULL,NULL,0,NULL,0);
INSERT INTO "events" VALUES(106,1803888360.0,1803888360.0,1,'info','job-successful','Job 10 of "pay" is successful',NULL,'pay',10,NULL,NULL,NULL,NULL,0,NULL,0);
INSERT INTO "events" VALUES(107,1803888360.0,1803888360.0,1,'info','backoff','No job: backing off until 2027-03-01T09:06:01+01:00, as its last job made no progress','evaluated as job 10 ended','pay',NULL,NULL,NULL,NULL,NULL,0,NULL,0);
INSERT INTO "events" VALUES(108,1803888720.0,1803888720.0,1,'info','scaled','Created job 11','evaluated as it was due for another look
desired = 1 + (1 new - 1) // 10 = 1
covering = 0 pending = 0
capacity = 3 - 0 = 3
to create = max(0, min(1 - 0, 3)) = 1','pay',NULL,NULL,NULL,NULL,NULL,0,NULL,0);
INSERT INTO "events" VALUES(109,1803888720.0,1803888720.0,1,'info','job-started','Job 11 of "pay" started as account "erp"',NULL,'pay',11,NULL,NULL,NULL,NULL,0,NULL,0);
INSERT INTO "events" VALUES(110,1803888720.0,1803888720.0,1,'error','item-failed','Item 4 (A-4) of queue "invoices" failed: exit status 1: the bank''s site is down',NULL,'pay',11,NULL,NULL,NULL,NULL,0,NULL,0);
INSERT INTO "events" VALUES(111,1803888720.0,1803888720.0,1,'info','job-successful','Job 11 of "pay" is successful',NULL,'pay',11,NULL,NULL,NULL,NULL,0,NULL,0);
INSERT INTO "events" VALUES(112,1803888720.0,1803888720.0,1,'info','backoff','No job: backing off until 2027-03-01T09:12:02+01:00, as its last job made no progress','evaluated as job 11 ended','pay',NULL,NULL,NULL,NULL,NULL,0,NULL,0);
INSERT INTO "events" VALUES(113,1803888720.0,1803888720.0,1,'error','item-failed','Item 8 (retried) of queue "by-hand" failed: délai dépassé',NULL,NULL,NULL,NULL,NULL,NULL,NULL,0,NULL,0);
INSERT INTO "events" VALUES(114,1803888720.0,1803888720.0,1,'info','audit','1 item (8) put back for a retry by @USER@',NULL,NULL,NULL,NULL,NULL,NULL,NULL,0,NULL,0);
INSERT INTO "events" VALUES(115,1803888720.0,1803888720.0,1,'info','fired','Started by hand: created job 12','no-limit: 1 asked for = 1','cancelled',NULL,NULL,NULL,NULL,NULL,0,NULL,0);
INSERT INTO "events" VALUES(116,1803888720.0,1803888720.0,1,'info','audit','job 12 was stopped by @USER@',NULL,'cancelled',NULL,NULL,NULL,NULL,NULL,0,NULL,0);
INSERT INTO "events" VALUES(117,1803888720.0,1803888720.0,1,'info','job-stopped','Job 12 of "note" is stopped: stopped by an operator while it was pending',NULL,'cancelled',12,NULL,NULL,NULL,NULL,0,NULL,0);
INSERT INTO "events" VALUES(118,1803888720.0,1803888720.0,1,'info','fired','Started by hand: created job 13','no-limit on machine bank, host bank-2: 1 asked for = 1','at-the-bank',NULL,NULL,NULL,NULL,NULL,0,NULL,0);
INSERT INTO "events" VALUES(119,1803888720.0,1803888720.0,1,'info','paused','Paused everything',NULL,NULL,NULL,NULL,NULL,NULL,NULL,0,NULL,0);
INSERT INTO "events" VALUES(120,1803888720.0,1803888720.0,1,'info','unpaused','Unpaused everything',NULL,NULL,NULL,NULL,NULL,NULL,NULL,0,NULL,0);
INSERT INTO "events" VALUES(121,1803974400.0,1803974400.0,1,'error','job-overdue','Job 13 has been pending for over 1h',NULL,'at-the-bank',13,NULL,NULL,NULL,NULL,0,NULL,0);
INSERT INTO "events" VALUES(122,1803974400.0,1803974400.0,1,'info','disabled','Trigger "expired" was disabled automatically: its --disable-at time, 2027-03-01T12:00:00+01:00, has passed',NULL,'expired',NULL,1803898800.0,NULL,NULL,NULL,0,NULL,0);
INSERT INTO "events" VALUES(123,1804068000.0,1803974400.0,3,'info','empty','No job: no item is waiting','evaluated as it was due for another look
desired = 0, as 0 new < 1
covering = 0 pending = 0
capacity = 3 - 0 = 3
to create = max(0, min(0 - 0, 3)) = 0','pay',NULL,NULL,NULL,NULL,NULL,0,NULL,0);
INSERT INTO "events" VALUES(124,1803974400.0,1803974400.0,1,'error','missed','Missed 1 scheduled time while no pass ran: 2027-03-01T21:00:00+01:00','To make up for it: rpatrig trigger start-now sync --for 2027-03-01T21:00:00+01:00','sync',NULL,1803931200.0,1803931200.0,NULL,NULL,0,NULL,0);
INSERT INTO "events" VALUES(125,1803974400.0,1803974400.0,1,'info','fired','Fired for 2027-03-02T09:00:00+01:00: created 2 jobs (14, 15)','per-trigger: 2 asked for - 0 unfinished for the trigger = 2','sync',NULL,NULL,NULL,NULL,NULL,0,NULL,0);
INSERT INTO "events" VALUES(126,1803974400.0,1803974400.0,1,'info','holiday','Skipped: 2027-03-02 is not a working day in calendar "büro" (Betriebsausflug nach Köln)',NULL,'report',NULL,1803974400.0,1803974400.0,NULL,NULL,0,NULL,0);
INSERT INTO "events" VALUES(127,1803974400.0,1803974400.0,1,'info','job-started','Job 14 of "note" started',NULL,'sync',14,NULL,NULL,NULL,NULL,0,NULL,0);
INSERT INTO "events" VALUES(128,1803974400.0,1803974400.0,1,'info','job-started','Job 15 of "note" started as account "erp"',NULL,'sync',15,NULL,NULL,NULL,NULL,0,NULL,0);
INSERT INTO "events" VALUES(129,1803974400.0,1803974400.0,1,'info','job-successful','Job 14 of "note" is successful',NULL,'sync',14,NULL,NULL,NULL,NULL,0,NULL,0);
INSERT INTO "events" VALUES(130,1803974400.0,1803974400.0,1,'info','job-successful','Job 15 of "note" is successful',NULL,'sync',15,NULL,NULL,NULL,NULL,0,NULL,0);
INSERT INTO "events" VALUES(131,1804060800.0,1804060800.0,1,'error','item-abandoned','Item 9 (abandoned) of queue "by-hand" was abandoned: its claim timed out after 1d23h48m','It may have been done. Check, then run `rpatrig item complete 9` or `item retry`.',NULL,NULL,NULL,NULL,NULL,NULL,0,NULL,0);
INSERT INTO "events" VALUES(132,1804060800.0,1804060800.0,1,'info','moved','Moved to 2027-03-03: 2027-03-02 is not a working day in calendar "büro" (Betriebsausflug nach Köln)',NULL,'moved',NULL,1803976200.0,1804028399.0,NULL,NULL,0,NULL,0);
INSERT INTO "events" VALUES(133,1804060800.0,1804060800.0,1,'error','missed','Missed 1 scheduled time while no pass ran: 2027-03-02T21:00:00+01:00','To make up for it: rpatrig trigger start-now sync --for 2027-03-02T21:00:00+01:00','sync',NULL,1804017600.0,1804017600.0,NULL,NULL,0,NULL,0);
INSERT INTO "events" VALUES(134,1804060800.0,1804060800.0,1,'info','fired','Fired for 2027-03-03T09:00:00+01:00: created 2 jobs (16, 17)','per-trigger: 2 asked for - 0 unfinished for the trigger = 2','sync',NULL,NULL,NULL,NULL,NULL,0,NULL,0);
INSERT INTO "events" VALUES(135,1804060800.0,1804060800.0,1,'info','fired','Fired for 2027-03-03T09:00:00+01:00: created job 18','no-limit: 1 asked for = 1','report',NULL,NULL,NULL,NULL,NULL,0,NULL,0);
INSERT INTO "events" VALUES(136,1804060800.0,1804060800.0,1,'info','job-started','Job 16 of "note" started',NULL,'sync',16,NULL,NULL,NULL,NULL,0,NULL,0);
INSERT INTO "events" VALUES(137,1804060800.0,1804060800.0,1,'info','job-started','Job 17 of "note" started as account "erp"',NULL,'sync',17,NULL,NULL,NULL,NULL,0,NULL,0);
INSERT INTO "events" VALUES(138,1804060800.0,1804060800.0,1,'info','job-started','Job 18 of "note" started',NULL,'report',18,NULL,NULL,NULL,NULL,0,NULL,0);
INSERT INTO "events" VALUES(139,1804060800.0,1804060800.0,1,'info','job-successful','Job 16 of "note" is successful',NULL,'sync',16,NULL,NULL,NULL,NULL,0,NULL,0);
INSERT INTO "events" VALUES(140,1804060800.0,1804060800.0,1,'info','job-successful','Job 18 of "note" is successful',NULL,'report',18,NULL,NULL,NULL,NULL,0,NULL,0);
INSERT INTO "events" VALUES(141,1804060800.0,1804060800.0,1,'info','job-successful','Job 17 of "note" is successful',NULL,'sync',17,NULL,NULL,NULL,NULL,0,NULL,0);
INSERT INTO "events" VALUES(142,1804068000.0,1804068000.0,1,'info','fired','Started by hand: created job 19','no-limit: 1 asked for = 1','suspended',NULL,NULL,NULL,NULL,NULL,0,NULL,0);
INSERT INTO "events" VALUES(143,1804068000.0,1804068000.0,1,'info','fired','Started by hand: created job 20','no-limit: 1 asked for = 1','suspended-until',NULL,NULL,NULL,NULL,NULL,0,NULL,0);
INSERT INTO "events" VALUES(144,1804068000.0,1804068000.0,1,'info','fired','Started by hand: created job 21','no-limit: 1 asked for = 1','resumed',NULL,NULL,NULL,NULL,NULL,0,NULL,0);
INSERT INTO "events" VALUES(145,1804068000.0,1804068000.0,1,'info','fired','Fired for 2027-03-03T09:30:00+01:00, moved from 2027-03-02T09:30:00+01:00, catching up 1h30m late: created job 22','no-limit: 1 asked for = 1','moved',NULL,NULL,NULL,NULL,NULL,0,NULL,0);
INSERT INTO "events" VALUES(146,1804068000.0,1804068000.0,1,'info','job-started','Job 19 of "suspended" started',NULL,'suspended',19,NULL,NULL,NULL,NULL,0,NULL,0);
INSERT INTO "events" VALUES(147,1804068000.0,1804068000.0,1,'info','job-started','Job 20 of "suspended-until" started as account "erp"',NULL,'suspended-until',20,NULL,NULL,NULL,NULL,0,NULL,0);
INSERT INTO "events" VALUES(148,1804068000.0,1804068000.0,1,'info','job-started','Job 21 of "resumed" started',NULL,'resumed',21,NULL,NULL,NULL,NULL,0,NULL,0);
INSERT INTO "events" VALUES(149,1804068000.0,1804068000.0,1,'info','job-started','Job 22 of "note" started as account "erp"',NULL,'moved',22,NULL,NULL,NULL,NULL,0,NULL,0);
INSERT INTO "events" VALUES(150,1804068000.0,1804068000.0,1,'info','job-successful','Job 22 of "note" is successful',NULL,'moved',22,NULL,NULL,NULL,NULL,0,NULL,0);
INSERT INTO "events" VALUES(151,1804068000.0,1804068000.0,1,'info','job-suspended','Job 20 of "suspended-until" is suspended',NULL,'suspended-until',20,NULL,NULL,NULL,NULL,0,NULL,0);
INSERT INTO "events" VALUES(152,1804068000.0,1804068000.0,1,'info','job-suspended','Job 19 of "suspended" is suspended',NULL,'suspended',19,NULL,NULL,NULL,NULL,0,NULL,0);
INSERT INTO "events" VALUES(153,1804068000.0,1804068000.0,1,'info','job-suspended','Job 21 of "resumed" is suspended',NULL,'resumed',21,NULL,NULL,NULL,NULL,0,NULL,0);
INSERT INTO "events" VALUES(154,1804068000.0,1804068000.0,1,'info','scaled','Created job 23','evaluated as an item was added
desired = 1 + (1 new - 1) // 1 = 1
covering = 0 pending + 0 running = 0
capacity = 1 - 0 = 1
to create = max(0, min(1 - 0, 1)) = 1','transfer',NULL,NULL,NULL,NULL,NULL,0,NULL,0);
INSERT INTO "events" VALUES(155,1804068000.0,1804068000.0,1,'info','fired','Started by hand: created job 24','no-limit: 1 asked for = 1','ended',NULL,NULL,NULL,NULL,NULL,0,NULL,0);
INSERT INTO "events" VALUES(156,1804068000.0,1804068000.0,1,'info','fired','Started by hand: created job 25','no-limit: 1 asked for = 1','marked',NULL,NULL,NULL,NULL,NULL,0,NULL,0);
INSERT INTO "events" VALUES(157,1804068000.0,1804068000.0,1,'info','fired','Started by hand: created job 26','no-limit: 1 asked for = 1','stopping',NULL,NULL,NULL,NULL,NULL,0,NULL,0);
INSERT INTO "events" VALUES(158,1804068000.0,1804068000.0,1,'info','fired','Started by hand: created job 27','no-limit: 1 asked for = 1','terminating',NULL,NULL,NULL,NULL,NULL,0,NULL,0);
INSERT INTO "events" VALUES(159,1804068000.0,1804068000.0,1,'info','audit','the settings were edited by @USER@','alert-command: null -> (set)',NULL,NULL,NULL,NULL,NULL,NULL,0,NULL,0);
INSERT INTO "events" VALUES(160,1804068000.0,1804068000.0,1,'info','fired','Started by hand: created job 28','no-limit: 1 asked for = 1','faulty',NULL,NULL,NULL,NULL,NULL,0,NULL,0);
INSERT INTO "events" VALUES(161,1804068000.0,1804068000.0,1,'info','job-started','Job 23 of "transfer" started',NULL,'transfer',23,NULL,NULL,NULL,NULL,0,NULL,0);
INSERT INTO "events" VALUES(162,1804068000.0,1804068000.0,1,'info','job-started','Job 24 of "slow" started as account "erp"',NULL,'ended',24,NULL,NULL,NULL,NULL,0,NULL,0);
INSERT INTO "events" VALUES(163,1804068000.0,1804068000.0,1,'info','job-started','Job 25 of "slow" started',NULL,'marked',25,NULL,NULL,NULL,NULL,0,NULL,0);
INSERT INTO "events" VALUES(164,1804068000.0,1804068000.0,1,'info','job-started','Job 26 of "slow" started as account "erp"',NULL,'stopping',26,NULL,NULL,NULL,NULL,0,NULL,0);
INSERT INTO "events" VALUES(165,1804068000.0,1804068000.0,1,'info','job-started','Job 27 of "slow" started',NULL,'terminating',27,NULL,NULL,NULL,NULL,0,NULL,0);
INSERT INTO "events" VALUES(166,1804068000.0,1804068000.0,1,'info','job-started','Job 28 of "faulty" started as account "erp"',NULL,'faulty',28,NULL,NULL,NULL,NULL,0,NULL,0);
INSERT INTO "events" VALUES(167,1804068000.0,1804068000.0,1,'error','job-faulted','Job 28 of "faulty" faulted: exit status 3','Fehler: ß','faulty',28,NULL,NULL,NULL,NULL,1,1804068010.0,1);
INSERT INTO "events" VALUES(168,1804068000.0,1804068000.0,1,'warning','alert-command','The alert command failed; it will be tried again','exit status 1',NULL,NULL,NULL,NULL,NULL,NULL,0,NULL,0);
INSERT INTO "events" VALUES(169,1804068000.0,1804068000.0,1,'info','audit','job 26 was stopped by @USER@',NULL,'stopping',NULL,NULL,NULL,NULL,NULL,0,NULL,0);
INSERT INTO "events" VALUES(170,1804068000.0,1804068000.0,1,'info','audit','job 27 was killed by @USER@',NULL,'terminating',NULL,NULL,NULL,NULL,NULL,0,NULL,0);
INSERT INTO "events" VALUES(171,1804068000.0,1804068000.0,1,'info','fired','Started by hand: created job 29','no-limit: 1 asked for = 1','unstarted',NULL,NULL,NULL,NULL,NULL,0,NULL,0);
INSERT INTO "events" VALUES(172,1804068000.0,1804068000.0,1,'info','job-started','Job 29 of "note" started as account "erp"',NULL,'unstarted',29,NULL,NULL,NULL,NULL,0,NULL,0);
INSERT INTO "events" VALUES(173,1804068000.0,1804068000.0,1,'info','job-resumed','Job 21 is resumed: an operator asked',NULL,'resumed',21,NULL,NULL,NULL,NULL,0,NULL,0);
INSERT INTO "events" VALUES(174,1804068000.0,1804068000.0,1,'info','fired','Started by hand: created job 30','no-limit: 1 asked for = 1','pending',NULL,NULL,NULL,NULL,NULL,0,NULL,0);
INSERT INTO "events" VALUES(175,1804068000.0,1804068000.0,1,'info','scaled','Created job 31','evaluated as an item was added
desired = 1 + (1 new - 1) // 10 = 1
covering = 0 pending = 0
capacity = 3 - 0 = 3
to create = max(0, min(1 - 0, 3)) = 1','pay',NULL,NULL,NULL,NULL,NULL,0,NULL,0);
CREATE TABLE firings (
    trigger TEXT NOT NULL,
    scheduled_for DOUBLE PRECISION NOT NULL,
    fired_at DOUBLE PRECISION NOT NULL,
    fired_for DOUBLE PRECISION NOT NULL,
    merged BIGINT NOT NULL,
    jobs BIGINT NOT NULL,
    working TEXT NOT NULL,
    monthly BOOLEAN NOT NULL
);
INSERT INTO "firings" VALUES('report',1803888000.0,1803888000.0,1803888000.0,0,1,'no-limit: 1 asked for = 1',0);
INSERT INTO "firings" VALUES('sync',1803888000.0,1803888000.0,1803888000.0,0,2,'per-trigger: 2 asked for - 0 unfinished for the trigger = 2',0);
INSERT INTO "firings" VALUES('once-東京',1803888000.0,1803888000.0,1803888000.0,0,1,'no-limit: 1 asked for = 1',0);
INSERT INTO "firings" VALUES('faulty',1803888000.0,1803888000.0,1803888000.0,0,1,'no-limit: 1 asked for = 1',0);
INSERT INTO "firings" VALUES('unlaunchable',1803888000.0,1803888000.0,1803888000.0,0,2,'no-limit: 2 asked for = 2',0);
INSERT INTO "firings" VALUES('sync',1803974400.0,1803974400.0,1803974400.0,0,2,'per-trigger: 2 asked for - 0 unfinished for the trigger = 2',0);
INSERT INTO "firings" VALUES('sync',1804060800.0,1804060800.0,1804060800.0,0,2,'per-trigger: 2 asked for - 0 unfinished for the trigger = 2',0);
INSERT INTO "firings" VALUES('report',1804060800.0,1804060800.0,1804060800.0,0,1,'no-limit: 1 asked for = 1',0);
INSERT INTO "firings" VALUES('moved',1803976200.0,1804068000.0,1804062600.0,0,1,'no-limit: 1 asked for = 1',0);
CREATE TABLE folders (name TEXT PRIMARY KEY);
INSERT INTO "folders" VALUES('default');
INSERT INTO "folders" VALUES('finance');
CREATE TABLE hosts (
    name TEXT PRIMARY KEY,
    machine TEXT NOT NULL REFERENCES machines (name),
    computer TEXT,
    connected BOOLEAN NOT NULL,
    seen_at DOUBLE PRECISION,
    paused BOOLEAN NOT NULL,
    silence_reported BOOLEAN NOT NULL
);
INSERT INTO "hosts" VALUES('local','default','',1,1804068000.0,0,0);
INSERT INTO "hosts" VALUES('bank-1','bank','',1,1803886200.0,0,1);
INSERT INTO "hosts" VALUES('bank-2','bank',NULL,0,NULL,1,0);
CREATE TABLE installation (
    version BIGINT NOT NULL,
    token TEXT NOT NULL,
    rehearsal BOOLEAN NOT NULL,
    paused BOOLEAN NOT NULL,
    clock_seen DOUBLE PRECISION NOT NULL,
    last_pass_at DOUBLE PRECISION,
    prune_at DOUBLE PRECISION NOT NULL,
    moved_to TEXT
);
INSERT INTO "installation" VALUES(1,'0123456789abcdef',1,0,1804068000.0,1804068000.0,1804068060.0,NULL);
CREATE TABLE items (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    queue TEXT NOT NULL,
    state TEXT NOT NULL DEFAULT 'new',
    data TEXT, -- NULL once removed: the row then only keeps a unique reference taken
    reference TEXT,
    priority BIGINT NOT NULL,
    deadline DOUBLE PRECISION,
    postpone DOUBLE PRECISION,
    added_at DOUBLE PRECISION NOT NULL,
    attempts BIGINT NOT NULL DEFAULT 0,
    retries_used BIGINT NOT NULL DEFAULT 0,
    job_id BIGINT,
    claimed_at DOUBLE PRECISION,
    ended_at DOUBLE PRECISION,
    failure TEXT,
    reason TEXT,
    output TEXT,
    is_unique BOOLEAN, -- TRUE or NULL, since a unique index lets NULLs repeat
    lane BIGINT NOT NULL, -- with due, its place among the items in the same state
    due DOUBLE PRECISION NOT NULL
);
INSERT INTO "items" VALUES(1,'invoices','successful','{"amount": 19.9, "to": "M\u00fcller & S\u00f6hne", "note": "it''s\non two lines \ud83e\uddfe"}','Ä-1',0,NULL,NULL,1803888000.0,1,0,1,1803888000.0,1803888000.0,NULL,NULL,'{"receipt": "Quittung №1"}',1,0,1803888000.0);
INSERT INTO "items" VALUES(2,'invoices','removed',NULL,'A-2',1,1803985200.0,NULL,1803888000.0,1,0,1,1803888000.0,1803888000.0,NULL,NULL,NULL,1,0,1803888000.0);
INSERT INTO "items" VALUES(3,'invoices','failed','{"fate": "business"}','A-3',1,NULL,NULL,1803888000.0,1,0,1,1803888000.0,1803888000.0,'business','exit status 65: Lieferant unbekannt: Müller & Söhne',NULL,1,0,1803888000.0);
INSERT INTO "items" VALUES(4,'invoices','failed','{"fate": "application"}','A-4',1,NULL,1803888660.0,1803888000.0,3,2,11,1803888720.0,1803888720.0,'application','exit status 1: the bank''s site is down',NULL,1,0,1803888720.0);
INSERT INTO "items" VALUES(5,'inbox','successful','{}','letter',1,NULL,NULL,1803888000.0,1,0,2,1803888000.0,1803888000.0,NULL,NULL,NULL,NULL,0,1803888000.0);
INSERT INTO "items" VALUES(7,'by-hand','new','{}','postponed',1,NULL,1811833200.0,1803888720.0,1,0,NULL,NULL,NULL,NULL,NULL,NULL,NULL,6,1811833200.0);
INSERT INTO "items" VALUES(8,'by-hand','successful','{}','retried',1,NULL,NULL,1803888720.0,2,0,NULL,1803888720.0,1803888720.0,NULL,NULL,'{"ok": true}',NULL,0,1803888720.0);
INSERT INTO "items" VALUES(9,'by-hand','abandoned','{}','abandoned',1,NULL,NULL,1803888720.0,1,0,NULL,1803888720.0,1804060800.0,NULL,'its claim timed out after 1d23h48m',NULL,NULL,0,1804060800.0);
INSERT INTO "items" VALUES(10,'by-hand','in-progress','{}','claimed',1,NULL,NULL,1804068000.0,1,0,NULL,1804068000.0,NULL,NULL,NULL,NULL,NULL,0,1804154400.0);
INSERT INTO "items" VALUES(11,'by-hand','new','{}','new',2,NULL,NULL,1804068000.0,0,0,NULL,NULL,NULL,NULL,NULL,NULL,NULL,5,0.0);
INSERT INTO "items" VALUES(12,'transfers','in-progress','{}','in-hand',1,NULL,NULL,1804068000.0,1,0,23,1804068000.0,NULL,NULL,NULL,NULL,NULL,0,1804154400.0);
INSERT INTO "items" VALUES(13,'invoices','new','{}','A-5',1,NULL,NULL,1804068000.0,0,0,NULL,NULL,NULL,NULL,NULL,NULL,1,4,0.0);
CREATE TABLE jobs (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    process TEXT NOT NULL,
    trigger TEXT NOT NULL,
    queue TEXT,
    folder TEXT NOT NULL,
    priority BIGINT NOT NULL,
    inputs TEXT NOT NULL,
    target_account TEXT NOT NULL,
    target_machine TEXT NOT NULL,
    target_host TEXT NOT NULL,
    manual BOOLEAN NOT NULL,
    scheduled_for DOUBLE PRECISION,
    created_at DOUBLE PRECISION NOT NULL,
    stop_after DOUBLE PRECISION,
    kill_after DOUBLE PRECISION,
    alert_pending DOUBLE PRECISION NOT NULL,
    alert_running DOUBLE PRECISION,
    due_at DOUBLE PRECISION,
    likeness BIGINT NOT NULL, -- a checksum of target and inputs, which are too long to index
    state TEXT NOT NULL DEFAULT 'pending',
    runs BIGINT NOT NULL DEFAULT 0,
    account TEXT,
    machine TEXT,
    host TEXT,
    started_at DOUBLE PRECISION,
    ended_at DOUBLE PRECISION,
    exit_code BIGINT,
    reason TEXT,
    output TEXT,
    log_tail TEXT,
    overdue BOOLEAN NOT NULL DEFAULT FALSE,
    operator_stopped BOOLEAN NOT NULL DEFAULT FALSE,
    suspending BOOLEAN NOT NULL DEFAULT FALSE,
    resume_at DOUBLE PRECISION,
    headway TEXT NOT NULL DEFAULT 'none'
);
INSERT INTO "jobs" VALUES(1,'pay','pay','invoices','finance',1,'{}','erp','','',0,NULL,1803888000.0,3600.0,7200.0,3600.0,NULL,NULL,1870860489,'successful',1,'erp','default','local',1803888000.0,1803888000.0,0,NULL,NULL,NULL,0,0,0,NULL,'progress');
INSERT INTO "jobs" VALUES(2,'item-log','log-new-items','inbox','default',1,'{}','','','',0,NULL,1803888000.0,NULL,NULL,3600.0,NULL,NULL,610097825,'successful',1,'default','default','local',1803888000.0,1803888000.0,0,NULL,NULL,NULL,0,0,0,NULL,'progress');
INSERT INTO "jobs" VALUES(3,'note','report',NULL,'default',2,'{"to": "José"}','','','',0,1803888000.0,1803888000.0,NULL,NULL,3600.0,10800.0,NULL,3075295343,'successful',1,'default','default','local',1803888000.0,1803888000.0,0,NULL,NULL,NULL,0,0,0,NULL,'none');
INSERT INTO "jobs" VALUES(4,'note','sync',NULL,'default',2,'{"to": "Zoë"}','','','',0,1803888000.0,1803888000.0,NULL,NULL,3600.0,NULL,NULL,2227044185,'successful',1,'erp','default','local',1803888000.0,1803888000.0,0,NULL,NULL,NULL,0,0,0,NULL,'none');
INSERT INTO "jobs" VALUES(5,'note','sync',NULL,'default',2,'{"to": "Zoë"}','','','',0,1803888000.0,1803888000.0,NULL,NULL,3600.0,NULL,NULL,2227044185,'successful',1,'default','default','local',1803888000.0,1803888000.0,0,NULL,NULL,NULL,0,0,0,NULL,'none');
INSERT INTO "jobs" VALUES(6,'note','once-東京',NULL,'default',0,'{"to": "Zoë"}','','','',0,1803888000.0,1803888000.0,NULL,NULL,3600.0,NULL,NULL,2227044185,'successful',1,'default','default','local',1803888000.0,1803888000.0,0,NULL,NULL,NULL,0,0,0,NULL,'none');
INSERT INTO "jobs" VALUES(7,'faulty','faulty',NULL,'default',1,'{}','','','',0,1803888000.0,1803888000.0,NULL,NULL,3600.0,NULL,NULL,610097825,'faulted',1,'erp','default','local',1803888000.0,1803888000.0,3,'exit status 3',NULL,NULL,0,0,0,NULL,'none');
INSERT INTO "jobs" VALUES(8,'unlaunchable','unlaunchable',NULL,'default',1,'{}','','','',0,1803888000.0,1803888000.0,NULL,NULL,3600.0,NULL,NULL,610097825,'faulted',1,'default','default','local',1803888000.0,1803888000.0,NULL,'could not start: the program "./gone.sh" was not found',NULL,NULL,0,0,0,NULL,'none');
INSERT INTO "jobs" VALUES(9,'unlaunchable','unlaunchable',NULL,'default',1,'{}','','','',0,1803888000.0,1803888000.0,NULL,NULL,3600.0,NULL,NULL,610097825,'faulted',1,'erp','default','local',1803888000.0,1803888000.0,NULL,'could not start: the program "./gone.sh" was not found',NULL,NULL,0,0,0,NULL,'none');
INSERT INTO "jobs" VALUES(10,'pay','pay','invoices','finance',1,'{}','erp','','',0,NULL,1803888360.0,3600.0,7200.0,3600.0,NULL,NULL,1870860489,'successful',1,'erp','default','local',1803888360.0,1803888360.0,0,NULL,NULL,NULL,0,0,0,NULL,'failed');
INSERT INTO "jobs" VALUES(11,'pay','pay','invoices','finance',1,'{}','erp','','',0,NULL,1803888720.0,3600.0,7200.0,3600.0,NULL,NULL,1870860489,'successful',1,'erp','default','local',1803888720.0,1803888720.0,0,NULL,NULL,NULL,0,0,0,NULL,'failed');
INSERT INTO "jobs" VALUES(12,'note','cancelled',NULL,'default',2,'{"to": "Zoë"}','','','',1,NULL,1803888720.0,NULL,NULL,3600.0,NULL,NULL,2227044185,'stopped',0,NULL,NULL,NULL,NULL,1803888720.0,NULL,'stopped by an operator while it was pending',NULL,NULL,0,0,0,NULL,'none');
INSERT INTO "jobs" VALUES(13,'at-the-bank','at-the-bank',NULL,'finance',1,'{}','','bank','bank-2',1,NULL,1803888720.0,NULL,NULL,3600.0,NULL,NULL,2381402839,'pending',0,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,1,0,0,NULL,'none');
INSERT INTO "jobs" VALUES(14,'note','sync',NULL,'default',2,'{"to": "Zoë"}','','','',0,1803974400.0,1803974400.0,NULL,NULL,3600.0,NULL,NULL,2227044185,'successful',1,'default','default','local',1803974400.0,1803974400.0,0,NULL,NULL,NULL,0,0,0,NULL,'none');
INSERT INTO "jobs" VALUES(15,'note','sync',NULL,'default',2,'{"to": "Zoë"}','','','',0,1803974400.0,1803974400.0,NULL,NULL,3600.0,NULL,NULL,2227044185,'successful',1,'erp','default','local',1803974400.0,1803974400.0,0,NULL,NULL,NULL,0,0,0,NULL,'none');
INSERT INTO "jobs" VALUES(16,'note','sync',NULL,'default',2,'{"to": "Zoë"}','','','',0,1804060800.0,1804060800.0,NULL,NULL,3600.0,NULL,NULL,2227044185,'successful',1,'default','default','local',1804060800.0,1804060800.0,0,NULL,NULL,NULL,0,0,0,NULL,'none');
INSERT INTO "jobs" VALUES(17,'note','sync',NULL,'default',2,'{"to": "Zoë"}','','','',0,1804060800.0,1804060800.0,NULL,NULL,3600.0,NULL,NULL,2227044185,'successful',1,'erp','default','local',1804060800.0,1804060800.0,0,NULL,NULL,NULL,0,0,0,NULL,'none');
INSERT INTO "jobs" VALUES(18,'note','report',NULL,'default',2,'{"to": "José"}','','','',0,1804060800.0,1804060800.0,NULL,NULL,3600.0,10800.0,NULL,3075295343,'successful',1,'default','default','local',1804060800.0,1804060800.0,0,NULL,NULL,NULL,0,0,0,NULL,'none');
INSERT INTO "jobs" VALUES(19,'suspended','suspended',NULL,'default',1,'{}','','','',1,NULL,1804068000.0,NULL,NULL,3600.0,NULL,NULL,610097825,'suspended',1,'default','default','local',1804068000.0,NULL,0,NULL,'{"ticket": 7}',NULL,0,0,0,NULL,'none');
INSERT INTO "jobs" VALUES(20,'suspended-until','suspended-until',NULL,'default',1,'{}','','','',1,NULL,1804068000.0,NULL,NULL,3600.0,NULL,1804068300.0,610097825,'suspended',1,'erp','default','local',1804068000.0,NULL,0,NULL,'{"ticket": 7}',NULL,0,0,0,1804068300.0,'none');
INSERT INTO "jobs" VALUES(21,'resumed','resumed',NULL,'default',1,'{}','','','',1,NULL,1804068000.0,NULL,NULL,3600.0,NULL,1804071600.0,610097825,'resumed',1,'default','default','local',1804068000.0,NULL,0,NULL,'{"ticket": 7}',NULL,0,0,0,1804068000.0,'none');
INSERT INTO "jobs" VALUES(22,'note','moved',NULL,'default',2,'{"to": "Zoë"}','','','',0,1804062600.0,1804068000.0,NULL,NULL,3600.0,NULL,NULL,2227044185,'successful',1,'erp','default','local',1804068000.0,1804068000.0,0,NULL,NULL,NULL,0,0,0,NULL,'none');
INSERT INTO "jobs" VALUES(23,'transfer','transfer','transfers','default',1,'{}','','','',0,NULL,1804068000.0,NULL,NULL,3600.0,NULL,NULL,610097825,'running',1,'default','default','local',1804068000.0,NULL,NULL,NULL,NULL,NULL,0,0,0,NULL,'none');
INSERT INTO "jobs" VALUES(24,'slow','ended',NULL,'default',1,'{}','','','',1,NULL,1804068000.0,NULL,NULL,3600.0,NULL,NULL,610097825,'running',1,'erp','default','local',1804068000.0,NULL,NULL,NULL,NULL,NULL,0,0,0,NULL,'none');
INSERT INTO "jobs" VALUES(25,'slow','marked',NULL,'default',1,'{}','','','',1,NULL,1804068000.0,NULL,NULL,3600.0,NULL,NULL,610097825,'running',1,'default','default','local',1804068000.0,NULL,NULL,NULL,NULL,NULL,0,0,0,NULL,'none');
INSERT INTO "jobs" VALUES(26,'slow','stopping',NULL,'default',1,'{}','','','',1,NULL,1804068000.0,NULL,NULL,3600.0,NULL,NULL,610097825,'stopping',1,'erp','default','local',1804068000.0,NULL,NULL,'stopped by an operator',NULL,NULL,0,1,0,NULL,'none');
INSERT INTO "jobs" VALUES(27,'slow','terminating',NULL,'default',1,'{}','','','',1,NULL,1804068000.0,NULL,NULL,3600.0,NULL,NULL,610097825,'terminating',1,'default','default','local',1804068000.0,NULL,NULL,'killed by an operator',NULL,NULL,0,1,0,NULL,'none');
INSERT INTO "jobs" VALUES(28,'faulty','faulty',NULL,'default',1,'{}','','','',1,NULL,1804068000.0,NULL,NULL,3600.0,NULL,NULL,610097825,'faulted',1,'erp','default','local',1804068000.0,1804068000.0,3,'exit status 3',NULL,NULL,0,0,0,NULL,'none');
INSERT INTO "jobs" VALUES(29,'note','unstarted',NULL,'default',2,'{"to": "Zoë"}','','','',1,NULL,1804068000.0,NULL,NULL,3600.0,NULL,NULL,2227044185,'running',1,'erp','default','local',1804068000.0,NULL,NULL,NULL,NULL,NULL,0,0,0,NULL,'none');
INSERT INTO "jobs" VALUES(30,'note','pending',NULL,'default',2,'{"to": "Zoë"}','','','',1,NULL,1804068000.0,NULL,NULL,3600.0,NULL,1804071600.0,2227044185,'pending',0,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,0,0,0,NULL,'none');
INSERT INTO "jobs" VALUES(31,'pay','pay','invoices','finance',1,'{}','erp','','',0,NULL,1804068000.0,3600.0,7200.0,3600.0,NULL,1804071600.0,1870860489,'pending',0,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,0,0,0,NULL,'none');
CREATE TABLE machines (name TEXT PRIMARY KEY, runtimes BIGINT NOT NULL, folders TEXT NOT NULL);
INSERT INTO "machines" VALUES('default',12,'["default", "finance"]');
INSERT INTO "machines" VALUES('bank',2,'["finance"]');
CREATE TABLE processes (
    name TEXT PRIMARY KEY,
    command TEXT,
    shell TEXT,
    package TEXT,
    cwd TEXT NOT NULL,
    path TEXT NOT NULL,
    env TEXT NOT NULL,
    env_file TEXT,
    inputs TEXT NOT NULL,
    each_item BOOLEAN NOT NULL,
    priority BIGINT NOT NULL,
    stop_after DOUBLE PRECISION,
    kill_after DOUBLE PRECISION,
    folder TEXT NOT NULL REFERENCES folders (name),
    implicit BOOLEAN NOT NULL
);
INSERT INTO "processes" VALUES('note',NULL,'echo "$RPATRIG_TRIGGER" >> ran; echo "Grüße, $RPATRIG_INPUT_TO"',NULL,'@HOME@','/usr/bin:/bin','{"REGION": "EU"}',NULL,'{"to": "Zoë"}',0,2,NULL,NULL,'default',0);
INSERT INTO "processes" VALUES('pay','["sh", "pay.sh"]',NULL,NULL,'@HOME@','/usr/bin:/bin','{}','@HOME@/erp.env','{}',1,1,3600.0,7200.0,'finance',0);
INSERT INTO "processes" VALUES('slow','["sh", "slow.sh"]',NULL,NULL,'@HOME@','/usr/bin:/bin','{}',NULL,'{}',0,1,NULL,NULL,'default',0);
INSERT INTO "processes" VALUES('item-log',NULL,'echo "logged $RPATRIG_ITEM_ID"','@HOME@/package','@HOME@/package','/usr/bin:/bin','{}',NULL,'{}',1,1,NULL,NULL,'default',0);
INSERT INTO "processes" VALUES('faulty',NULL,'echo ''Fehler: ß'' >&2; exit 3',NULL,'@HOME@','/usr/bin:/bin','{}',NULL,'{}',0,1,NULL,NULL,'default',1);
INSERT INTO "processes" VALUES('unlaunchable','["./gone.sh"]',NULL,NULL,'@HOME@','/usr/bin:/bin','{}',NULL,'{}',0,1,NULL,NULL,'default',1);
INSERT INTO "processes" VALUES('mapped',NULL,'echo "$RPATRIG_TRIGGER" >> ran; echo "Grüße, $RPATRIG_INPUT_TO"',NULL,'@HOME@','/usr/bin:/bin','{}',NULL,'{}',0,1,NULL,NULL,'finance',1);
INSERT INTO "processes" VALUES('at-the-bank',NULL,'echo "$RPATRIG_TRIGGER" >> ran; echo "Grüße, $RPATRIG_INPUT_TO"',NULL,'@HOME@','/usr/bin:/bin','{}',NULL,'{}',0,1,NULL,NULL,'finance',1);
INSERT INTO "processes" VALUES('transfer','["sh", "slow.sh"]',NULL,NULL,'@HOME@','/usr/bin:/bin','{}',NULL,'{}',1,1,NULL,NULL,'default',1);
INSERT INTO "processes" VALUES('suspended','["sh", "approval.sh"]',NULL,NULL,'@HOME@','/usr/bin:/bin','{}',NULL,'{}',0,1,NULL,NULL,'default',1);
INSERT INTO "processes" VALUES('resumed','["sh", "approval.sh"]',NULL,NULL,'@HOME@','/usr/bin:/bin','{}',NULL,'{}',0,1,NULL,NULL,'default',1);
INSERT INTO "processes" VALUES('suspended-until','["sh", "approval.sh", "--until", "2027-03-03T11:05"]',NULL,NULL,'@HOME@','/usr/bin:/bin','{}',NULL,'{}',0,1,NULL,NULL,'default',1);
CREATE TABLE queues (
    name TEXT PRIMARY KEY,
    "unique" BOOLEAN NOT NULL,
    retries BIGINT NOT NULL,
    retry_delay DOUBLE PRECISION NOT NULL,
    claim_timeout DOUBLE PRECISION NOT NULL,
    keep DOUBLE PRECISION,
    folders TEXT NOT NULL
);
INSERT INTO "queues" VALUES('invoices',1,2,300.0,7200.0,2592000.0,'["finance"]');
INSERT INTO "queues" VALUES('by-hand',0,0,0.0,86400.0,NULL,'["default"]');
INSERT INTO "queues" VALUES('transfers',0,1,0.0,86400.0,NULL,'["default"]');
INSERT INTO "queues" VALUES('inbox',0,0,0.0,86400.0,NULL,'["default"]');
CREATE TABLE settings (
    timezone TEXT NOT NULL,
    jobs_count_strategy TEXT NOT NULL,
    pending_jobs_strategy BOOLEAN NOT NULL,
    queue_recheck DOUBLE PRECISION NOT NULL,
    misfire_grace DOUBLE PRECISION NOT NULL,
    disable_after_failures BIGINT NOT NULL,
    disable_after_failing_for DOUBLE PRECISION NOT NULL,
    host_timeout DOUBLE PRECISION NOT NULL,
    keep_history DOUBLE PRECISION NOT NULL,
    alert_command TEXT,
    alert_cwd TEXT NOT NULL,
    alert_path TEXT NOT NULL
);
INSERT INTO "settings" VALUES('Europe/Berlin','no-limit',1,2700.0,1200.0,2,3600.0,900.0,34560000.0,'test -e mail-is-up && cat >> alerts.jsonl','@HOME@','/usr/bin:/bin');
CREATE TABLE triggers (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    name TEXT NOT NULL UNIQUE,
    process TEXT NOT NULL,
    cron TEXT,
    every DOUBLE PRECISION,
    at DOUBLE PRECISION,
    queue TEXT,
    timezone TEXT NOT NULL,
    calendar TEXT,
    inputs TEXT NOT NULL,
    priority BIGINT,
    account TEXT,
    machine TEXT,
    host TEXT,
    disabled BOOLEAN NOT NULL,
    disable_at DOUBLE PRECISION,
    disable_after_faults BIGINT,
    stop_after DOUBLE PRECISION,
    kill_after DOUBLE PRECISION,
    alert_pending DOUBLE PRECISION NOT NULL,
    alert_running DOUBLE PRECISION,
    jobs BIGINT NOT NULL,
    strategy TEXT,
    maps TEXT NOT NULL,
    start_at DOUBLE PRECISION,
    misfire TEXT,
    on_holiday TEXT NOT NULL,
    working_day BIGINT,
    min_items BIGINT NOT NULL,
    max_jobs BIGINT NOT NULL,
    items_per_job BIGINT,
    reassess BOOLEAN NOT NULL,
    pending_jobs_strategy BOOLEAN,
    scale_by TEXT NOT NULL,
    max_wait DOUBLE PRECISION,
    "window" TEXT,
    packaged BOOLEAN NOT NULL,
    created_at DOUBLE PRECISION NOT NULL,
    anchor DOUBLE PRECISION NOT NULL,
    scheduled_since DOUBLE PRECISION NOT NULL,
    next_at DOUBLE PRECISION,
    disabled_reason TEXT,
    auto_disabled BOOLEAN NOT NULL,
    acknowledged BOOLEAN NOT NULL,
    launch_failures BIGINT NOT NULL,
    launched_at DOUBLE PRECISION,
    faults BIGINT NOT NULL,
    arrivals BIGINT NOT NULL,
    backoff DOUBLE PRECISION NOT NULL,
    backoff_until DOUBLE PRECISION,
    held BOOLEAN NOT NULL
);
INSERT INTO "triggers" VALUES(1,'log-new-items','item-log',NULL,NULL,NULL,'inbox','Europe/Berlin',NULL,'{}',NULL,NULL,NULL,NULL,0,NULL,NULL,NULL,NULL,3600.0,NULL,1,NULL,'[]',NULL,NULL,'skip',NULL,1,1,NULL,1,NULL,'backlog',NULL,NULL,1,1803886200.0,1803886200.0,1803886200.0,1804070700.0,NULL,0,0,0,1803888000.0,0,0,0.0,NULL,0);
INSERT INTO "triggers" VALUES(2,'report','note','0 9 * * *',NULL,NULL,NULL,'Europe/Berlin','büro','{"to": "José"}',NULL,NULL,NULL,NULL,0,NULL,NULL,NULL,NULL,3600.0,10800.0,1,NULL,'[]',NULL,NULL,'skip',NULL,1,1,NULL,1,NULL,'backlog',NULL,NULL,0,1803886200.0,1803886200.0,1803886200.0,1804147200.0,NULL,0,0,0,1804060800.0,0,0,0.0,NULL,0);
INSERT INTO "triggers" VALUES(3,'month-end','note','0 0 18 * * ?',NULL,NULL,NULL,'Europe/Berlin','büro','{}',NULL,NULL,NULL,NULL,0,NULL,NULL,NULL,NULL,3600.0,NULL,1,NULL,'[]',NULL,NULL,'skip',-1,1,1,NULL,1,NULL,'backlog',NULL,NULL,0,1803886200.0,1803886200.0,1803886200.0,1806508800.0,NULL,0,0,0,NULL,0,0,0.0,NULL,0);
INSERT INTO "triggers" VALUES(4,'moved','note','30 9 2 * *',NULL,NULL,NULL,'Europe/Berlin','büro','{}',NULL,NULL,NULL,NULL,0,NULL,NULL,NULL,NULL,3600.0,NULL,1,NULL,'[]',NULL,'once','next',NULL,1,1,NULL,1,NULL,'backlog',NULL,NULL,0,1803886200.0,1803886200.0,1803886200.0,1806651000.0,NULL,0,0,0,1804068000.0,0,0,0.0,NULL,0);
INSERT INTO "triggers" VALUES(5,'sync','note',NULL,43200.0,NULL,NULL,'Europe/Berlin',NULL,'{}',NULL,NULL,NULL,NULL,0,NULL,NULL,NULL,NULL,3600.0,NULL,2,'per-trigger','[]',1803888000.0,NULL,'skip',NULL,1,1,NULL,1,NULL,'backlog',NULL,NULL,0,1803886200.0,1803886200.0,1803886200.0,1804104000.0,NULL,0,0,0,1804060800.0,0,0,0.0,NULL,0);
INSERT INTO "triggers" VALUES(6,'once-東京','note',NULL,NULL,1803888000.0,NULL,'Asia/Tokyo',NULL,'{}',0,NULL,NULL,NULL,0,NULL,NULL,NULL,NULL,3600.0,NULL,1,NULL,'[]',NULL,NULL,'skip',NULL,1,1,NULL,1,NULL,'backlog',NULL,NULL,0,1803886200.0,1803886200.0,1803886200.0,NULL,NULL,0,0,0,1803888000.0,0,0,0.0,NULL,0);
INSERT INTO "triggers" VALUES(7,'off-by-hand','note',NULL,3600.0,NULL,NULL,'Europe/Berlin',NULL,'{}',NULL,NULL,NULL,NULL,1,NULL,NULL,NULL,NULL,3600.0,NULL,1,NULL,'[]',NULL,NULL,'skip',NULL,1,1,NULL,1,NULL,'backlog',NULL,NULL,0,1803886200.0,1803886200.0,1803886200.0,NULL,'disabled by an operator',0,0,0,NULL,0,0,0.0,NULL,0);
INSERT INTO "triggers" VALUES(8,'added-off','note',NULL,3600.0,NULL,NULL,'Europe/Berlin',NULL,'{}',NULL,NULL,NULL,NULL,1,NULL,NULL,NULL,NULL,3600.0,NULL,1,NULL,'[]',NULL,NULL,'skip',NULL,1,1,NULL,1,NULL,'backlog',NULL,NULL,0,1803886200.0,1803886200.0,1803886200.0,NULL,'added as disabled',0,0,0,NULL,0,0,0.0,NULL,0);
INSERT INTO "triggers" VALUES(9,'expired','note',NULL,86400.0,NULL,NULL,'Europe/Berlin',NULL,'{}',NULL,NULL,NULL,NULL,1,1803898800.0,NULL,NULL,NULL,3600.0,NULL,1,NULL,'[]',NULL,NULL,'skip',NULL,1,1,NULL,1,NULL,'backlog',NULL,NULL,0,1803886200.0,1803886200.0,1803886200.0,NULL,'its --disable-at time, 2027-03-01T12:00:00+01:00, has passed',1,0,0,NULL,0,0,0.0,NULL,0);
INSERT INTO "triggers" VALUES(10,'expiring','note','0 0 1 * *',NULL,NULL,NULL,'Europe/Berlin',NULL,'{}',NULL,NULL,NULL,NULL,0,1830294000.0,NULL,NULL,NULL,3600.0,NULL,1,NULL,'[]',NULL,NULL,'skip',NULL,1,1,NULL,1,NULL,'backlog',NULL,NULL,0,1803886200.0,1803886200.0,1803886200.0,1806530400.0,NULL,0,0,0,NULL,0,0,0.0,NULL,0);
INSERT INTO "triggers" VALUES(11,'faulty','faulty','0 9 * * *',NULL,NULL,NULL,'Europe/Berlin',NULL,'{}',NULL,NULL,NULL,NULL,1,NULL,1,NULL,NULL,3600.0,NULL,1,NULL,'[]',NULL,NULL,'skip',NULL,1,1,NULL,1,NULL,'backlog',NULL,NULL,0,1803886200.0,1803886200.0,1803886200.0,NULL,'1 jobs faulted in a row',1,0,0,1804068000.0,2,0,0.0,NULL,0);
INSERT INTO "triggers" VALUES(12,'unlaunchable','unlaunchable','0 9 * * *',NULL,NULL,NULL,'Europe/Berlin',NULL,'{}',NULL,NULL,NULL,NULL,1,NULL,NULL,NULL,NULL,3600.0,NULL,2,NULL,'[]',NULL,NULL,'skip',NULL,1,1,NULL,1,NULL,'backlog',NULL,NULL,0,1803886200.0,1803886200.0,1803886200.0,NULL,'2 launches failed in a row, the last with: could not start: the program "./gone.sh" was not found',1,0,2,NULL,0,0,0.0,NULL,0);
INSERT INTO "triggers" VALUES(13,'mapped','mapped',NULL,NULL,1893452400.0,NULL,'Europe/Berlin',NULL,'{}',NULL,NULL,NULL,NULL,0,NULL,NULL,NULL,NULL,3600.0,NULL,1,NULL,'[["erp", "bank", "bank-1"], ["payroll", "bank"]]',NULL,NULL,'skip',NULL,1,1,NULL,1,NULL,'backlog',NULL,NULL,0,1803886200.0,1803886200.0,1803886200.0,1893452400.0,NULL,0,0,0,NULL,0,0,0.0,NULL,0);
INSERT INTO "triggers" VALUES(14,'at-the-bank','at-the-bank',NULL,NULL,1893452400.0,NULL,'Europe/Berlin',NULL,'{}',NULL,NULL,'bank','bank-2',0,NULL,NULL,NULL,NULL,3600.0,NULL,1,NULL,'[]',NULL,NULL,'skip',NULL,1,1,NULL,1,NULL,'backlog',NULL,NULL,0,1803886200.0,1803886200.0,1803886200.0,1893452400.0,NULL,0,0,0,NULL,0,0,0.0,NULL,0);
INSERT INTO "triggers" VALUES(15,'pay','pay',NULL,NULL,NULL,'invoices','Europe/Berlin',NULL,'{}',NULL,'erp',NULL,NULL,0,NULL,NULL,NULL,NULL,3600.0,NULL,1,NULL,'[]',NULL,NULL,'skip',NULL,1,3,10,1,NULL,'backlog',600.0,'06:00-22:00',0,1803886200.0,1803886200.0,1803886200.0,1804070700.0,NULL,0,0,0,1803888720.0,0,0,2.0,1803888722.0,0);
INSERT INTO "triggers" VALUES(16,'transfer','transfer',NULL,NULL,NULL,'transfers','Europe/Berlin',NULL,'{}',NULL,NULL,NULL,NULL,0,NULL,NULL,NULL,NULL,3600.0,NULL,1,NULL,'[]',NULL,NULL,'skip',NULL,1,1,NULL,1,0,'backlog',NULL,NULL,0,1803886200.0,1803886200.0,1803886200.0,1804070700.0,NULL,0,0,0,NULL,0,0,0.0,NULL,0);
INSERT INTO "triggers" VALUES(17,'suspended','suspended',NULL,NULL,1893452400.0,NULL,'Europe/Berlin',NULL,'{}',NULL,NULL,NULL,NULL,0,NULL,NULL,NULL,NULL,3600.0,NULL,1,NULL,'[]',NULL,NULL,'skip',NULL,1,1,NULL,1,NULL,'backlog',NULL,NULL,0,1803886200.0,1803886200.0,1803886200.0,1893452400.0,NULL,0,0,0,1804068000.0,0,0,0.0,NULL,0);
INSERT INTO "triggers" VALUES(18,'resumed','resumed',NULL,NULL,1893452400.0,NULL,'Europe/Berlin',NULL,'{}',NULL,NULL,NULL,NULL,0,NULL,NULL,NULL,NULL,3600.0,NULL,1,NULL,'[]',NULL,NULL,'skip',NULL,1,1,NULL,1,NULL,'backlog',NULL,NULL,0,1803886200.0,1803886200.0,1803886200.0,1893452400.0,NULL,0,0,0,1804068000.0,0,0,0.0,NULL,0);
INSERT INTO "triggers" VALUES(19,'suspended-until','suspended-until',NULL,NULL,1893452400.0,NULL,'Europe/Berlin',NULL,'{}',NULL,NULL,NULL,NULL,0,NULL,NULL,NULL,NULL,3600.0,NULL,1,NULL,'[]',NULL,NULL,'skip',NULL,1,1,NULL,1,NULL,'backlog',NULL,NULL,0,1803886200.0,1803886200.0,1803886200.0,1893452400.0,NULL,0,0,0,1804068000.0,0,0,0.0,NULL,0);
INSERT INTO "triggers" VALUES(20,'ended','slow',NULL,NULL,1893452400.0,NULL,'Europe/Berlin',NULL,'{}',NULL,NULL,NULL,NULL,0,NULL,NULL,NULL,NULL,3600.0,NULL,1,NULL,'[]',NULL,NULL,'skip',NULL,1,1,NULL,1,NULL,'backlog',NULL,NULL,0,1803886200.0,1803886200.0,1803886200.0,1893452400.0,NULL,0,0,0,NULL,0,0,0.0,NULL,0);
INSERT INTO "triggers" VALUES(21,'marked','slow',NULL,NULL,1893452400.0,NULL,'Europe/Berlin',NULL,'{}',NULL,NULL,NULL,NULL,0,NULL,NULL,NULL,NULL,3600.0,NULL,1,NULL,'[]',NULL,NULL,'skip',NULL,1,1,NULL,1,NULL,'backlog',NULL,NULL,0,1803886200.0,1803886200.0,1803886200.0,1893452400.0,NULL,0,0,0,NULL,0,0,0.0,NULL,0);
INSERT INTO "triggers" VALUES(22,'stopping','slow',NULL,NULL,1893452400.0,NULL,'Europe/Berlin',NULL,'{}',NULL,NULL,NULL,NULL,0,NULL,NULL,NULL,NULL,3600.0,NULL,1,NULL,'[]',NULL,NULL,'skip',NULL,1,1,NULL,1,NULL,'backlog',NULL,NULL,0,1803886200.0,1803886200.0,1803886200.0,1893452400.0,NULL,0,0,0,NULL,0,0,0.0,NULL,0);
INSERT INTO "triggers" VALUES(23,'terminating','slow',NULL,NULL,1893452400.0,NULL,'Europe/Berlin',NULL,'{}',NULL,NULL,NULL,NULL,0,NULL,NULL,NULL,NULL,3600.0,NULL,1,NULL,'[]',NULL,NULL,'skip',NULL,1,1,NULL,1,NULL,'backlog',NULL,NULL,0,1803886200.0,1803886200.0,1803886200.0,1893452400.0,NULL,0,0,0,NULL,0,0,0.0,NULL,0);
INSERT INTO "triggers" VALUES(24,'unstarted','note',NULL,NULL,1893452400.0,NULL,'Europe/Berlin',NULL,'{}',NULL,NULL,NULL,NULL,0,NULL,NULL,NULL,NULL,3600.0,NULL,1,NULL,'[]',NULL,NULL,'skip',NULL,1,1,NULL,1,NULL,'backlog',NULL,NULL,0,1803886200.0,1803886200.0,1803886200.0,1893452400.0,NULL,0,0,0,NULL,0,0,0.0,NULL,0);
INSERT INTO "triggers" VALUES(25,'pending','note',NULL,NULL,1893452400.0,NULL,'Europe/Berlin',NULL,'{}',NULL,NULL,NULL,NULL,0,NULL,NULL,NULL,NULL,3600.0,NULL,1,NULL,'[]',NULL,NULL,'skip',NULL,1,1,NULL,1,NULL,'backlog',NULL,NULL,0,1803886200.0,1803886200.0,1803886200.0,1893452400.0,NULL,0,0,0,NULL,0,0,0.0,NULL,0);
INSERT INTO "triggers" VALUES(26,'cancelled','note',NULL,NULL,1893452400.0,NULL,'Europe/Berlin',NULL,'{}',NULL,NULL,NULL,NULL,0,NULL,NULL,NULL,NULL,3600.0,NULL,1,NULL,'[]',NULL,NULL,'skip',NULL,1,1,NULL,1,NULL,'backlog',NULL,NULL,0,1803886200.0,1803886200.0,1803886200.0,1893452400.0,NULL,0,0,0,NULL,0,0,0.0,NULL,0);
CREATE UNIQUE INDEX one_trigger_per_queue ON triggers (queue) WHERE queue IS NOT NULL;
CREATE INDEX triggers_due ON triggers (next_at) WHERE next_at IS NOT NULL;
CREATE INDEX triggers_expiring ON triggers (disable_at) WHERE disable_at IS NOT NULL AND NOT disabled;
CREATE INDEX triggers_disabled ON triggers (id) WHERE disabled;
CREATE INDEX triggers_by_process ON triggers (process);
CREATE INDEX triggers_by_calendar ON triggers (calendar) WHERE calendar IS NOT NULL;
CREATE UNIQUE INDEX one_firing_per_time ON firings (trigger, scheduled_for);
CREATE INDEX firings_by_age ON firings (scheduled_for);
CREATE INDEX jobs_in_line ON jobs (folder, target_machine, target_host, priority, id)
    WHERE state IN ('pending', 'resumed');
CREATE INDEX jobs_alike ON jobs (process, likeness) WHERE state = 'pending';
CREATE INDEX jobs_unfinished ON jobs (trigger, ended_at, state) WHERE ended_at IS NULL;
CREATE INDEX jobs_due ON jobs (due_at) WHERE due_at IS NOT NULL;
CREATE INDEX jobs_by_state ON jobs (state, id);
CREATE INDEX jobs_by_trigger ON jobs (trigger, id);
CREATE INDEX jobs_by_process ON jobs (process, id);
CREATE INDEX jobs_by_age ON jobs (created_at);
CREATE INDEX items_in_line ON items (queue, state, lane, due, id);
CREATE INDEX items_claimed ON items (state, lane, due, job_id) WHERE state = 'in-progress';
CREATE INDEX items_by_queue ON items (queue, id) WHERE data IS NOT NULL;
CREATE UNIQUE INDEX one_item_per_reference ON items (queue, reference, is_unique) WHERE reference IS NOT NULL;
CREATE INDEX events_by_trigger ON events (trigger, id);
CREATE INDEX events_by_kind ON events (kind, id);
CREATE INDEX events_of_note ON events (level, id) WHERE level <> 'info';
CREATE INDEX events_by_age ON events (first_at) WHERE kind <> 'audit';
CREATE INDEX events_unreported ON events (id) WHERE unreported;
CREATE INDEX events_outbox ON events (deliver_at) WHERE deliver_at IS NOT NULL;
CREATE VIEW job_history AS
    SELECT id, state, trigger, process, datetime(scheduled_for, 'unixepoch') AS scheduled_for, datetime(started_at, 'unixepoch') AS started_at,
        datetime(ended_at, 'unixepoch') AS ended_at, exit_code, reason, account, host, inputs, output
    FROM jobs;
CREATE VIEW item_history AS
    SELECT id, queue, state, reference, data, attempts, datetime(added_at, 'unixepoch') AS added_at,
        datetime(ended_at, 'unixepoch') AS ended_at, job_id, failure, reason, output
    FROM items WHERE data IS NOT NULL;
CREATE VIEW event_history AS
    SELECT id, datetime(at, 'unixepoch') AS at, level, kind, trigger, message, detail, times FROM events;
DELETE FROM "sqlite_sequence";
INSERT INTO "sqlite_sequence" VALUES('events',175);
INSERT INTO "sqlite_sequence" VALUES('triggers',26);
INSERT INTO "sqlite_sequence" VALUES('items',13);
INSERT INTO "sqlite_sequence" VALUES('jobs',31);
COMMIT;
