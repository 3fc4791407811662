"""How many random variants of each simulated scenario the default detector gets right, and why not the rest.

python -m benchmarks.cases [--variants 10] [--first 0] [--rows machines,healthy,outage/latency]
"""

import click

from benchmarks.scenarios import MACHINES, ROWS, scenario

TABLES = {"metrics": ROWS, "machines": MACHINES}
NAMES = [f"{row}/{case}" for row, cases in (ROWS | MACHINES).items() for case in cases]


@click.command()
@click.option("--variants", default=10, help="Of each case.")
@click.option("--first", default=0, help="The number of the first variant.")
@click.option(
    "--rows",
    default="metrics",
    help=f"With commas: metrics, machines, or rows or cases of {', '.join(NAMES)}.",
)
def main(variants: int, first: int, rows: str) -> None:
    wanted = {name for given in rows.split(",") for name in TABLES.get(given, [given])}
    if unknown := wanted - {*ROWS, *MACHINES, *NAMES}:
        raise click.BadParameter(f"there is no {', '.join(unknown)}", param_hint="--rows")
    passes: dict[str, dict[str, int]] = {}
    for row, case in (name.split("/") for name in NAMES if wanted & {name, name.split("/")[0]}):
        passes.setdefault(row, {})[case] = variants
        for variant in range(first, first + variants):
            drawn = scenario(row, case, variant)
            if failure := drawn.failure():
                passes[row][case] -= 1
                print(f"{row}/{case} {variant} ({drawn.clock}): {failure}", flush=True)
    print(f"\n| Row | Passed | Of {variants} variants of each case |\n| --- | --- | --- |")
    for row, cases in passes.items():
        each = ", ".join(f"{case} {count}" for case, count in cases.items())
        print(f"| {row} | {sum(cases.values()) / (variants * len(cases)):.0%} | {each} |")


if __name__ == "__main__":
    main()
