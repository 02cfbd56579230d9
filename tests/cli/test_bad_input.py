"""Each fault gets a clear message, the rest of the tree is served, and nothing is lost."""

import os

import pytest

from resolver.tree_files import NOTE_LIMIT
from tests.machines import copy_name, snapshot
from tests.support import WINDOWS, link, windows_lacks


def messages(machine):
    return {alert["path"]: alert["message"] for alert in machine.json("alerts")}


def test_links_and_pipes_are_named_and_the_rest_is_served(lone, tmp_path):
    windows_lacks("pipes in folders, or names that are not Unicode")
    (tmp_path / "outside.md").write_text("walrus\n")
    (lone.tree / "loop").symlink_to("loop")
    (lone.tree / "up").symlink_to(tmp_path)
    (lone.tree / "link.md").symlink_to(tmp_path / "outside.md")
    os.mkfifo(lone.tree / "pipe.md")
    lone.put(os.fsdecode(b"caf\xe9.md"), "text\n")
    lone.put("fine.md", "narwhal\n")
    lone.once()
    said = messages(lone)
    assert all("link" in said[path] for path in ("loop", "up", "link.md", "pipe.md"))
    assert "UTF-8" in said["caf\\xe9.md"]
    assert lone.json("search", "walrus") == [] and len(lone.json("search", "narwhal")) == 1


