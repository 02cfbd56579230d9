"""What PowerShell's cmdlets and .NET's methods do to files. Most are read as the sh program that does the same."""

import os

from resolver.light import Callable
from syncd.agents.shell.outline import PUT, REMOVE, REPLACE, WRITE
from syncd.agents.shell.script import Script
from syncd.agents.shell.words import UNKNOWN, Everything, Item, is_exact, picked, some_of, typed, wild
from syncd.platforms import native

# A parameter's name, or "" for an argument by position, and the value that is attached to it.
Argument = tuple[str, list[str] | None]

_COMMON = (
    "erroraction= warningaction= informationaction= progressaction= errorvariable= warningvariable= "
    "informationvariable= outvariable= outbuffer= pipelinevariable= verbose debug whatif confirm"
)
_SHORT = {
    **dict.fromkeys(("lp", "pspath"), "literalpath"),
    **dict.fromkeys(("ea", "wa", "infa", "proga"), "erroraction"),
    **dict.fromkeys(("ev", "wv", "iv", "ov", "ob", "pv"), "outvariable"),
    "wi": "whatif",
    "cf": "confirm",
    "vb": "verbose",
    "s": "recurse",
    "ad": "directory",
    "af": "file",
}
_PATHS = "path= literalpath= filter= include= exclude= credential= force"
_CONTENT = f"{_PATHS} value= encoding= stream= passthru nonewline asbytestream"
_FILE = "filepath= path= literalpath= inputobject= encoding= append"


class Call:
    """One run of a cmdlet, with its parameters bound."""

    def __init__(self, script: Script, given: dict[str, list[str]], piped: list[str] | None) -> None:
        self.script, self.given, self.piped = script, given, piped

    def has(self, *names: str) -> bool:
        return any(self.given.get(name, ["False"]) != ["False"] for name in names)

    def values(self, *names: str) -> list[str]:
        return [value for name in names for value in self.given.get(name, ())]

    def value(self, name: str, default: str = "") -> str:
        return [*self.values(name), default][0]

    def paths(self, from_pipe: bool = True) -> list[str]:
        """A cmdlet expands wildcards itself, so quotes make no difference."""
        patterns = self.values("path", "filepath")
        if from_pipe and not patterns and not self.has("literalpath"):
            patterns = self.piped or []
        paths = [path_of(self.script, word, wildcards=True) for word in patterns]
        return [path for path in (*paths, *map(self.path, self.values("literalpath"))) if path]

    def path(self, word: str) -> str:
        return path_of(self.script, word)

    def chosen(self, from_pipe: bool = True) -> list[str]:
        """The paths that its filters leave."""
        paths = self.paths(from_pipe)
        if not self.has("filter", "include", "exclude"):
            return paths
        from syncd.agents.shell.child_items import Listing

        listing = Listing(self.script, self.values("filter", "include"), self.values("exclude"))
        list_one = listing.below if self.has("recurse") else listing.among
        return [found for path in paths for found in list_one(path)]

    def run(self, *words: str) -> list[str]:
        self.script.program(words[0], list(words[1:]))
        return []


def path_of(script: Script, word: str, wildcards: bool = False) -> str:
    """Absolute, or "" if it names no file. PowerShell takes either slash on every system."""
    if isinstance(word, Item):
        return word
    word = native.path_of(word.rpartition("FileSystem::")[2].replace("\\", "/"))
    drive, colon, _ = word.partition(":")
    # `Env:` and `HKCU:` are drives too.
    if word.lower() in ("", "nul") or (colon and len(drive) > 1 and drive.isalpha()):
        return ""
    home = native.path_of(os.path.expanduser("~")) if word.partition("/")[0] == "~" else ""
    rest = word[1:] if home else word
    return script.absolute(home + (wild(rest) if wildcards else rest))


