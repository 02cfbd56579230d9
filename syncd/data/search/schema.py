"""What the index's writer and its readers agree on. `search` loads this module, so it imports little."""

import os
import re
import sqlite3
from functools import lru_cache

from syncd.data.search.folding import folded
from syncd.errors import NewerFormatError

# Raise this when the tables, the passages, the apps' folders or the secret rules change. An older index is
# then rebuilt.
FORMAT = 3

# A passage's rowid is its note's id and then its first line, so that a note's passages are one range.
LINE_BITS = 25
TOKENIZER = "porter unicode61 remove_diacritics 2"
TABLES = f"""
CREATE TABLE notes (
    id INTEGER PRIMARY KEY, path TEXT NOT NULL UNIQUE, version TEXT NOT NULL,
    outside INTEGER NOT NULL, title TEXT NOT NULL, type TEXT, surface TEXT, lane TEXT,
    labels TEXT NOT NULL, -- Aliases and #tags, each between two line ends.
    day TEXT, -- The note's own date.
    latest REAL NOT NULL, -- That date or its last change, whichever is later.
    hidden INTEGER NOT NULL -- It is an app's own file, and has no passages.
);
CREATE INDEX routers ON notes (surface) WHERE surface IN ('startup', 'index');
CREATE INDEX days ON notes (day) WHERE day IS NOT NULL;
CREATE INDEX projects ON notes (path) WHERE outside;
CREATE TABLE state (key TEXT PRIMARY KEY, value TEXT NOT NULL) WITHOUT ROWID;
-- The first three are folded. Where that changed the heading or the body, the last two hold it as it was.
CREATE VIRTUAL TABLE passages USING fts5 (
    title, heading, body, real_heading UNINDEXED, real_body UNINDEXED, tokenize = '{TOKENIZER}'
);
INSERT INTO passages (passages, rank) VALUES ('rank', 'bm25(4, 3, 1)'), ('hashsize', 4194304),
    ('automerge', 16), ('crisismerge', 32), ('pgsz', 16000);
PRAGMA user_version = {FORMAT};
"""

# Scripts that are written without spaces, or like Korean join particles to words: Thai, Lao, Myanmar, Khmer,
# kana, Han and Hangul. Each character is indexed as a word, and a word is searched for as a phrase.
_UNSPACED = (
    (0x0E00, 0x0EFF), (0x1000, 0x109F), (0x1780, 0x17FF), (0x3005, 0x3007), (0x3040, 0x30FF),
    (0x3400, 0x9FFF), (0xAC00, 0xD7AF), (0xF900, 0xFAFF), (0xFF66, 0xFF9F), (0x20000, 0x323AF),
)  # fmt: skip
# In UTF-8, each of their characters starts with a byte that is not one of these.
_SPACED_BYTES = bytes([*range(0xE0), 0xE2])
# Ends a word for the tokenizer, and is taken out again before text is shown.
BREAK = "\x1f"


def is_unspaced(char: str) -> bool:
    return char >= "\u0e00" and any(low <= ord(char) <= high for low, high in _UNSPACED)


def indexable(text: str) -> str:
    """`text` as it is stored and as it is asked for."""
    if text.isascii():
        return text
    from unicodedata import normalize

    data = normalize("NFC", text).encode(errors="replace")
    if not data.translate(None, _SPACED_BYTES):
        return data.decode()
    return re.sub(rb"[\xe0\xe1\xe3-\xf4][\x80-\xf4]*", _break_up, data).decode()


def _break_up(run: re.Match[bytes]) -> bytes:
    return "".join(map(_spaced, run[0].decode())).replace(BREAK * 2, BREAK).encode()


@lru_cache(maxsize=8192)
def _spaced(char: str) -> str:
    # The tokenizer's tables are older than most emoji, and it takes what it does not know for a letter.
    return f"{BREAK}{char}{BREAK}" if is_unspaced(char) or char >= "\U0001f000" else char


def label(text: str) -> str:
    """An alias or a #tag as it is stored and as it is asked for."""
    return " ".join(folded(indexable(text)).casefold().split())


def connect(path: str) -> sqlite3.Connection:
    """Open an index that exists. Where writing is forbidden, as in Codex's sandbox, it opens to read."""
    quoted = "".join(
        chr(byte) if byte < 128 and chr(byte) not in "%?#" else f"%{byte:02x}"
        for byte in os.fsencode(os.path.abspath(path).replace(os.sep, "/"))
    )
    uri = f"file://{'' if quoted.startswith('/') else '/'}{quoted}?mode=rw"
    return sqlite3.connect(uri, uri=True, timeout=30, isolation_level=None, check_same_thread=False)


def stored_format(db: sqlite3.Connection, path: str) -> int:
    found: int = db.execute("PRAGMA user_version").fetchone()[0]
    if found > FORMAT:
        raise NewerFormatError("the search index", found, FORMAT, path)
    return found


def is_damage(error: sqlite3.Error) -> bool:
    """Whether the file is at fault, and not the disk or another process's lock."""
    code = getattr(error, "sqlite_errorcode", sqlite3.SQLITE_CORRUPT) & 0xFF
    return code in (
        sqlite3.SQLITE_CORRUPT,
        sqlite3.SQLITE_NOTADB,
        sqlite3.SQLITE_ERROR,
        sqlite3.SQLITE_CONSTRAINT,
    )
