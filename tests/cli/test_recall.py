"""`recall` and `search` through the real commands, and as MCP tools."""

import os
import subprocess
import sys
import time

import pytest

from syncd.agents.mcp_tools import Tools
from syncd.errors import SyncdError
from syncd.home.folder import Home


@pytest.fixture
def desk(fresh):
    long_ago, today = time.time() - 90 * 86400, time.strftime("%Y-%m-%d")
    for path in ("old.md", "2020-01-02.md", f"{today}.md", "2020-01-03.md", "new.md"):
        fresh.put(path, f"The boiler was seen to, says {path}\n")
    for path in ("old.md", "2020-01-02.md", f"{today}.md"):
        os.utime(fresh.tree / path, (long_ago, long_ago))
    fresh.recent = sorted([f"{today}.md", "2020-01-03.md", "new.md"])
    return fresh.init()


def test_since_keeps_the_notes_that_are_dated_or_were_changed_since_then(desk):
    for _ in ("as first indexed", "as rebuilt from the history"):
        assert sorted(hit["path"] for hit in desk.json("search", "boiler", "--since", "3d")) == desk.recent
        assert (
            sorted(one["path"] for one in desk.json("recall", "boiler", "--since=3d")["results"])
            == desk.recent
        )
        assert len(desk.json("search", "boiler", "--since", "2019-01-01")) == 5
        (desk.home / "index.db").unlink()
        desk.once()


def test_the_tools_take_since_and_budget(desk):
    tools = Tools(Home(desk.home), "claude")
    for tool in (tools.recall, tools.search):
        assert "old.md" in tool("boiler")
        assert "new.md" in tool("boiler", since="3d")
        assert "old.md" not in tool("boiler", since="3d")
    assert tools.recall("boiler", budget=20).count("boiler") == 1
    with pytest.raises(SyncdError, match="budget"):
        tools.recall("boiler", budget=0)


def test_a_bad_time_or_budget_is_explained(desk):
    for command in ("search", "recall"):
        assert "not a time" in desk.run(command, "boiler", "--since", "soon", status=1).stderr
    for budget in ("0", "-3", "many", "²"):
        assert "--budget" in desk.run("recall", "boiler", "--budget", budget, status=2).stderr
    assert 0 < desk.json("recall", "boiler", "--budget", "20")["tokens"] <= 20
    assert desk.json("recall", "boiler", "--budget", "9" * 30)["results"]


def test_a_new_tree_has_nothing_to_recall(fresh):
    fresh.init()
    for question in ("what is the next step?", "who may write in a lane?", "checkpoint"):
        assert fresh.run("recall", question).stdout == "Nothing found.\n"


def test_recall_loads_nothing_heavy_at_any_tier(fresh):
    fresh.init().run("remember", "Staging listens on 5433.", "--agent", "claude", "--type", "reference")
    fresh.put("codex/log.md", "- The boiler was seen to.\n")
    fresh.once()
    for tier, arguments in {
        1: ["staging listens", "--agent", "claude"],
        2: ["--since", "1d", "--budget=90", "boiller"],
        3: ["--whole", "--", "-boiler"],
    }.items():
        command = [sys.executable, "-S", "-X", "importtime", "-m", "cli.main", "recall", *arguments]
        done = subprocess.run(command, env=fresh.environment, capture_output=True, text=True, check=True)
        loaded = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
        assert done.stdout.startswith(f"Tier {tier}")
        assert "syncd.data.search.gate" in loaded
        assert not loaded & {"typer", "markdown_it", "dataclasses", "pathlib", "urllib.parse"}


def test_help_and_wrong_usage_are_answered_as_for_any_command(desk):
    assert "--budget" in desk.run("recall", "--help").stdout
    for cause, arguments in {
        "Missing": ["--json"],
        "--jsno": ["a", "--jsno"],
        "--since": ["a", "--since"],
    }.items():
        assert cause in desk.run("recall", *arguments, status=2).stderr


def test_a_note_is_not_handed_over_for_standing_next_to_the_answer_in_the_index(fresh):
    fresh.put("claude/MEMORY.md", "- [Staging port](memory/staging.md)\n- [Office](memory/office.md)\n")
    fresh.put("claude/memory/staging.md", "Staging listens on port 8443.\n")
    fresh.put("claude/memory/office.md", "The office is in Leeds.\n")
    found = fresh.init().json("recall", "which port is used")["results"]
    assert [result["path"] for result in found] == ["claude/memory/staging.md"]