def bind(positions: str, parameters: str, arguments: list[Argument]) -> dict[str, list[str]] | None:
    """None if PowerShell would refuse these arguments."""
    given: dict[str, list[str]] = {}
    loose, rest = [], iter(arguments)
    for spelled, value in rest:
        if not spelled:
            loose.append(value or [])
        elif not (parameter := _parameter(spelled.lower(), parameters)):
            return None
        elif parameter.endswith("="):
            given[parameter[:-1]] = (next(rest, ("", None))[1] or []) if value is None else value
        else:
            given[parameter] = ["True"] if value is None else value
    has_path = not given.keys().isdisjoint(("path", "filepath", "literalpath"))
    free = [each for each in positions.split() if each not in given and not (has_path and each == "path")]
    given |= zip(free, loose, strict=False)
    if free[-1:] == ["rest"]:
        given["rest"] = [word for value in loose[len(free) - 1 :] for word in value]
    elif len(loose) > len(free):
        return None
    return given


def _parameter(spelled: str, own: str) -> str | None:
    """Any start of a name will do, if only one has it. A cmdlet's own go first, and then those after its `|`."""
    ranks = [rank.split() for rank in f"{own} | {_COMMON}".split("|")]
    exact = [name for rank in ranks for name in rank if name.rstrip("=") in (spelled, _SHORT.get(spelled))]
    for found in (exact[:1], *([name for name in rank if name.startswith(spelled)] for rank in ranks)):
        if found:
            return found[0] if len(found) == 1 else None
    return None


def _set_content(kind: int) -> Callable[[Call], list[str]]:
    def writes(call: Call) -> list[str]:
        for path in call.chosen(from_pipe=call.has("value")):
            call.script.write(path, kind, call.values("value") or call.piped or [])
        return []

    return writes


def _clear_content(call: Call) -> list[str]:
    for path in call.chosen():
        call.script.write(path, REPLACE, [])
    return []


def _out_file(call: Call) -> list[str]:
    lines = call.values("inputobject") or call.piped or []
    for path in call.paths(from_pipe=False):
        call.script.write(path, WRITE if call.has("append", "noclobber") else REPLACE, lines)
    return lines


def _new_item(call: Call) -> list[str]:
    kind, name = call.value("itemtype", call.value("type", "file")).lower(), call.value("name")
    folders = [call.path(word) for word in call.values("path") or ["."] * bool(name)]
    paths = [f"{folder}/{name}".replace("\\", "/") if name else folder for folder in folders if folder]
    for path in paths:
        if "directory".startswith(kind):
            call.run("mkdir", path)
        elif "file".startswith(kind):
            lines = call.values("value") or call.piped or []
            call.script.write(path, REPLACE if call.has("force") else WRITE, lines)
        else:
            call.script.change(path, PUT)
    return list(map(Item, paths))


def _mkdir(call: Call) -> list[str]:
    call.given["itemtype"] = ["directory"]
    return _new_item(call)


def _remove_item(call: Call) -> list[str]:
    for path in call.chosen():
        # Of a link, PowerShell removes only the link, even with a slash after it.
        whole = call.has("recurse") or isinstance(path, Everything)
        call.run("rm", *["-r"] * whole, path.rstrip("/") or path)
    return []


def _transfer(call: Call, *program: str) -> list[str]:
    target = path_of(call.script, call.value("destination", "."))
    for source in call.chosen() if target else ():
        into = not is_exact(source) and not os.path.splitext(target)[1]
        call.run(*program, source, f"{target}/" if into else target)
    return []


def _copy_item(call: Call) -> list[str]:
    return [] if call.has("tosession") else _transfer(call, "cp", *["-r"] * call.has("recurse"))


def _rename_item(call: Call) -> list[str]:
    name = os.path.basename(call.value("newname", UNKNOWN).replace("\\", "/"))
    for path in (path.rstrip("/") for path in call.paths()):
        for match in call.script.lanes.matches(path):
            call.script.change(match, REMOVE)
        call.script.change(f"{os.path.dirname(path)}/{name}", PUT)
    return []


def _get_content(call: Call) -> list[str]:
    call.script.read(*call.chosen(from_pipe=all(isinstance(word, Item) for word in call.piped or ())))
    return [UNKNOWN]


def _select_string(call: Call) -> list[str]:
    """Each match stands for its file, by its `Path`."""
    _get_content(call)
    files = call.chosen(from_pipe=all(isinstance(word, Item) for word in call.piped or ()))
    return [UNKNOWN] if call.has("quiet", "raw") or not files else pick(list(map(Item, files)))


