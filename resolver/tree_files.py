"""Which files in the tree are syncd's own, and which it passes over. Hooks load this."""

import re

STATE = ".syncd"
MARKER = f"{STATE}/tree.toml"
CONTRACT = f"{STATE}/contract.toml"
CONTRACTS = f"{STATE}/contracts"
JOURNALS = f"{STATE}/journals"
SET_ASIDE = f"{STATE}/set-aside"

# A note may be this large and still be kept, merged and indexed.
NOTE_LIMIT = 16 * 1024 * 1024
# Nothing larger is ever read, not even when a person resolves its conflict.
FILE_LIMIT = 256 * 1024 * 1024

# Seafile and Nextcloud never sync a name that ends in `~`, nor Syncthing one with this prefix.
TEMP_PREFIX, TEMP_SUFFIX = ".syncthing.syncd-", "~"

IGNORED_FOLDERS = frozenset(
    {STATE, ".git", ".obsidian", ".trash", ".stfolder", ".stversions", ".dropbox.cache", ".codex-baseline"}
)
UNFOLLOWED_FOLDERS = IGNORED_FOLDERS - {".obsidian"}
_TEMPORARY = (
    r"(?s)(\.syncthing\.|~syncthing~|\._|\.~|~\$|\.#|\.fuse_hidden|\.hermes-tmp\.|\.goutputstream-)"
    r"|.*(~|\.tmp|\.sbak|\.sw[op]|\.tmp\.\d+\.[0-9a-f]+)$|#.*#$|\..*\.~[0-9a-f]+$"
)


def is_temporary(name: str) -> bool:
    """Whether an editor, an agent or a sync client made this file on its way to another name."""
    # An ordinary note is told without the pattern, which is slow for a hook to compile.
    is_plain_note = name[:1].isalnum() and name.endswith(".md")
    return not is_plain_note and re.match(_TEMPORARY, name) is not None


def is_ignored(path: str) -> bool:
    *folders, name = path.split("/")
    return name in IGNORED_FOLDERS or not IGNORED_FOLDERS.isdisjoint(folders) or is_temporary(name)


def is_followed(path: str) -> bool:
    """Whether the scanner goes there. Obsidian's settings are no notes, but their conflicts are merged."""
    *folders, name = path.split("/")
    return UNFOLLOWED_FOLDERS.isdisjoint([*folders, name]) and not is_temporary(name)


def is_encodable(name: str) -> bool:
    """False for a name whose bytes are not UTF-8, which Python gives as lone surrogates."""
    try:
        name.encode()
    except UnicodeEncodeError:
        return False
    return True
