"""The `monitor` command: one thin file for each subcommand, which imports what it needs when it runs."""

import atexit
import gc
import importlib
import pkgutil
from typing import Any

import click


class Commands(click.Group):
    """Each public module of this package holds the command of the same name."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return [module.name for module in pkgutil.iter_modules(__path__) if not module.name.startswith("_")]

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in self.list_commands(ctx):
            return None
        return getattr(importlib.import_module(f"{__name__}.{cmd_name}"), cmd_name)

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            raise
        except (ValueError, OSError) as error:  # bad input and a failing outside world, not our faults
            raise click.ClickException(str(error)) from error


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"], "show_default": True})
@click.version_option(package_name="sigmawatch")
@click.pass_context
def main(ctx: click.Context) -> None:
    """Watch streams for anomalies, and justify the threshold."""
    if ctx.invoked_subcommand != "serve":
        # A short run would spend a third of its time searching what it imported for garbage, also at exit.
        usual = gc.get_threshold()
        gc.set_threshold(100_000)
        ctx.call_on_close(lambda: gc.set_threshold(*usual))
        atexit.register(gc.freeze)