def _new_object(call: Call) -> list[str]:
    owner = call.value("typename").lower().removeprefix("system.")
    arguments = [[word] for word in call.values("argumentlist")]
    return call_static(call.script, owner, "new", arguments, call.script.start)


def _get_child_item(call: Call) -> list[str]:
    from syncd.agents.shell.child_items import Listing

    kind = "f" if call.has("file") else "d" if call.has("directory") else ""
    listing = Listing(call.script, call.values("filter", "include"), call.values("exclude"), kind)
    listing.depth, found = call.value("depth"), list[str]()
    for path in call.paths() or [call.script.cwd]:
        found += listing.below(path) if call.has("recurse", "depth") else listing.inside(path)
    if call.has("name"):
        return [UNKNOWN]
    if call.has("attributes", "hidden", "readonly", "system"):
        return pick(found)
    return [path if isinstance(path, Item) else Item(path) for path in found]


def pick(values: list[str]) -> list[str]:
    """What is known of them once something has chosen among them."""
    return [Item(picked(value)) if isinstance(value, Item) else UNKNOWN for value in values]


def _select_object(call: Call) -> list[str]:
    values = call.piped or []
    values = pick(values) if call.has("first", "last", "skip", "skiplast", "index") else values
    name = call.value("expandproperty").lower()
    return [member(value, name) for value in values] if name else values


def member(value: str, name: str) -> str:
    if name in ("fullname", "path", "providerpath", "pspath") and isinstance(value, Item):
        return value
    if not isinstance(value, Item) or name not in (
        "name",
        "basename",
        "directory",
        "directoryname",
        "parent",
    ):
        return UNKNOWN
    folder, base = os.path.split(value)
    if name in ("name", "basename"):
        return (base if name == "name" else os.path.splitext(base)[0]) if is_exact(base) else UNKNOWN
    return Item(folder) if is_exact(value) else Item(some_of(value))


def _join_path(call: Call) -> list[str]:
    rest = [word.strip("\\/") for word in call.values("childpath", "additionalchildpath", "rest")]
    return ["/".join([word.rstrip("\\/"), *rest]) for word in call.values("path") or call.piped or []]


def _split_path(call: Call) -> list[str]:
    words = [
        word.replace("\\", "/").rstrip("/") for word in call.values("path", "literalpath") or call.piped or []
    ]
    return [os.path.split(word)[call.has("leaf")] if is_exact(word) else UNKNOWN for word in words]


def _get_item(call: Call) -> list[str]:
    return list(map(Item, call.chosen()))


def _expand_archive(call: Call) -> list[str]:
    return call.run("unzip", UNKNOWN, "-d", call.path(call.value("destinationpath", ".")))


def _compress_archive(call: Call) -> list[str]:
    return call.run("touch", call.path(call.value("destinationpath")))


