"""`host`."""


def test_list_takes_several_folders(cli):
    for name in "abc":
        cli("folder", "add", name)
        cli("machine", "add", name)
        cli("folder", "assign", name, "--machine", name)
        cli("host", "add", name, "--machine", name)
    assert [host["name"] for host in cli.json("host", "list", "--folder", "a", "--folder", "b")] == ["a", "b"]
    assert 'no folder "z"' in cli.refused("host", "list", "--folder", "a", "--folder", "z")
