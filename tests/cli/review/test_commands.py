import os
import re
import subprocess
import unicodedata

import pytest

from resolver.tree_files import NOTE_LIMIT
from tests.cli.review.scenes import BASE, COPY, CURRENT, NOTE, clash, merged, pair, race, use_editor
from tests.fake_secrets import FORMATS, assemble
from tests.machines import SYNCD, copy_name, snapshot
from tests.support import windows_lacks

TOKEN = "ghp_<a36>"


def test_a_conflict_is_listed_and_shown_with_what_merged_by_itself(desk):
    assert desk.json("conflicts") == []
    clash(desk)
    (conflict,) = desk.json("conflicts")
    assert (conflict["path"], conflict["copies"]) == (NOTE, [copy_name(NOTE)])
    assert conflict["reason"] in desk.run("conflicts").stdout
    lines = desk.run("conflicts", conflict["id"][:4]).stdout.splitlines()
    assert [line for line in lines if re.match(r".{8}[-+|] ", line)] == [
        "base    | port 80",
        "current | port 81",
        "copy    | port 82",
        "current + - sign",
        "base    | deploy to staging on Friday",
        "current | deploy to prod on Friday",
        "copy    | deploy to staging on Monday",
        "words   | deploy to prod on Monday",
        "copy    - old line",
        "copy    + new line",
    ]
    (side,) = desk.json("conflicts", desk.tree / copy_name(NOTE))["sides"]
    assert [hunk["line"] for hunk in side["hunks"]] == [3, 11]


def test_two_long_notes_with_no_base_show_only_the_word_that_differs(desk):
    text = "".join(f"- item number {number}\n" for number in range(200))
    clash(desk, None, text, text.replace("number 77\n", "nummer 77\n"))
    shown = desk.run("conflicts", NOTE).stdout
    assert re.findall(r"hunk \d+ of \d+, line \d+", shown) == ["hunk 1 of 1, line 78"]
    assert len(shown.splitlines()) < 20


def test_each_side_names_its_author_and_machine(tmp_path):
    desk, laptop = pair(tmp_path)
    path = "ShadowMind Memory/ports.md"
    race(desk, laptop, path, "port 80\n", "port 81\n", "port 82\n", ("claude", "codex"))
    shown = desk.run("conflicts", path).stdout
    assert re.search(r"claude on desk \(signed\) · 20.*\n.*\n *codex on laptop \(signed\) · 20", shown)


@pytest.mark.parametrize(
    ("keep", "expected"),
    [
        ("current", CURRENT),
        ("copy", COPY),
        ("both", merged("port 81\nport 82", "deploy to prod on Friday\ndeploy to staging on Monday")),
    ],
    ids=["current", "copy", "both"],
)
def test_a_choice_is_carried_out_and_can_be_undone(desk, keep, expected):
    clash(desk)
    before = snapshot(desk.tree)
    assert desk.json("resolve", "--keep", keep)["path"] == NOTE
    assert desk.text(NOTE).replace("\n\n", "\n") == expected.replace("\n\n", "\n")
    desk.once()
    assert desk.json("conflicts") == desk.alerts("conflict") == []
    desk.run("undo")
    desk.once()
    assert snapshot(desk.tree) == before


def test_keeping_both_does_not_take_a_cut_off_end_for_a_deletion(desk):
    clash(desk, BASE, CURRENT, BASE[: BASE.index("aging")])
    desk.run("resolve", "--keep", "both")
    assert set(CURRENT.splitlines()) <= set(desk.text(NOTE).splitlines())


def test_of_several_copies_one_must_be_named_and_both_keeps_all(desk):
    clash(desk, "port 80\n", "port 81\n", "port 82\n", "port 83\n", "port 84\n")
    assert "--copy" in desk.run("resolve", "--keep", "copy", status=1).stderr
    assert "no such copy" in desk.run("resolve", "--keep", "copy", "--copy", "x.md", status=1).stderr
    desk.run("resolve", "--keep", "copy", "--copy", copy_name("plan.md", 1))
    assert desk.text(NOTE) == "port 83\n"
    desk.run("resolve", "--keep", "both")
    assert sorted(re.findall(r"\d+", desk.text(NOTE))) == ["82", "83", "84"]
    assert os.listdir(desk.tree / "notes") == ["plan.md"]


@pytest.mark.parametrize(("keep", "expected"), [("current", None), ("copy", COPY)], ids=["current", "copy"])
def test_a_missing_note_stays_deleted_or_comes_back(desk, keep, expected):
    clash(desk, BASE, None)
    assert "new line" in desk.run("conflicts", NOTE).stdout
    desk.run("resolve", "--keep", keep)
    assert (desk.text(NOTE), desk.text(copy_name(NOTE))) == (expected, None)


