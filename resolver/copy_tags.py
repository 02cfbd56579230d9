"""The tags that sync clients put in the names of conflict copies.

syncd removes a copy once it is merged, so a tag belongs here only if a client is known to write it and a person
would not. Hooks import this module, so nothing is compiled until a name needs it.
"""

import re
from functools import cache

_DATE = r"\d{4}-\d\d-\d\d"
_MONTH = "(?:Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)"
# Seafile inserts the account's name unescaped, so it may hold spaces, dots and brackets.
_SEAFILE = r" \(SFConflict (?:(?:(?! \(SFConflict ).)*? )??"
_EXTENSION = r"(?=(?:\.[^.]*)?$)"
# This stops at an unpaired bracket, which keeps a search linear however many tags a name begins.
_BRACKETED = r"(?:[^()]|\([^()]*\))*?"
_WHO = rf"(?=[^ ]){_BRACKETED}"
# If a copy's name is taken, Dropbox counts inside the tag's bracket or after it.
_COUNT_AND_CLOSE = r"(?: \d+| \(\d+\))?\)(?: ?\(\d+\))?"

# What Dropbox writes before the date, in the language of the machine that lost.
_DROPBOX = (
    "{who} 的冲突副本",  # Chinese, simplified
    "與 {who} 衝突的複本",  # Chinese, traditional
    "{who} modstridende kopi",  # Danish
    "[Ee]xemplaar met conflict van {who}",  # Dutch
    "[Cc]opie en conflit de {who}",  # French
    "[Ii]n Konflikt stehende Kopie von {who}",  # German
    "{who} in Konflikt stehende Kopie",  # German, in other releases
    "[Cc]opia in conflitto di {who}",  # Italian
    "{who} の競合コピー",  # Japanese
    "{who}의 충돌된 사본",  # Korean
    "[Cc]ópia em conflito de {who}",  # Portuguese
    r"[Кк]онфликтующая копия(?: \d+)? с компьютера {who}",  # Russian
    "[Cc]opia en conflicto de {who}",  # Spanish
)
# Dropbox cannot hold two names that differ only by letter case or by how an accent is stored, so one is tagged.
_CLASHES = (
    "Case Conflict",
    "Unicode Encoding Conflict",
    "Conflicto de mayúsculas y minúsculas",
    "[Ss]kiftlägeskonflikt",
    "(?:case|unicode|normalization) conflict",  # Maestral
)
# Every tag holds "onfli", "modstridende" or one of these. macOS stores a Korean syllable as its letters.
_NON_LATIN_WORDS = ("онфликт", "冲突", "衝突", "競合", "충돌", "\u110e\u116e\u11bc\u1103\u1169\u11af")


def may_be_tagged(path: str) -> bool:
    """A cheap first test of a name or a path. It passes every conflict copy, and few other files."""
    if "onfli" in path or "modstridende" in path:
        return True
    return not path.isascii() and " (" in path and any(word in path for word in _NON_LATIN_WORDS)


@cache
def appended_tag() -> re.Pattern[str]:
    """Seafile's Go server keeps the whole name, adds this, and repeats what follows the name's first dot."""
    return re.compile(rf"{_SEAFILE}\d{{4}}-{_MONTH}-\d{{1,2}}(?:-\d{{1,2}}){{3}}\)", re.DOTALL)


@cache
def inserted_tag() -> re.Pattern[str]:
    """Every other maker inserts a tag, so cutting it out gives the original."""
    tags = (
        rf"{_SEAFILE}\d{{4}}(?:-\d\d){{5}}\)",
        r"\.sync-conflict-\d{8}-\d{6}(?:-[A-Z0-9]{7})?",
        rf" \(conflicted copy {_BRACKETED}{_DATE} \d{{6}}\)",  # Nextcloud
        rf"_conflict-\d{{8}}-\d{{6}}{_EXTENSION}",  # ownCloud, and Nextcloud before it changed
        rf" \((?:{_BRACKETED}['’]s? )?conflicted copy {_DATE}{_COUNT_AND_CLOSE}",  # Dropbox, Maestral
        # Dropbox's server gives no date when it is an app's upload that loses.
        rf" \({_WHO}['’]s conflicted copy{_COUNT_AND_CLOSE}{_EXTENSION}",
        rf" \({_any_of(_DROPBOX)} {_DATE}{_COUNT_AND_CLOSE}{_EXTENSION}",
        rf" \({_any_of(_CLASHES)}{_COUNT_AND_CLOSE}{_EXTENSION}",
        rf" \(Conflicted copy {_BRACKETED}\d{{12}}\)",  # Obsidian Sync
        rf"\.conflict\.\d{{14}}{_EXTENSION}",  # Fast Note Sync
        # YAOS cuts a note's name at 100 characters, and what is left could be another note's.
        rf" \(YAOS (?<!.{{107}})(?:remote conflict|conflict(?: - (?:crdt|disk|editor))? from {_WHO})"
        rf" {_DATE}T\d\d-\d\d-\d\dZ\)(?: \d+)?{_EXTENSION}",
        r" \(syncd conflict [0-9a-f]{8}\)",
    )
    return re.compile("|".join(tags), re.DOTALL)


@cache
def clash_tag() -> re.Pattern[str]:
    """Such a file was renamed for its name alone, and need not be a version of the note."""
    return re.compile(rf" \({_any_of(_CLASHES)}{_COUNT_AND_CLOSE}")


def _any_of(phrases: tuple[str, ...]) -> str:
    """In both spellings of an accent. Normalising the name instead would respell the note's own part of it."""
    import unicodedata

    spellings = (unicodedata.normalize(form, phrase) for phrase in phrases for form in ("NFC", "NFD"))
    return f"(?:{'|'.join(dict.fromkeys(spellings))})".replace("{who}", _WHO)
