"""Credentials that only their place gives away: after a name, in a table's column, or on a command line.

Each search starts from a rare letter and reads a bounded stretch around its hit, so the cost stays linear.
"""

import re
from collections.abc import Iterator
from enum import Enum, auto

from resolver.credential_values import PRINTING, Look, Promise, look_of, promise_of
from resolver.light import NamedTuple


class Credential(NamedTuple):
    start: int
    end: int
    kind: str
    name: str


class Tie(Enum):
    """How firmly the syntax gives the value to the name."""

    SETTING = auto()  # `NAME=value`, `"name": "value"`, or a line of YAML or INI.
    LABEL = auto()  # `Name: value` in a sentence, a table's cell, or an option's argument.
    BESIDE = auto()  # `name value`


# The least that a value must look like.
_NEEDED = {
    Promise.PASSWORD: {Tie.SETTING: Look.WORDS, Tie.LABEL: Look.MIXED, Tie.BESIDE: Look.MIXED},
    Promise.SECRET: {Tie.SETTING: Look.MIXED, Tie.LABEL: Look.MIXED, Tie.BESIDE: Look.RANDOM},
    Promise.KEY: {Tie.SETTING: Look.RANDOM, Tie.LABEL: Look.RANDOM, Tie.BESIDE: Look.RANDOM},
}
_OPTION = rb"-(?<= -)(?:[puaw]|[sflkvi]{1,4}u\b|-(?:user|proxy-user|auth)\b)"
_NAME_LETTERS = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_.-"
_REACH, _JUDGED = 200, 120  # Characters: back to a command's name, and of a value.

# Most signs are words in a sentence, and a note with no other never compiles the larger patterns.
_IN_A_SENTENCE = r"[a-z]{1,20}+[,.]?\s(?!is |was |for |of |on )[a-z]{1,15}+[,.]?\s(?![ ]*[|:=])"
_CLOSE = r"""(?:\\?["'`]|\*\*?|\]){0,3}+"""
_LINK = (
    rf"(?P<name>[A-Za-z0-9]{{0,20}}+(?:[_.-]{{1,2}}[A-Za-z]{{1,15}}+\d{{0,3}}+(?![A-Za-z])){{0,4}}+(?:_\d\d?\b)?){_CLOSE}(?:"
    # A name and a value that are two fields of one record.
    r"""(?P<paired>(?:,\s{0,40}+|\s{1,40}+)["']?[Vv]alue["']? ?[:=] ?)"""
    rf"|(?:[ ]\([^()\n]{{1,40}}\)|[ ](?:for|of|on)(?:[ ][\w.@/`-]{{1,30}}+){{1,3}}?)?{_CLOSE}"
    # In code, a type may stand between the name and its value.
    r"(?::[ ]?&?(?:[Ss]tr(?:ing)?|SecretStr|Final(?:\[str\])?)\??(?=[ ]?=[ ]?[\"'`]))?"
    r"(?:(?P<sign>[ \t]{0,40}+(?:=>|[:?]=|=(?!=)|:-(?=\S)|::(?=[ ])|:(?!:)|：|\||→|[-–—](?=[ ]))"
    r"(?:\*\*(?=\s))?[ \t]{0,40}+)"
    r"(?:[|>][+-]?\r?\n[ ]{1,40}+|\r?\n[ ]{1,40}+(?=[^\s:]{1,200}+(?:\r?\n|\Z)))?|[ ](?:is|was)(?:[ ]now)?:?[ ])"
    r"""|(?P<element>>)(?=[^<\n]{1,200}</)|(?<=["']),[ ]?(?=["'])|[ \t]{1,40}+|(?P<joined>[_-]))"""
    r"(?:\*\*(?=[^\s*]+\*\*))?"
)
_ONLY_A_CREDENTIAL = r"(?i)(?:(?:client|app|api|jwt|session)[_-]?secret|(?:api|secret|encryption)[_-]?key)$"
_SCHEME = r"""["']?(?![A-Za-z]{16})[A-Za-z-]{3,20} (?=\S{6})"""
_QUOTED = (
    r"""(?P<quote>"{3}|'{3}|\\?["'`])(?P<value>(?:(?!(?P=quote))(?:\\.|[^\r\n])){1,2000}+)(?P=quote)"""
    r"""|“([^”\r\n]{1,200})”"""
)
# It ends where the next parameter of a URL, a connection string or a list begins.
_BARE = (
    r"""(?:[^\s"'`&;,<\\。，]|&(?![\w.-]+=)|;(?![A-Za-z ]{2,30}=)|,(?![\w.-]{2,60}=)|<(?!/|br)|\\(?![nr"]))"""
)
_APP_PASSWORD = r"[a-z]{4}(?: [a-z]{4}){3}(?=[ \t]*(?:[\r\n]|\Z))"  # As Google shows one.
_PRINTED = rf"""{PRINTING} (?=[^|\n]++\|[^|;&\n]* --$)"""
_LINE_ENDS = r"[ \t]*(?:[\r\n]|\Z|[ ]#)"