@pytest.mark.parametrize("size", [20, NOTE_LIMIT + 1])
def test_a_binary_or_huge_file_is_chosen_whole_and_the_loser_is_kept(desk, size):
    current, copy = (b"\x89PNG\x01\xff\0\x02".ljust(size, fill) for fill in (b"\x03", b"\x04"))
    clash(desk, None, current, copy, path="pics/a.png")
    assert f"{size:,} bytes" in desk.run("conflicts", "pics/a.png").stdout
    if size > NOTE_LIMIT:
        assert "cannot be joined" in desk.run("resolve", "--keep", "both", status=1).stderr
    assert "no text to edit" in desk.run("resolve", "--edit", status=1).stderr
    desk.run("resolve", "--keep", "copy")
    assert snapshot(desk.tree / "pics") == {"a.png": copy}
    versions = {one["version"] for one in desk.json("history", "pics/a.png")}
    assert {desk.run("cat", version).raw for version in versions} == {current, copy}


def test_both_of_two_binary_files_are_kept_side_by_side(desk):
    clash(desk, None, b"\0\x01\xff\x02", b"\0\x01\xff\x03", path="pics/a.png")
    desk.run("resolve", "--keep", "both")
    assert snapshot(desk.tree / "pics") == {
        "a.png": b"\0\x01\xff\x02",
        "a (other side).png": b"\0\x01\xff\x03",
    }


def test_joining_folders_moves_new_files_and_leaves_a_conflict_for_each_that_differs(desk):
    twin = "docs (SFConflict me@example.org 2026-01-02-03-04-05)"
    for path, text in {
        "docs/a.md": "port 1\n",
        f"{twin}/a.md": "port 2\n",
        f"{twin}/sub/b.md": "b\n",
    }.items():
        desk.put(path, text)
    assert "a folder" in desk.run("conflicts", "docs").stdout
    desk.run("resolve", "--keep", "both")
    assert not (desk.tree / twin).exists()
    assert sorted(snapshot(desk.tree / "docs").values()) == [b"b\n", b"port 1\n", b"port 2\n"]
    assert [one["path"] for one in desk.json("conflicts")] == ["docs/a.md"]


def test_a_name_in_two_unicode_forms_is_one_conflict(desk):
    composed, decomposed = (unicodedata.normalize(form, "n/café.md") for form in ("NFC", "NFD"))
    desk.put(composed, "port 1\n")
    desk.put(decomposed, "port 2\n")
    desk.run("resolve", decomposed, "--keep", "copy")
    assert list(snapshot(desk.tree / "n").values()) == [b"port 2\n"]


@pytest.mark.parametrize("codec", ["utf-16", "cp1252", "utf-8-sig"])
def test_an_edit_is_saved_in_the_notes_own_encoding_and_line_ends(desk, monkeypatch, tmp_path, codec):
    clash(desk, *(f"# Café\r\n\r\nport {port}".encode(codec) for port in (80, 81, 82)))
    seen = use_editor(monkeypatch, tmp_path, "text = '# Caf\\xe9\\n\\nport 99\\n'")
    desk.run("resolve", "--edit")
    assert b"<<<<<<< current\r\nport 81\r\n||||||| base" in seen.read_bytes()
    assert (desk.tree / NOTE).read_bytes() == "# Café\r\n\r\nport 99".encode(codec)


@pytest.mark.parametrize(
    ("code", "cause"),
    [
        ("text += 'mine'", "marker is left on line 3"),
        ("text = 'port 81\\n=======\\nport 82\\n'", "marker is left on line 2"),
        ("text = 'key: [masked github-token 1]'", "mask where a secret was"),
        ("text = ''", "empty"),
        ("sys.exit(3)", "status 3"),
        ("file.unlink(); sys.exit()", "failed"),
    ],
)
def test_a_bad_edit_changes_nothing(desk, monkeypatch, tmp_path, code, cause):
    clash(desk)
    before = snapshot(desk.tree)
    use_editor(monkeypatch, tmp_path, code)
    assert cause in desk.run("resolve", "--edit", status=1).stderr
    assert snapshot(desk.tree) == before


def test_a_notes_own_markers_are_not_leftovers(desk, monkeypatch, tmp_path):
    about_git = "```\n<<<<<<< HEAD\na\n=======\nb\n>>>>>>> main\n```\n\nport "
    clash(desk, *(f"{about_git}{port}\n" for port in (80, 81, 82)))
    use_editor(monkeypatch, tmp_path, "text = text.replace('82', '83')")
    desk.run("resolve", "--edit", "--keep", "copy")
    assert desk.text(NOTE) == f"{about_git}83\n"


