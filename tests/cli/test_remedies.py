"""Every option that an error or a note suggests works when it is pasted into the command."""

import ast
import inspect
import json
import re
import shlex
from pathlib import Path
from typing import NamedTuple

import pytest
from typer.main import get_command

import wavefair as wf
from wavefair.cli.app import app


class Remedy(NamedTuple):
    """A command on `file` prints a line that `says` this, and suggests these `options`.

    Attributes
    ----------
    names
        What the user puts for each NAME or KEY. All such options are pasted at once.
    together
        Whether the options are one remedy, and not alternatives.
    """

    says: str
    command: str
    file: str
    options: str
    names: tuple[str, ...] = ()
    together: bool = False


LINKS = "schedule file --policy greedy --slots 9"
CELLS = "allocate file --policy full-reuse --slots 3"
TRAFFIC = "schedule line.csv --policy greedy --slots 99"
LINE = "source,target\ngw,a\na,b\n"
PAIR = [{"source": "a", "target": "b"}]
RADIOS = [{"source": "a", "target": "NULL", "heard": PAIR}]

# fmt: off
REMEDIES = [
    # Columns
    Remedy("Add it, or pass", LINKS, "von,nach,x1,x2\na,b,1,1\n", "--column", ("von", "nach")),
    Remedy("If it holds the ", LINKS, "source,target,Link's rate\na,b,2\n", "--column"),
    Remedy("To give a column a role", LINKS, "source,target,tempo\na,b,2\n", "--column",
           ("weight", "tempo")),
    Remedy("Add it, or pass", f"{TRAFFIC} --flows file", "source,target,menge\na,gw,0.1\n",
           "--column", ("menge",)),
    # Networks
    Remedy("were measured on", "plan file --gateway 0 --demand 0.1 --tsch cells.json",
           "src,dst,channel,mean_rssi,pdr\n0,1,11,-60,1\n1,0,11,-60,1\n0,1,12,-60,1\n",
           "--hopping-length"),
    Remedy("If a list inside the records", LINKS, json.dumps({"links": RADIOS}), "--column",
           ("heard",)),
    Remedy("all rows as one round", LINKS,
           "datetime,src,dst,channel,mean_rssi,pdr\nMonday,0,1,11,-60,1\n", "--column"),
    Remedy("RSSI on two bands", LINKS, "source,target,band,rssi\ng,a,5,-90\ng,a,60,-50\n",
           "--column"),
    Remedy("it has no radio link", LINKS, "source,target,type\na,b,vpn\nb,c,lan\n", "--where"),
    Remedy("Numbered the nodes from 0", f"{LINKS} --radius-m 50", "wer,x,y\na,0,0\nb,30,0\n",
           "--column", ("wer",)),
    Remedy("Ignored the file's directions", LINKS, json.dumps({"directed": True, "links": PAIR}),
           "--directed"),
    Remedy("it has no list of links", LINKS, json.dumps({"kanten": [["a", "b"]]}), "--column",
           ("kanten",)),
    Remedy("it has links under", LINKS, json.dumps({"old": PAIR, "new": PAIR}), "--column",
           ("new",)),
    Remedy("Left out the list", LINKS, json.dumps({"links": PAIR, "plan b": PAIR}), "--column"),
    Remedy("If a list inside the records", LINKS, json.dumps({"packets": RADIOS}), "--column",
           ("heard",)),
    Remedy("they look like degrees", f"{LINKS} --radius-m 500",
           "id,x,y\na,8.40123,49.00123\nb,8.40234,49.00234\n", "--column", together=True),
    Remedy("it lists its own links", f"{LINKS} --radius-m 50",
           "id,from,to,x,y\na,1990,2000,0,0\nb,1991,2001,30,0\n", "--column"),
    Remedy("give every link a finite rate", LINKS, "source,target,weight\na,b,-1\n", "--weight"),
    Remedy("give dBm below 0", LINKS, "source,target,RSSI (raw)\na,b,200\n", "--column"),
    Remedy("is a cost, where lower", f"{LINKS} --weight cost",
           "source,target,cost,etx\na,b,5,2\n", "--weight"),
    Remedy("it has no quality", f"{LINKS} --weight quality",
           "source,target,pdr\na,b,0.9\nb,c,\n", "--where"),
    Remedy("link quality needs", f"{LINKS} --weight quality", "source,target,gut\na,b,1\n",
           "--column", ("gut",)),
    Remedy("has no quality that is a ratio", f"{LINKS} --gateway a --demand 0.1",
           "source,target,pdr\na,b,200\n", "--weight"),
    Remedy("do nothing under", f"{LINKS} --sinr-db 9 --interference two-hop",
           "source,target,rssi\na,b,-60\n", "--interference"),
    Remedy("go together", f"{LINKS} --radius-m 50 --interference-range-m 80",
           "id,x,y\na,0,0\nb,30,0\n", "--interference"),
    # Schedules and traffic
    Remedy("its links are directed", "check line.csv file --min-share 0",
           json.dumps({"directed": True, "transmissions": [{"slot": 0} | PAIR[0]]}),
           "--directed --both-ways"),
    Remedy("Waits run on into", "check line.csv file --max-wait 2 --slots 5",
           "slot,source,target\n1,a,b\n2,gw,a\n4,a,b\n", "--once"),
    Remedy("each link's source sends", f"{LINKS} --tsch cells.json", LINE, "--both-ways"),
    Remedy("a cell hops over only", "plan file --slots 8 --tsch cells.json", LINE, "--slots"),
    Remedy("TSCH cells, past the limit", "check line.csv file --tsch cells.json --max-cells 2",
           "slot,source,target\n1,gw,a\n2,a,b\n", "--max-cells"),
    Remedy("a trace needs rows", f"{TRAFFIC} --rates file", "slot,source,target,tempo\n0,a,b,1\n",
           "--column", ("tempo",)),
    Remedy("needs the length of a slot", f"{TRAFFIC} --flows file",
           "source,target,period_s,deadline_ms\na,gw,0.2,100\n", "--slot-ms"),
    Remedy("needs the length of a slot", f"{TRAFFIC} --gateway gw --demands file",
           "id,demand (packets/s)\na,5\n", "--slot-ms"),
    # Gains
    Remedy("If it means not heard", CELLS, "ue,cell,rsrp\nu,A,-90\nu,B,2147483647\n", "--missing"),
    Remedy("If it means not heard", f"{CELLS} --unit path-loss-db",
           "user,A,B\nu,80,-1234567.25\n", "--missing"),
    Remedy("If it means not heard", CELLS, "user,ap,rx_dbm\nu,A,-90\nu,B,3.4028235e38\n",
           "--missing"),
    Remedy("does not say which way", f"{CELLS} --unit rx-dbm", "-60,-70\n-80,-50\n", "--axes"),
    Remedy("they are probably in dB", f"{CELLS} --unit gain --axes user,ap",
           "70,80\n90,60\n", "--unit"),
    Remedy("Left out the columns", f"{CELLS} --unit rx-dbm", "user,A,Room\nu,-60,-70\n",
           "--column", ("Room",)),
    Remedy("If it is a matrix", f"{CELLS} --unit rx-dbm", "user,A,B,signal\nu,-60,-70,-60\n",
           "--column ignore="),
    Remedy("so it looks like a label", f"{CELLS} --unit rx-dbm --axes user,ap",
           "-60,-70,1\n-65,-75,2\n", "--column"),
    Remedy("but no values among", f"{CELLS} --unit rx-dbm", "user,ap,pegel\nu,A,-60\n", "--column",
           ("pegel",)),
    Remedy("does not sound like", f"{CELLS} --unit snr-db", "user,ap,Loss (dB)\nu,A,20\n",
           "--column"),
    Remedy("no row of numbers", CELLS, "wer,wo,wann,rx_dbm\nA,u,heute,-60\n", "--column",
           ("wer", "wo")),
    Remedy("carriers do not interfere", CELLS,
           "ue,pci,carrier,rsrp\nu,1,Band 3,-90\nu,1,Band 20,-80\n", "--carrier"),
    Remedy("taken to share one channel", CELLS,
           "user,ap,channel,rx_dbm\nu,A,1,-60\nu,B,6,-70\n", "--carrier"),
    Remedy("Name the cells with", CELLS, "ue,cell_id,mast,rsrp\nu,-1,A,-90\n", "--column",
           ("mast",)),
    Remedy("looks like a whole band's", f"{CELLS} --noise-dbm -95", "ue,cell,rsrp\nu,A,-90\n",
           "--noise-dbm"),
]
# fmt: on