# The programs whose option takes a password, and what stands between the option and the password.
_USER = r"""[ =]?(?P<quote>["']?)(?P<user>[^\s"':]{1,120}):"""
_COMMANDS = {
    "-p": (
        (r"mysql\w*|mariadb[\w-]*|7z[az]?|(?:un)?rar", ""),
        (
            r"sshpass|mongo(?:sh|dump|restore|export|import)|mongo(?= -)|cqlsh|cypher-shell|rabbitmqadmin",
            " ?",
        ),
        (r"(?:docker|podman|buildah|skopeo|registry|oras|az|oc|cf) login", " "),
    ),
    "-P": ((r"sqlcmd|bcp|[ot]sql|mosquitto_\w+|ipmitool|(?:un)?zip", " ?"),),
    "-a": ((r"(?:redis|valkey)-(?:cli|benchmark)", " "), (r"https?(?= )|xh", _USER)),
    "-w": ((r"ldap[a-z]+|add-(?:generic|internet)-password", " "),),
    "-u": ((r"curl", _USER), (r"lftp", _USER.replace(":", ","))),
    "-U": ((r"curl", _USER), (r"smbclient|rpcclient|smbget", _USER.replace(":", "%"))),
    "--user": ((r"curl|etcdctl", _USER),),
    "--proxy-user": ((r"curl", _USER),),
    "--auth": ((r"https?(?= )|xh", _USER),),
}


def find(text: str, lower: bytes, signs: list[int]) -> Iterator[Credential]:
    """`lower` is `text` in lower case, with one byte for each character."""
    covered = table_end = 0
    for at in sorted(signs):
        if re.compile(_IN_A_SENTENCE).match(text, at):
            continue
        if at >= covered and (found := _piped(text, at) or _named(text, at)):
            covered = found.end
            yield found
        elif at >= table_end and "|" in text[max(at - 40, 0) : at + 40]:
            table_end, cells = _in_table(text, at)
            yield from cells
    for option in re.finditer(_OPTION, lower) if b" -" in lower else ():
        if found := _in_command(text, *option.span()):
            yield found


def _piped(text: str, at: int) -> Credential | None:
    """What is printed into `--password-stdin`."""
    if not text.startswith("password-stdin", at):
        return None
    printed = re.compile(_PRINTED).search(text, max(at - _REACH, 0), at)
    span = printed and _value(text, printed.end())
    return _judged(text, span, Promise.PASSWORD, Tie.SETTING, "password-stdin") if span else None


def _named(text: str, at: int) -> Credential | None:
    link = re.compile(_LINK).match(text, at)
    if not link or not (span := _value(text, link.end())):
        return None
    before = text[max(at - 80, 0) : at].replace("\r", "\n").rpartition("\n")[2]
    lead = before.rstrip(_NAME_LETTERS)
    name = before[len(lead) :] + link["name"]
    # A URL's user has a rule of its own.
    if lead.endswith("[masked ") or (lead.endswith("://") and link["sign"] == ":"):
        return None
    is_sql = name.lower() == "by" and text[link.end()] in "'\""  # IDENTIFIED BY '…'
    is_openssl = name == "pass" and link["sign"] and re.search(r"-pass\w* $", lead)  # -passin pass:…
    if is_sql or is_openssl:
        return _judged(text, span, Promise.PASSWORD, Tie.SETTING, name)
    if name.lower() == "key" and lead.endswith(" "):
        name = f"{lead[:-1].rpartition(' ')[2]} {name}".lstrip()
    if not (promise := promise_of(name)):
        return None
    if name.lower().endswith("authorization") and (scheme := re.compile(_SCHEME).match(text, link.end())):
        span = _value(text, scheme.end()) or span
    return _weighed(text, link, span, name, promise, _tie(text, link, span, lead, name))