# Each cmdlet's names, its parameters by position, all of its parameters (`=` if one takes a value), and what it does.
_TABLE: dict[str, tuple[str, str, Callable[[Call], list[str]]]] = {
    "set-content sc": ("path value", _CONTENT, _set_content(REPLACE)),
    "add-content ac": ("path value", _CONTENT, _set_content(WRITE)),
    "clear-content clc": ("path", f"{_PATHS} stream=", _clear_content),
    "out-file": ("path encoding", f"{_FILE} width= force noclobber nonewline", _out_file),
    "tee-object tee": ("path", f"{_FILE} variable=", _out_file),
    "export-csv epcsv export-clixml": (
        "path delimiter",
        f"{_FILE} delimiter= depth= usequotes= force noclobber notypeinformation noheader useculture",
        _out_file,
    ),
    "new-item ni": ("path", "path= name= itemtype= type= value= target= credential= force", _new_item),
    "mkdir md": ("path", "path= name= force", _mkdir),
    "remove-item ri rm del erase rd rmdir": ("path", f"{_PATHS} stream= recurse", _remove_item),
    "move-item mi mv move": (
        "path destination",
        f"{_PATHS} destination= passthru",
        lambda call: _transfer(call, "mv"),
    ),
    "copy-item cpi cp copy": (
        "path destination",
        f"{_PATHS} destination= tosession= recurse container passthru",
        _copy_item,
    ),
    "rename-item rni ren": ("path newname", "path= literalpath= newname= force passthru", _rename_item),
    "expand-archive": ("path destinationpath", "path= literalpath= destinationpath= force", _expand_archive),
    "compress-archive": (
        "path destinationpath",
        "path= literalpath= destinationpath= compressionlevel= update force",
        _compress_archive,
    ),
    "get-content gc cat type": (
        "path",
        f"{_PATHS} totalcount= first= head= tail= last= readcount= encoding= delimiter= stream= raw wait asbytestream",
        _get_content,
    ),
    "select-string sls": (
        "pattern path",
        "pattern= path= literalpath= inputobject= include= exclude= encoding= context= culture= simplematch "
        "casesensitive quiet list notmatch allmatches raw noemphasis",
        _select_string,
    ),
    "new-object": ("typename argumentlist", "typename= argumentlist= comobject= property=", _new_object),
    "get-childitem gci ls dir": (
        "path filter",
        f"{_PATHS} depth= recurse name | attributes= file directory hidden readonly system followsymlink",
        _get_child_item,
    ),
    "get-item gi resolve-path rvpa convert-path cvpa": ("path", _PATHS, _get_item),
    "get-location gl pwd": ("", "", lambda call: [Item(call.script.cwd)]),
    "join-path": ("path childpath rest", "path= childpath= additionalchildpath= resolve", _join_path),
    "split-path": ("path", "path= literalpath= parent leaf", _split_path),
    "write-output write echo": (
        "rest",
        "inputobject= noenumerate",
        lambda call: call.values("inputobject", "rest") or call.piped or [],
    ),
    "select-object select": (
        "property",
        "property= excludeproperty= expandproperty= first= last= skip= skiplast= index= unique",
        _select_object,
    ),
    "sort-object sort": ("property", "property= descending unique", lambda call: call.piped or []),
    "out-string": ("", "width= stream nonewline", lambda call: [typed(word) for word in call.piped or []]),
}
CMDLETS = {name: row for names, row in _TABLE.items() for name in names.split()}

_WRITE_METHODS = ("writealltext", "writealllines", "writeallbytes", "create", "createtext")
_APPEND_METHODS = ("appendalltext", "appendalllines", "appendtext", "openwrite")
_READ_METHODS = ("readalltext", "readalllines", "readlines", "readallbytes")


def call_static(script: Script, owner: str, name: str, arguments: list[list[str]], start: str) -> list[str]:
    """.NET takes a relative path from where the process began, whatever `Set-Location` has done."""
    words = [value[0] if len(value) == 1 else UNKNOWN for value in arguments]
    first, second = (
        word if word.startswith(UNKNOWN) else native.path_of(os.path.join(start, native.path_of(word)))
        for word in [*words, UNKNOWN, UNKNOWN][:2]
    )
    match owner, name:
        case "io.file", _ if name in _WRITE_METHODS or name in _APPEND_METHODS:
            lines = arguments[1] if arguments[1:] else []
            script.write(first, REPLACE if name in _WRITE_METHODS else WRITE, lines)
        case "io.file", _ if name in _READ_METHODS:
            script.read(first)
        case "io.streamwriter", "new":
            script.write(first, WRITE, [])
        case "io.file" | "io.directory", "delete":
            script.program("rm", [*["-r"] * (words[1:] == ["True"]), first])
        case "io.file" | "io.directory", "move" | "replace" | "copy":
            script.program("cp" if name == "copy" else "mv", ["-T", first, second])
        case "io.directory", "createdirectory":
            script.program("mkdir", [first])
        case "io.path", "combine" if words:
            return [os.path.join(*map(native.path_of, words))]
        case "io.path", "getfullpath":
            return [first]
        case "environment", "getfolderpath" if [word.lower() for word in words] == ["userprofile"]:
            return [os.path.expanduser("~")]
    return [UNKNOWN]
