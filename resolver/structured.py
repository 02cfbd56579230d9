"""Files that a program reads, and that must therefore parse; and those that hold only an app's own state."""

import re
from itertools import islice

from resolver.light import Iterator

_SYNTAXES = {
    **dict.fromkeys(("json", "canvas", "excalidraw"), "JSON"),
    **dict.fromkeys(("yaml", "yml", "base"), "YAML"),
    "toml": "TOML",
    "jsonl": "JSON Lines",
}
SETTINGS = ".obsidian"
_MOST_KEYS = 200_000  # YAML's aliases can make a short file hold any number.
_APP_STATE = (
    r"(?:.*/)?(?:\.ds_store|thumbs\.db|desktop\.ini"
    r"|\.obsidian/(?:workspace(?:-mobile)?(?:\.json)?|cache|plugins/recent-files-obsidian/data\.json))"
)
# Other folders that start with a dot hold caches, which change all the time.
_KEPT = r"(?:(?!\.|node_modules/)[^/]+/)*(?:\.obsidian/(?:plugins/[^/]+/(?=data\.json$))?)?[^/]+"


def syntax_of(path: str) -> str | None:
    _, dot, extension = path.rpartition(".")
    return _SYNTAXES.get(extension.casefold()) if dot else None


def is_json(path: str) -> bool:
    """Plug-ins keep tokens in such files, so they are never indexed, set aside or served to an agent."""
    return syntax_of(path) == "JSON"


def is_settings(path: str) -> bool:
    return f"/{SETTINGS}/" in f"/{path}"


def is_app_state(path: str) -> bool:
    """Whether it holds nothing that a person wrote, such as which panes are open."""
    return re.fullmatch(_APP_STATE, path.casefold(), re.DOTALL) is not None


def needs_history(path: str) -> bool:
    """Whether versions of this file are kept although it is no note, since merging it takes a base."""
    return is_json(path) and re.fullmatch(_KEPT, path) is not None and not is_app_state(path)


def parses(path: str, text: str) -> bool:
    """True of any file that has no syntax, or no text."""
    return _documents(path, text) is not None


def keeps_keys(path: str, result: str, *sides: str) -> bool:
    """Whether the result parses, with every key under the table or key that it has on some side."""
    if (documents := _documents(path, result)) is None:
        return False
    try:
        found = list(islice(_keys(documents, ()), _MOST_KEYS))
        given = {key for side in sides for key in islice(_keys(_documents(path, side), ()), _MOST_KEYS)}
    except RecursionError:
        return False
    return len(found) < _MOST_KEYS and given.issuperset(found)


def _keys(value: object, above: tuple[object, ...]) -> Iterator[tuple[object, ...]]:
    yield above
    if isinstance(value, dict):
        for key, member in value.items():
            yield from _keys(member, (*above, key))
    elif isinstance(value, list):
        for member in value:
            yield from _keys(member, above)


def _documents(path: str, text: str) -> list[object] | None:
    syntax, text = syntax_of(path), text.removeprefix("\ufeff")
    if syntax is None or not text.strip():
        return []
    import json
    import tomllib

    from ruamel.yaml import YAML
    from ruamel.yaml.error import YAMLError

    try:
        if syntax == "YAML":
            return list(YAML(typ="safe", pure=True).load_all(text))
        if syntax == "TOML":
            return [tomllib.loads(text)]
        parts = [text] if syntax == "JSON" else filter(str.strip, text.split("\n"))
        return [json.loads(part) for part in parts]
    # ruamel lets plain errors through for a value that does not fit its tag, or a key that is a mapping.
    except (ValueError, YAMLError, RecursionError, TypeError, LookupError, AttributeError, AssertionError):
        return None