def test_binary_and_huge_files_are_named_and_the_rest_is_served(lone):
    lone.put("binary.md", bytes(range(256)) * 8)
    lone.put("huge.md", b"word " * (NOTE_LIMIT // 5 + 1))
    lone.put("fine.md", "narwhal\n")
    lone.once()
    said = messages(lone)
    assert "not text" in said["binary.md"] and "16 MiB" in said["huge.md"]
    assert len(lone.json("search", "narwhal")) == 1


def test_an_unreadable_note_is_reported_and_never_taken_for_empty_or_gone(lone):
    windows_lacks("permission bits")
    if os.geteuid() == 0:
        lone.prefix = ["setpriv", "--bounding-set=-dac_override,-dac_read_search"]
    lone.put("note.md", "a\nc\n")
    lone.put("shut/inner.md", "walrus\n")
    lone.once()
    lone.put(copy_name("note.md"), "a\nb\nc\nd\n")
    for path in ("note.md", "shut"):
        (lone.tree / path).chmod(0)
    lone.once()
    assert all("Permission denied" in messages(lone)[path] for path in ("note.md", "shut"))
    assert len(lone.json("search", "walrus")) == 1 and (lone.tree / copy_name("note.md")).exists()
    for path in ("note.md", "shut"):
        (lone.tree / path).chmod(0o700)
    lone.once()
    assert lone.text("note.md") == "a\nc\nd\n" and lone.json("alerts") == []


def test_binary_truncated_and_orphaned_copies_are_flagged_and_left(lone):
    lone.put("picture.png", b"\x89PNG\0one")
    lone.put(copy_name("picture.png"), b"\x89PNG\0two")
    lone.put(copy_name("note.md"), b"a\nb\n\0\0\0\0\0\0d\n")
    lone.put(copy_name("gone.md"), "text\n")
    lone.put("folder (SFConflict 2026-Jan-2-03-04-05)/inner.md", "text\n")
    before = snapshot(lone.tree)
    lone.once()
    reasons = {one["path"]: one["reason"] for one in lone.json("conflicts")}
    assert snapshot(lone.tree) == before
    for path, word in {
        "picture.png": "binary",
        "note.md": "NUL",
        "gone.md": "gone",
        "folder": "folder",
    }.items():
        assert word in reasons[path]


def test_a_broken_contract_leaves_the_last_good_one_in_force(lone):
    lone.put(".syncd/contract.toml", "[lanes\n")
    lone.once()
    assert "not valid TOML" in messages(lone)[".syncd/contract.toml"]
    assert "broken" in lone.run("contract", "accept", "--yes", status=1).stderr
    assert "codex lane" in lone.write("codex/a.md", "text\n", "claude", status=1).stderr
    lone.put(".syncd/contract.toml", lone.run("contract", "show", "--toml").raw)
    assert lone.json("alerts") == []
    lone.put(".syncd/contract.toml", "[lanes\n")
    assert lone.alerts("contract")
    (lone.tree / ".syncd/contract.toml").unlink()
    assert lone.json("alerts") == []


@pytest.mark.parametrize("spoil", [lambda data: data[:-9], lambda data: data.replace(b"claude", b"hermes")])
def test_a_spoilt_segment_is_reported_and_counts_for_nothing(pair, spoil):
    desk, laptop = pair
    laptop.write("claude/a.md", "text\n", "claude")
    laptop.send(desk, "claude/a.md")
    (segment,) = [
        path for path in desk.tree.glob(".syncd/journals/*/*") if b"claude/a.md" in path.read_bytes()
    ]
    segment.write_bytes(spoil(segment.read_bytes()))
    desk.once()
    assert [alert["machine"] for alert in desk.alerts("bad-signature")] == ["laptop"]
    assert [one["evidence"] for one in desk.json("history", "claude/a.md")] == ["none"]
    laptop.send(desk)
    assert [one["author"] for one in desk.json("history", "claude/a.md")] == ["claude"]
    assert desk.alerts("bad-signature") == []


@pytest.mark.parametrize("way", ["dots", "absolute", "link"])
def test_a_path_that_leaves_the_tree_is_refused(lone, tmp_path, way):
    if way == "link":
        link(lone.tree / "door", tmp_path)
    path = {"dots": "../out.md", "absolute": str(tmp_path / "out.md"), "link": "door/out.md"}[way]
    (version,) = (one["version"] for one in lone.json("history", "note.md"))
    assert "into the tree" in lone.write(path, "text\n", "human", status=1).stderr
    assert "into the tree" in lone.run("restore", path, version, status=1).stderr
    for path in (".syncd/contract.toml", ".SYNCD/x.md", copy_name("note.md"), "note.md/inner.md"):
        lone.write(path, "text\n", "human", status=1)
    assert not (tmp_path / "out.md").exists() and list(snapshot(lone.tree)) == ["note.md"]


def test_names_reach_the_terminal_and_the_log_as_text(lone):
    # Windows allows no C0 control in a name, but its terminal obeys the C1 ones too.
    escape, line_end = ("\x9b", "\x85") if WINDOWS else ("\x1b", "\n")
    name = f"a{escape}[2J{line_end}[bold]b.md"
    lone.put(name, "one\n")
    lone.put(copy_name(name), "two\n")
    outputs = [
        lone.run(*command) for command in (["run", "--once"], ["alerts"], ["history", name], ["conflicts"])
    ]
    for text in [*(one.stdout for one in outputs), (lone.home / "syncd.log").read_text("utf-8")]:
        assert escape not in text and f"a\\x{ord(escape):02x}[2J\\x{ord(line_end):02x}[bold]b" in text


@pytest.mark.parametrize(
    ("config", "word"),
    [
        ("[peers\n", "line 1"),
        ("[peers]\nenabled = 'no'\n", "true or false"),
        ("format = 99\n", "Upgrade"),
        ("[drive]\nclient = 'ftp'\n", "seadrive"),
        ("[drive]\nio_timeout = 0\n", "above 0"),
        ("[drive]\npoll = inf\n", "finite"),
        ("[history]\nkeep_days = nan\n", "finite"),
        ("[history]\nkeep_days = -1\n", "keeps all"),
    ],
)
def test_a_broken_config_is_named(lone, config, word):
    (lone.home / "config.toml").write_text(config)
    error = lone.run("run", "--once", status=1).stderr
    assert word in error and "config.toml" in error


@pytest.mark.parametrize("nothing", ["", "\n"])
def test_a_write_with_no_input_empties_a_note_only_on_a_word(lone, nothing):
    error = lone.write("note.md", nothing, "claude", status=1).stderr
    assert "would empty" in error and "--yes" in error and lone.text("note.md") == "a\nb\nc\n"
    lone.write("new.md", nothing, "claude")
    lone.write("note.md", nothing, "claude", "--yes")
    assert lone.text("note.md") == lone.text("new.md") == nothing


def test_a_write_to_a_folders_name_makes_no_file_of_it(lone):
    assert "folder" in lone.write("plans/", "text\n", "claude", status=1).stderr
    assert list(snapshot(lone.tree)) == ["note.md"]