NOT_PASTED = {
    "no column is named": "quotes the user's own choice",
    "a conflict graph has no nodes, directions": "names options to leave out",
    "are judged by the demand left": "names the user's own option",
    "Leave out `failures=True`": "names an option to leave out",
    "a linear gain cannot be negative": "only for arrays in Python; a reader refuses them first",
    "is not available to this PyTorch build": "depends on the machine",
    "which sets the powers of": "needs a model file; test_stored_files.py pastes it",
}


def options_of(command):
    found = {flag: option for option in command.params for flag in option.opts}
    for each in getattr(command, "commands", {}).values():
        found |= options_of(each)
    return found


OPTIONS = options_of(get_command(app))
KEYWORD = re.compile(r"`([a-z_]+)(=[^`]*)?`")
FLAG = re.compile(r"(?<![\w-])--[a-z][a-z-]*")


def as_flag(keyword):
    return "--" + keyword.replace("_", "-")


def suggested(line, remedy):
    """Return each of the remedy's options in a line, with its value, as a shell splits them."""
    wanted = [each for each in FLAG.finditer(line) if each[0] in remedy.options.split()]
    found = []
    for flag in wanted:
        shell = shlex.shlex(line[flag.end() :], posix=True)
        shell.whitespace_split = True
        if OPTIONS[flag[0]].is_flag:
            found.append([flag[0]])
        elif line[flag.end()] == " ":
            found.append([flag[0], shell.get_token().rstrip(".,")])  # the sentence's own marks
    prefix = "".join(word for word in remedy.options.split() if word.endswith("="))
    return [each for each in found if each[-1].startswith(prefix)]


