"""A first scan of thousands of notes, whose index a second process writes."""

import os
import shutil
import sys
from contextlib import closing

import pytest

from syncd.data.search.index import Index
from syncd.engine import indexing
from tests.engines import engines
from tests.support import windows_lacks
from tests.syncd.agents.calls import fake_key

NOTES = 2100


def fill(tree, count):
    for number in range(count):
        (tree / f"{number}.md").write_text(f"# Note\n\nIt is about topic{number}x.\n")
        os.utime(tree / f"{number}.md", (1_600_000_000,) * 2)


def test_every_note_is_searchable_when_init_ends_and_no_secret_is(fresh):
    fill(fresh.tree, NOTES)
    fresh.put("keys.md", f"The walrus has {fake_key()}\n")
    fresh.init()
    with closing(Index(fresh.home / "index.db")) as index:
        assert len(index.versions()) == NOTES + 1
    assert [hit["path"] for hit in fresh.json("search", "topic1999x")] == ["1999.md"]
    assert [alert["path"] for alert in fresh.alerts("secret")] == ["keys.md"]
    assert fake_key().encode() not in (fresh.home / "index.db").read_bytes()


@pytest.mark.parametrize("program", ["python", "false", "missing"])
def test_what_the_helper_does_not_write_is_written_without_it(tmp_path, monkeypatch, program):
    (desk,) = engines(tmp_path, ["desk"])
    fill(tmp_path / "tree", 30)
    monkeypatch.setattr(indexing, "_WORTH_HELP", 10)
    if program != "python":
        windows_lacks("`false`")
        monkeypatch.setattr(sys, "executable", shutil.which(program) or str(tmp_path / program))
    written_here = []
    with closing(Index(tmp_path / "index.db")) as index:
        desk.indexer.index, update = index, index.update
        index.update = lambda notes, *rest: written_here.extend(notes) or update(notes, *rest)
        desk.catch_up()
        assert (len(index.versions()), len(written_here)) == (30, 0 if program == "python" else 30)
