"""`python -m training FOLDER` writes the weights that the package ships."""

from pathlib import Path

import click
import numpy as np

from monitor.detectors.auto.weights import FILE
from training.networks import all_lessons, train


@click.command()
@click.argument("folder", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--seed", default=0, show_default=True)
@click.option("--output", default=FILE, type=click.Path(dir_okay=False, path_type=Path), show_default=True)
def main(folder: Path, seed: int, output: Path) -> None:
    """Train `auto` on simulated streams and on metrics.zip, nab.zip, ucr.zip and tsb-ad-u.zip in FOLDER."""
    lessons = list(all_lessons(folder, seed))
    click.echo(f"Learning from {sum(len(lesson.examples.inputs) for lesson in lessons):,} samples")
    np.savez(output, **train(lessons, seed)._asdict())
    click.echo(f"Wrote {output}")


if __name__ == "__main__":
    main()
