"""Versions stored as deltas."""

import os
import sqlite3
import zlib
from contextlib import closing
from pathlib import Path
from random import Random

import pytest

from resolver.records import version_of
from resolver.tree_files import NOTE_LIMIT
from syncd.data.store.database import Database
from syncd.data.store.history import History
from syncd.data.store.schema import MIGRATIONS
from syncd.data.store.versions import MOST_DELTAS
from syncd.errors import SyncdError
from tests.engines import SkippingClock


def prose(size, seed=0):
    return Random(seed).randbytes(size // 2).hex("\n", 30).encode()[:size]


def edits(text, count, seed=0):
    chance, texts = Random(seed), [text]
    for number in range(count):
        at = chance.choice([0, len(text), chance.randrange(len(text))])
        text = text[:at] + b"edit %d\n" % number + text[at + chance.randrange(40) :]
        texts.append(text)
    return texts


@pytest.fixture
def db(tmp_path):
    with closing(Database(str(tmp_path / "history.db"))) as opened:
        yield opened


@pytest.fixture
def history(db):
    return History(db, SkippingClock())


def stored(db):
    return db.value("SELECT total(length(data)) FROM versions")


def assert_holds(db, history, texts):
    assert sorted(history.versions()) == sorted({version_of(text) for text in texts})
    assert all(history.text(version_of(text)) == text for text in texts)
    assert not db.value(
        "SELECT count(*) FROM versions WHERE base NOT IN (SELECT version FROM versions WHERE base IS NULL)"
    )


@pytest.mark.parametrize("size", [5000, 300_000, NOTE_LIMIT - 100])
def test_edits_anywhere_in_a_note_cost_little(db, history, size):
    texts = edits(prose(size), 5)
    history.keep(texts[0])
    first = stored(db)
    for text in texts[1:]:
        history.keep(text)
    assert stored(db) < first * 1.25
    assert_holds(db, history, texts)


@pytest.mark.parametrize(
    "change",
    [
        lambda text, number: b"updated: %d\n" % number + text[11:] + b"- more %d\n" % number,
        lambda text, number: text.replace(b"\n", b" ") + b"%d" % number,
    ],
    ids=["both ends", "one long line"],
)
def test_a_base_is_found_among_other_notes_edited_by_turns(db, history, change):
    notes = [change(prose(50_000, seed), 0) for seed in range(10)]
    for note in notes:
        history.keep(note)
    first = stored(db)
    for number in range(1, 6):
        notes = [change(note, number) for note in notes]
        for note in notes:
            history.keep(note)
    assert stored(db) < first * 1.1


def test_no_base_bears_more_than_its_share(db, history):
    base = prose(200_000)
    texts = [base + b"%d" % number for number in range(2 * MOST_DELTAS + 9)]
    for text in texts:
        history.keep(text)
    assert db.column("SELECT count(*) FROM versions WHERE base IS NOT NULL GROUP BY base ORDER BY 1") == [
        6,
        MOST_DELTAS,
        MOST_DELTAS,
    ]


@pytest.mark.parametrize("seed", range(5))
def test_forgetting_any_versions_leaves_the_rest_readable_and_small(db, history, seed):
    chance, texts = Random(seed), edits(prose(20_000), 120, seed)
    for text in texts:
        history.keep(text)
    while texts:
        before, texts = stored(db), chance.sample(texts, len(texts) * 2 // 3)
        history.forget_unless({version_of(text) for text in texts}, 2e9)
        assert_holds(db, history, texts)
        assert stored(db) < before * 1.5
    assert db.value("SELECT count(*) FROM features") == 0


def test_a_wiped_base_leaves_nothing_of_itself_in_the_files(db, history):
    secret = Random(9).randbytes(64)  # It cannot be compressed, so it shows wherever it is stored.
    clean = edits(Random(1).randbytes(30_000), 6)
    leaked = [clean[0][:9000] + secret + clean[0][9000:], clean[1] + secret]
    for text in (*leaked, *clean):
        history.keep(text)
    db.commit()

    def on_disk():
        return b"".join(entry.read_bytes() for entry in Path(db.path).parent.iterdir())

    assert secret[:20] in on_disk() and db.value("SELECT count(*) FROM versions WHERE base IS NULL") == 1
    history.wipe(map(version_of, leaked))
    assert_holds(db, history, clean)
    assert secret[:20] not in on_disk() and secret[-20:] not in on_disk()


def test_a_damaged_base_gives_no_wrong_text_and_is_mended_when_it_is_read_again(db, history):
    texts = edits(prose(20_000), 3)
    base, *deltas = map(history.keep, texts)
    packed = db.value("SELECT data FROM versions WHERE version = ?", base)
    db.run("UPDATE versions SET data = ? WHERE version = ?", packed[:5000] + b"rot" + packed[5003:], base)
    assert [history.text(version) for version in (base, *deltas)] == [None] * 4
    with pytest.raises(SyncdError, match="is damaged"):
        history.find(deltas[0])
    texts.append(texts[-1] + b"later\n")
    assert history.text(history.keep(texts[-1])) == texts[-1]
    history.keep(texts[0])
    assert_holds(db, history, texts)


def test_format_1s_whole_versions_become_deltas_and_the_file_shrinks(tmp_path):
    path, texts = str(tmp_path / "old.db"), [*edits(prose(200_000), 20), b"short\n"]
    with closing(sqlite3.connect(path)) as old:
        old.executescript(";".join([*MIGRATIONS[0], "PRAGMA user_version = 1"]))
        rows = [(version_of(text), 1.0, zlib.compress(text, 1)) for text in texts]
        old.executemany("INSERT INTO versions VALUES (?, ?, ?)", rows)
        old.commit()
    before = os.path.getsize(path)
    with closing(Database(path)) as db:
        assert_holds(db, History(db, SkippingClock()), texts)
    assert os.path.getsize(path) < before / 8
