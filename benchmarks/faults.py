"""The long fault run: rounds of import, sync, spam runs, rules, deliveries and backfill, each under faults.

`python -m benchmarks.faults --faults 1000 --database sqlite|postgresql [--seed N]`. It exits with 1 if a promise broke.
The disk is really full where a tmpfs may be mounted, as root may; otherwise the command gets a file size limit.
"""

import argparse
import sys

from faults.rounds import Run
from faults.world import World

_COMMANDS = ("import", "sync", "reprocess")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--faults", type=int, default=1000)
    parser.add_argument("--database", choices=("sqlite", "postgresql"), default="sqlite")
    parser.add_argument("--seed", type=int, default=1)
    asked = parser.parse_args()
    with World(asked.database, asked.seed) as world:
        run = Run(world, asked.seed)
        run.undisturbed()
        while run.struck.total() < asked.faults:
            known = len(run.broken)
            run.disturbed()
            print(f"round {run.rounds}: {run.struck.total()} faults", *run.broken[known:], sep="\n", file=sys.stderr)
    print(f"{'fault':32}", *(f"{name:>9}" for name in (*_COMMANDS, "all")))
    for kind in sorted({kind for kind, _ in +run.struck}):
        counts = [run.struck[kind, command] for command in _COMMANDS]
        print(f"{kind:32}", *(f"{count:9}" for count in (*counts, sum(counts))))
    disk = "a full tmpfs" if world.disk.is_real else "a file size limit"
    print(f"{run.struck.total()} faults in {run.rounds} rounds on {asked.database}, with {disk}")
    print("\n".join(f"BROKEN: {promise}: {how}" for promise, how in run.broken) or "every promise held")
    sys.exit(bool(run.broken))


if __name__ == "__main__":
    main()