def _weighed(
    text: str, link: re.Match[str], span: tuple[int, int], name: str, promise: Promise, tie: Tie
) -> Credential | None:
    """Judge the value, once the way that it is tied to its name has raised or lowered the name's promise."""
    (start, end), kind = span, _kind(promise)
    if tie is Tie.BESIDE:
        # "The key 3AA5C343" and "pass 9fceb02d to git" are sentences.
        is_vague = (
            promise is Promise.KEY or name.lower() in ("pass", "auth", "pw", "pwd") or name[-1].isdigit()
        )
        if (is_vague and " is " not in link[0]) or end - start < (16 if link["joined"] else 6):
            return None
        promise = Promise.KEY if link["joined"] else promise
    elif tie is Tie.SETTING and not text[start:end].isdigit():
        # In an env file, `JWT_SECRET` may be a word, and `STRIPE_KEY` is no key of a map.
        in_env_file = link["sign"] == "=" and re.search("_(?:SECRET|TOKEN|KEY)$", name)
        if in_env_file or (text[start:end].isalpha() and re.search(_ONLY_A_CREDENTIAL, name)):
            promise = Promise(min(promise + 1, Promise.PASSWORD))
    if text.endswith(".md", start, end):
        # It is a note's name, which keeps its ending.
        end, promise = end - len(".md"), promise if link["sign"] == "=" else Promise.KEY
    found = _judged(text, (start, end), promise, tie, name)
    return found and found._replace(kind=kind)


def _tie(text: str, link: re.Match[str], span: tuple[int, int], lead: str, name: str) -> Tie:
    sign, quote = link["sign"] or "", text[link.end() : span[0]][-1:]
    if link["paired"] or link["element"]:
        return Tie.SETTING
    if not sign:
        return Tie.LABEL if re.match("--?[A-Za-z]", name) and not link["joined"] else Tie.BESIDE
    if sign.strip() in ("-", "–", "—", "→"):
        return Tie.BESIDE
    if "|" in sign or text[link.end("name") : link.start("sign")].strip("\\\"'`*]"):
        return Tie.LABEL
    if quote in ("'", '"') or (quote == "`" and " " not in text[span[0] : span[1]]):
        return Tie.SETTING
    # Anything else that is a plain word could be a variable in code, or the start of a sentence.
    if sign in ("=", ":-") and text[span[1] : span[1] + 1] not in (",", ")"):
        return Tie.SETTING
    return Tie.SETTING if _is_setting_line(text, span, lead, name, sign) else Tie.LABEL


def _is_setting_line(text: str, span: tuple[int, int], lead: str, name: str, sign: str) -> bool:
    is_setting = (name.isupper() and lead[-1:] != "`") or (
        not lead.strip(" \t>") and (name[0].islower() or "=" in sign)
    )
    is_variable = not name.isupper() and re.search(r"[a-z][._][a-z]", text[span[0] : span[1]])
    alone = re.compile(_LINE_ENDS).match(text, span[1])
    return bool(is_setting and alone and not is_variable)


def _value(text: str, at: int) -> tuple[int, int] | None:
    if text[at : at + 1] in "\\\"'`“" and (quoted := re.compile(_QUOTED).match(text, at)):
        return quoted.span("value" if quoted["quote"] else 3)
    found = re.compile(f"""{_APP_PASSWORD}|["']?({_BARE}{{1,{_JUDGED}}}+)""").match(text, at)
    if not found:
        return None
    start, value = (found.start(1), found[1]) if found[1] else (at, found[0])
    if len(value) == _JUDGED or value.endswith("..."):
        return start, found.end()
    value = value.rstrip(".,;:|").removesuffix("**")
    while value and (pair := ")]}".find(value[-1])) >= 0 and "([{"[pair] not in value:
        value = value[:-1].rstrip(".,;")
    return (start, start + len(value)) if value else None


