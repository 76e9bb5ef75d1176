"""Reading and writing beside NetworkX, and refusals past each limit.

Usage: python benchmarks/formats.py [reading] [schedules] [refusals]

Every figure is the CPU time and peak memory of a process of its own, on Linux.
"""

import gzip
from contextlib import chdir
from pathlib import Path
from tempfile import TemporaryDirectory

from harness import header, measure, row, run_sections, wavefair

SIZES = (10_000, 100_000, 1_000_000)
OURS = "from wavefair.formats.networks.network import read_network as read"
PEERS = {
    "csv": "from networkx import read_edgelist; read = lambda p: read_edgelist(p, delimiter=',')",
    "json": "import json, networkx; "
    "read = lambda p: networkx.node_link_graph(json.load(open(p)), False, False, edges='links')",
}


def reading() -> None:
    header("Format", "Links", "wavefair", "NetworkX", "Faster by")
    for kind, peer in PEERS.items():
        for links in SIZES:
            path = f"net.{kind}"
            wavefair("generate", "erdos-renyi", "--links", links, "--out", path)
            # The first read loads modules and kernels, for both libraries.
            ours, theirs = (
                measure(f"{each}\nread({path!r})", f"read({path!r})") for each in (OURS, peer)
            )
            cells = [
                f"{seconds:.3f} s, {megabytes:.0f} MB" for seconds, megabytes, _ in (ours, theirs)
            ]
            row(kind, f"{links:,}", *cells, f"{theirs[0] / ours[0]:.1f}")


def schedules() -> None:
    header("Format", "Transmissions", "Write", "Read", "All of `wavefair check`")
    for kind in ("csv", "json"):
        for links in (1_000, 10_000, 100_000):
            network, path = "net.csv", f"schedule.{kind}"
            wavefair("generate", "--links", links, "--out", network)
            setup = (
                f"import wavefair as wf\nnetwork = wf.read_network({network!r})\n"
                "result = wf.schedule(network, slots=100, policy='greedy')\n"
                f"print(len(result.transmissions))\nwf.write_schedule(result, {path!r})\n"
            )
            write = measure(setup, f"wf.write_schedule(result, {path!r})")
            call = f"wf.read_schedule({path!r}, network)"
            read = measure(
                f"import wavefair as wf\nnetwork = wf.read_network({network!r})\n{call}", call
            )
            seconds, megabytes, _ = wavefair("check", network, path)
            times = (f"{each[0]:.3f} s" for each in (write, read))
            row(kind, f"{int(write[2]):,}", *times, f"{seconds:.2f} s, {megabytes:.0f} MB")


def refusals() -> None:
    def spread(side: int) -> bytes:
        return b"x,y\n" + b"".join(b"%d,%d\n" % divmod(node, side) for node in range(200_000))

    star = b"source,target\n" + b"".join(b"hub,%d\n%d,x%d\n" % (n, n, n) for n in range(20_000))
    cases = [
        ("A file of 513 MB", "a.csv", lambda: b"a" * (513 * 2**20), []),
        (
            "Gzip that unpacks to 4 GB",
            "a.csv.gz",
            lambda: gzip.compress(b"a,b\n" * 2**20) * 2**10,
            [],
        ),
        ("A million nested JSON lists", "a.json", lambda: b"[" * 10**6, []),
        ("A million nested XML elements", "a.graphml", lambda: b"<a>" * 10**6, []),
        (
            "6 million links as CSV",
            "a.csv",
            lambda: b"source,target\n" + b"123456,654321\n" * 6_000_000,
            [],
        ),
        (
            "6 million links as JSON",
            "a.json",
            lambda: b"[" + b'{"source": 1, "target": 2},' * 6_000_000,
            [],
        ),
        ("A METIS header of 10^12 vertices", "a.graph", lambda: b"1000000000000 1\n2\n1\n", []),
        ("A radius that links 200,000 nodes", "a.csv", lambda: spread(450), ["--radius-m", 1000]),
        (
            "The same, at one position",
            "a.csv",
            lambda: b"x,y\n" + b"0,0\n" * 200_000,
            ["--radius-m", 1],
        ),
        ("A radius just past the limit", "a.csv", lambda: spread(450), ["--radius-m", 4.2]),
        ("6 * 10^8 two-hop conflicts", "a.csv", lambda: star, ["--interference", "two-hop"]),
        ("10^12 slots", "a.csv", lambda: star, ["--slots", 10**12]),
    ]
    header("`wavefair plan` refuses", "Time", "Peak memory")
    for name, file, content, options in cases:
        Path(file).write_bytes(content())
        seconds, megabytes, output = wavefair("plan", file, *options)
        if "Error: " not in output:
            raise SystemExit(f"Not refused: {name}")
        row(name, f"{seconds:.2f} s", f"{megabytes:.0f} MB")


if __name__ == "__main__":
    with TemporaryDirectory() as scratch, chdir(scratch):
        run_sections(reading, schedules, refusals)
