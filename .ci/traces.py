#!/usr/bin/env python3
"""Holds the costs and the bounds of `gfxasm estimate` to traces that AMD's profiler recorded on hardware.

A trace has each instruction's hits, and its summed cycles of latency, stall and idling. Its code is assembled again.
The exit status is 0 if issue costs are within a quarter for nine tenths of the executed instructions, on each
processor, and no loop's bound is above the cycles that a round took.
"""

from __future__ import annotations

import csv
import io
import json
import os
import subprocess
import sys
import tarfile
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parent.parent
GFXASM = os.environ.get("GFXASM", str(ROOT / "target/release/gfxasm"))
TOLERANCE = 0.25
LEAST_AGREEMENT = 0.9


@dataclass
class Row:
    """An instruction, with its cycles summed over all hits."""

    address: int
    text: str
    hits: int
    latency: int
    stall: int
    idle: int


@dataclass
class Tally:
    """The results for one processor."""

    executed: int = 0
    misses: Counter[str] = field(default_factory=Counter)
    # For each loop that ran, its bound as a share of a measured round.
    shares: list[float] = field(default_factory=list)

    @property
    def agreement(self) -> float:
        return 1 - self.misses.total() / self.executed


def functions(table: str) -> Iterator[list[Row]]:
    """The runs of instructions that follow each other in one function."""
    runs: list[list[Row]] = []
    for cells in csv.DictReader(io.StringIO(table)):
        if cells["Instruction"].startswith(";") or not runs:
            runs.append([])
        if not cells["Instruction"].startswith(";"):
            hits, latency, stall, idle = (int(cells[name]) for name in ("Hitcount", "Latency", "Stall", "Idle"))
            runs[-1].append(Row(int(cells["Vaddr"]), cells["Instruction"], hits, latency, stall, idle))
    # A table may end with a word of padding, which need not assemble.
    return (run if run[-1].hits else run[:-1] for run in runs if any(row.hits for row in run))


def estimate(rows: list[Row], processor: str) -> Any:
    """What gfxasm says of the code, with addresses counted from its start."""
    start = rows[0].address
    source = "".join(f".org {row.address - start}\n{row.text}\n" for row in rows)
    command = [GFXASM, "estimate", "-", "--mcpu", processor, "--instructions", "--json"]
    done = subprocess.run(command, input=source, stdout=subprocess.PIPE, text=True, check=True)
    [function] = json.loads(done.stdout)["functions"]
    return function


def compare(name: str, rows: list[Row], processor: str, tally: Tally) -> None:
    function, start = estimate(rows, processor), rows[0].address
    costs = {each["at"]["address"]: each["profiled"] for each in function["instructions"]}
    for row in rows:
        if row.hits:
            measured = (row.latency - row.stall) / row.hits
            tally.executed += row.hits
            if abs(costs[row.address - start] - measured) > TOLERANCE * measured:
                tally.misses[row.text.split()[0]] += row.hits
    for loop in function["loops"]:
        inside = [row for row in rows if any(low <= row.address - start < high for low, high in loop["ranges"])]
        # Some controls are not traced, so the rounds are the hits of the first instruction that is.
        header = [row for row in inside if row.address - start >= loop["at"]["address"]]
        rounds = next((row.hits for row in header if row.hits), 0)
        if rounds:
            measured = sum(row.latency + row.idle for row in inside) / rounds
            tally.shares.append(loop["bound"] / measured)
            if loop["bound"] > measured or "--loops" in sys.argv:
                place = f"{name}+{loop['at']['address']:#x}"
                print(f"{place}: at least {loop['bound']} cycles by {loop['bound_by']}, and {measured:.0f} measured")


def main() -> int:
    tallies: dict[str, Tally] = defaultdict(Tally)
    with tarfile.open(os.environ.get("GFXASM_TRACES", ROOT.parent / "shared/conformance/traces.tar.xz")) as archive:
        for member in archive:
            if member.name.endswith(".csv") and (table := archive.extractfile(member)):
                name, processor, _ = Path(member.name).name.split(".")
                for rows in functions(table.read().decode()):
                    compare(name, rows, processor, tallies[processor])

    every = Tally(
        sum(tally.executed for tally in tallies.values()),
        sum((tally.misses for tally in tallies.values()), Counter()),
        [share for tally in tallies.values() for share in tally.shares],
    )
    print(f"{'':9} {'executed':>9} {'agree':>8} {'loops':>6} {'bound/measured':>15}  most missed")
    for processor, tally in [*sorted(tallies.items()), ("all", every)]:
        shares = f"{min(tally.shares):.2f} to {max(tally.shares):.2f}" if tally.shares else ""
        missed = " ".join(name for name, _ in tally.misses.most_common(3))
        print(f"{processor:9} {tally.executed:9} {tally.agreement:8.2%} {len(tally.shares):6} {shares:>15}  {missed}")
    holds = all(tally.agreement >= LEAST_AGREEMENT for tally in tallies.values()) and max(every.shares) <= 1
    return 0 if holds else 1


if __name__ == "__main__":
    sys.exit(main())
