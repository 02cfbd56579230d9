"""`--help` and shell completion."""

import os
import re
import shlex
import subprocess

import pytest
import typer.main
from typer.testing import CliRunner

from cli.app import build
from cli.help import EXAMPLES
from tests.machines import copy_name
from tests.syncd.agents.calls import SYNCD


def all_commands(command=None, words=()):
    command = command or typer.main.get_command(build())
    yield words
    for word, inner in getattr(command, "commands", {}).items():
        yield from all_commands(inner, (*words, word))


def test_no_help_shows_a_python_type_or_doubled_brackets():
    for words in all_commands():
        done = CliRunner().invoke(build(*words[:1]), [*words, "-h"])
        assert done.exit_code == 0 and "Usage:" in done.output
        assert not re.search(r"<(bool|str|int|float|list|path)|x>=|\[\[|\{[A-Za-z]+\}", done.output), (
            done.output
        )


def test_every_argument_and_flag_is_explained():
    for words in all_commands():
        command = typer.main.get_command(build(*words[:1]))
        for word in words:
            command = command.commands[word]
        assert [parameter.name for parameter in command.params if not parameter.help] == [], words


@pytest.mark.parametrize("name", EXAMPLES)
def test_each_example_is_shown_and_is_right_usage(name):
    assert "Example: syncd" in CliRunner().invoke(build(name), [name, "--help"]).output
    command = typer.main.get_command(build(name)).commands[name]
    assert command.make_context(name, shlex.split(EXAMPLES[name])[2:]).params


def offered(machine, line):
    asking = {"_SYNCD_COMPLETE": "complete_bash", "COMP_WORDS": line, "COMP_CWORD": str(line.count(" "))}
    environment = {**os.environ, **machine.environment, **asking}
    done = subprocess.run([SYNCD], env=environment, capture_output=True, text=True, check=True)
    assert not done.stderr
    return done.stdout.split()


def test_the_shell_is_offered_notes_ids_and_agents(lone):
    lone.put("projects/plan.md", "Ship on Monday.\n")
    lone.put(copy_name("projects/plan.md"), "Ship on Friday.\n")
    lone.once()
    assert offered(lone, "syncd history pro") == ["projects/"]
    assert offered(lone, "syncd blame projects/p") == ["projects/plan.md"]
    assert offered(lone, "syncd resolve ") == [lone.json("conflicts")[0]["id"]]
    assert offered(lone, "syncd alerts ack ") == sorted(alert["id"] for alert in lone.json("alerts"))
    assert offered(lone, "syncd write a.md --agent c") == ["claude", "codex"]
    versions = sorted(version["version"][:12] for version in lone.json("history", "projects/plan.md"))
    (current,) = offered(lone, "syncd restore projects/plan.md ")
    assert current in versions and offered(lone, f"syncd cat {current[:6]}") == [current]
    assert offered(lone, "syncd machine revoke ") == [lone.json("machine", "list")[0]["machine"]]
    assert offered(lone, "syncd search --s") == ["--surface", "--since"]


@pytest.mark.parametrize("words", [["-h"], ["--help"], ["port", "--help"]])
def test_search_has_help_like_any_command(fresh, words):
    assert "Example: syncd search" in fresh.run("search", *words).stdout


def test_completion_is_silent_before_init(fresh):
    assert offered(fresh, "syncd history ") == []