def pastes(line, remedy):
    """Return the ways to follow a line, each as a list of options."""
    options = suggested(line, remedy)
    if remedy.names:
        names = iter(remedy.names)
        options = options[: len(remedy.names)]
        for option in options:
            option[1] = re.sub("ROLE|NAME|KEY", lambda _: next(names), option[1])
    return [options] if remedy.names or remedy.together else [[each] for each in options]


def with_options(words, options):
    """Add the options, each in place of an earlier one that may be given only once."""
    words = list(words)
    for flag, *value in options:
        if flag in words and not OPTIONS[flag].multiple:
            del words[words.index(flag) : words.index(flag) + 1 + len(value)]
        words += [flag, *value]
    return words


@pytest.mark.parametrize("remedy", REMEDIES, ids=lambda remedy: remedy.says)
def test_a_suggested_option_works_when_it_is_pasted(wavefair, remedy):
    Path("line.csv").write_text(LINE)
    Path("file").write_text(remedy.file)
    words = remedy.command.split()
    told = wavefair(*words).stderr
    lines = [line for line in told.splitlines() if remedy.says in line]
    assert lines, told
    ways = pastes(lines[0], remedy)
    assert ways and all(ways), lines[0]
    for options in ways:
        done = wavefair(*with_options(words, options))
        assert done.returncode == 0 and lines[0] not in done.stderr, (options, done.stderr)


def texts_in(node):
    """Yield the strings that may be printed, with {} for what is filled in. Docstrings are not."""
    if isinstance(node, ast.JoinedStr):
        yield "".join(
            each.value if isinstance(each, ast.Constant) else "{}" for each in node.values
        )
    elif isinstance(node, ast.Constant):
        if isinstance(node.value, str):
            yield node.value
    elif not (isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)):
        for child in ast.iter_child_nodes(node):
            yield from texts_in(child)


def texts_by_function():
    for path in sorted(Path(wf.__file__).parent.rglob("*.py")):
        for node in ast.walk(ast.parse(path.read_text("utf-8"))):
            if isinstance(node, ast.FunctionDef):
                yield f"{path.name}: {node.name}", list(texts_in(node))


def test_every_message_that_suggests_a_value_is_pasted_above():
    known = [*{remedy.says for remedy in REMEDIES}, *NOT_PASTED]
    untested = []
    for function, texts in texts_by_function():
        advice = [
            text
            for text in texts
            if any(value and as_flag(name) in OPTIONS for name, value in KEYWORD.findall(text))
        ]
        if len(advice) > sum(any(says in text for text in texts) for says in known):
            untested.append((function, advice))
    assert not untested


def python_names():
    """Return the public names, their methods, and the keywords of both."""
    names = set(wf.__all__)
    for public in (getattr(wf, name) for name in wf.__all__):
        methods = inspect.getmembers(public, inspect.isfunction) if inspect.isclass(public) else []
        names |= {name for name, _ in methods}
        for function in [public, *(method for _, method in methods)]:
            if inspect.isfunction(function):
                names |= set(inspect.signature(function).parameters)
    return names


def test_every_option_that_a_message_names_exists():
    names = python_names() | set(get_command(app).commands) | {"decide"}
    unknown = []
    for function, texts in texts_by_function():
        for text in texts:
            keywords = [name for name, _ in KEYWORD.findall(text) if name not in names]
            flags = [*map(as_flag, keywords), *FLAG.findall(text)]
            unknown += [(function, flag) for flag in flags if flag not in OPTIONS]
    assert not unknown