def _judged(text: str, span: tuple[int, int], promise: Promise, tie: Tie, name: str) -> Credential | None:
    start, end = span
    value = text[start:end][:_JUDGED]
    look = look_of(value)
    if look is Look.WORDS and promise is Promise.PASSWORD and _is_passphrase(value, tie):
        look = Look.MIXED
    if look is Look.MIXED and promise is Promise.SECRET:
        # A parser's token, such as `r#ident`, or in a sentence a product, such as Auth0.
        is_product = tie is Tie.LABEL and re.fullmatch(r"(?:[A-Za-z]++-?\d{0,2}+\W?)++", value)
        look = Look.WORDS if is_product or not any(map(str.isdigit, value)) else look
    if look < _NEEDED[promise][tie] or (promise is Promise.KEY and len(value) < 12):
        return None
    if end - start == _JUDGED and (rest := re.compile(f"{_BARE}*+").match(text, end)):
        end = rest.end()
    return Credential(start, end, _kind(promise), name)


def _is_passphrase(value: str, tie: Tie) -> bool:
    """Words or digits that no sentence would put there."""
    if value.isdigit():
        return len(value) >= 6 or (len(value) >= 4 and tie is Tie.LABEL)
    if " " in value:
        return bool(re.fullmatch(_APP_PASSWORD, value)) and tie is Tie.LABEL
    parts = re.split("[-_]", value)
    return len(parts) >= 4 or (len(value) >= 8 and any(map(str.isdigit, value)) and "/" not in value)


def _kind(promise: Promise) -> str:
    return "password" if promise is Promise.PASSWORD else "credential"


def _in_table(text: str, at: int) -> tuple[int, list[Credential]]:
    """If this line heads a table, the cells of its columns of credentials. Also how far that has read."""
    start, end = text.rfind("\n", 0, at) + 1, text.find("\n", at) + 1 or len(text)
    table = re.compile(r"[ >]*+(?=.*\|)[|: ]*+-[-|: ]*+\r?\n((?:[^\n|]*+\|.*+\n?)++)").match(text, end)
    if not table:
        return end, []
    heads = [re.sub(r"\([^()]*\)", "", head).strip(" *`\r\n") for head in text[start:end].split("|")]
    columns = {number: head for number, head in enumerate(heads) if len(head) < 40 and promise_of(head)}
    found, at = [], table.start(1)
    for row in table[1].split("\n"):
        for number, cell in enumerate(row.split("|")):
            if number in columns and (word := re.fullmatch(r"\s*+`?([^\s`]++)`?(?: \(.*\))?\s*+", cell)):
                span, head = (at + word.start(1), at + word.end(1)), columns[number]
                found.append(_judged(text, span, promise_of(head), Tie.LABEL, head))
            at += len(cell) + 1
    return table.end(), list(filter(None, found))


def _in_command(text: str, start: int, end: int) -> Credential | None:
    line = text[max(start - _REACH, 0) : start + 1].replace("\\\r\n", "").replace("\\\n", "")
    command = re.split(r"\n|&&|; | \| ", line)[-1]
    option = text[start:end] if text.startswith("--", start) else f"-{text[end - 1]}"
    for programs, between in _COMMANDS.get(option, ()):
        program = re.search(rf"(?<![\w-])(?:{programs})(?=(?:\.exe)? )", command)
        if not program or not (link := re.compile(between).match(text, end)):
            continue
        user = link.groupdict().get("user")
        if user and not text[link.end() : link.end() + 1].strip(" \r\n\"'`"):
            return _judged(text, link.span("user"), Promise.KEY, Tie.SETTING, program[0])  # `curl -u KEY:`
        # A quote may open before the user.
        span = _value(text, link.start("quote") if user and link["quote"] else link.end())
        # `-p` is a port to the ssh that sshpass runs, and to the docker that runs mysql.
        if span and not re.fullmatch(r"[\d.]{1,15}(?::\d+)+|\d{1,5}|-.*", text[span[0] : span[1]]):
            span = max(span[0], link.end()), span[1]
            return _judged(text, span, Promise.PASSWORD, Tie.SETTING, f"{program[0]} {user or ''}")
    return None