def test_a_note_that_changes_during_the_edit_is_left_alone_and_the_edit_is_kept(desk, monkeypatch, tmp_path):
    clash(desk)
    code = f"open({str(desk.tree / NOTE)!r}, 'ab').write(b'late\\n'); text = 'my careful edit\\n'"
    use_editor(monkeypatch, tmp_path, code)
    error = desk.run("resolve", "--edit", status=1).stderr
    assert desk.text(NOTE) == CURRENT + "late\n"
    assert desk.run("cat", re.search(r"syncd cat (\w+)", error)[1]).stdout == "my careful edit\n"


def test_an_edit_is_kept_when_the_person_breaks_off_at_the_question(desk, monkeypatch, tmp_path):
    windows_lacks("os.openpty")
    clash(desk)
    use_editor(monkeypatch, tmp_path, "text += 'my careful edit\\n'")
    ours, theirs = os.openpty()
    with open(ours, "wb", buffering=0) as keyboard, open(theirs, "rb") as terminal:
        keyboard.write(b"\x04")
        command = [*SYNCD, "resolve", "--edit"]
        done = subprocess.run(command, stdin=terminal, env=desk.environment, capture_output=True, text=True)
    assert done.returncode == 1 and desk.text(NOTE) == CURRENT
    assert "my careful edit" in desk.run("cat", re.search(r"syncd cat (\w+)", done.stderr)[1]).stdout


def test_secrets_are_masked_when_shown_and_whole_when_saved(desk):
    old, first, second = (assemble(TOKEN + " " * pad).strip() for pad in range(3))
    clash(desk, f"key {old}\n", f"key {first}\n", f"key {second}\n")
    shown = desk.run("conflicts", NOTE).stdout + desk.run("conflicts", NOTE, "--json").stdout
    assert not any(key[4:] in shown for key in (old, first, second))
    assert len(set(re.findall(r"masked github-token \d", shown))) == 3
    desk.run("resolve", "--keep", "both")
    assert desk.text(NOTE).split() == ["key", first, "key", second]


def test_a_hunk_inside_a_private_key_is_masked(desk):
    key = assemble(next(template for _, template in FORMATS if "OPENSSH" in template))
    line = key.splitlines()[2]
    clash(desk, *(f"# Key\n\n{key.replace(line, new)}\n" for new in (line, line[::-1], line.swapcase())))
    shown = desk.run("conflicts", NOTE).stdout
    assert "hunk 1" in shown
    assert not any(part in shown for part in (*key.splitlines()[1:-1], line[::-1], line.swapcase()))


def test_control_codes_in_a_note_or_its_name_do_not_reach_the_terminal(desk):
    windows_lacks("control codes in names")
    clash(desk, None, "\x1b[2Jport [red]1\x07\n", "\x9b31mport 2\u202e\n", path="n/a\x1b[1m.md")
    shown = desk.run("conflicts").stdout + desk.run("conflicts", "n/a\x1b[1m.md").stdout
    assert "\\x1b[2Jport [red]1" in shown
    assert not set(shown) & set("\x1b\x07\x9b\u202e")


def test_what_cannot_be_done_says_why_and_changes_nothing(desk, monkeypatch):
    assert desk.run("resolve").stdout == "Nothing to review.\n"
    assert "no conflict is open" in desk.run("resolve", "--keep", "copy", status=1).stderr
    clash(desk)
    clash(desk, None, path="notes/other.md")
    before = snapshot(desk.tree)
    monkeypatch.delenv("VISUAL", raising=False)
    monkeypatch.delenv("EDITOR", raising=False)
    for arguments, status, cause in [
        ([], 1, "needs a terminal"),
        (["--keep", "copy"], 1, "2 conflicts"),
        (["zzz", "--keep", "copy"], 1, "no open conflict"),
        (["", "--keep", "copy"], 1, "no open conflict"),
        ([NOTE, "--edit"], 1, "no editor"),
        ([NOTE, "--keep", "mine"], 2, "current"),
    ]:
        assert cause in desk.run("resolve", *arguments, status=status).stderr
    assert snapshot(desk.tree) == before


def test_an_offline_tree_still_shows_its_conflicts_but_settles_none(desk, tmp_path):
    clash(desk)
    desk.once()
    desk.tree.rename(tmp_path / "away")
    desk.tree.mkdir()
    shown = desk.run("conflicts", NOTE)
    assert "port 82" in shown.stdout
    assert "offline" in shown.stderr
    assert "offline" in desk.run("resolve", "--keep", "copy", status=1).stderr
    assert not os.listdir(desk.tree)
