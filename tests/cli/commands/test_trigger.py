"""`trigger`."""


def test_edit_changes_only_what_is_given(cli):
    cli("trigger", "add", "t", "--every", "1h", "--jobs", 2, "--input", "a=1", "--env", "A=1", "--", "true")
    before = cli.json("trigger", "show", "t")
    cli("trigger", "edit", "t", "--input", "b=2", "--env", "B=2", "--unset", "jobs", "--", "echo", "hi")
    changed = {"inputs": {"a": "1", "b": "2"}, "jobs": 1, "command": ["echo", "hi"]}
    assert cli.json("trigger", "show", "t") == before | changed
    process = cli.json("process", "edit", "t", "--unset", "env.A")
    assert (process["command"], process["env"]) == (["echo", "hi"], {"B": "2"})


def test_a_triggers_own_process_goes_with_it_unless_something_else_uses_it(cli):
    said = cli("trigger", "add", "t", "--queue", "q", "--", "true").stderr
    assert 'Created process "t"' in said
    assert 'Created queue "q"' in said
    cli("trigger", "add", "alone", "--every", "1h", "--", "true")
    cli("trigger", "add", "borrower", "--every", "1h", "--process", "t")
    assert "process edit" in cli.refused("trigger", "edit", "t", "--", "false")
    cli("trigger", "delete", "t")
    cli("trigger", "delete", "alone")
    assert [process["name"] for process in cli.json("process", "list")] == ["t"]
