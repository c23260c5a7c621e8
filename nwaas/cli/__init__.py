"""The command line. Each command imports its job only when it runs, so that help and usage errors are instant."""

import click

from nwaas.cli import court, demo, operator, owner, verifier
from nwaas.cli.console import BAD_INPUT, exit_code, warn
from nwaas.errors import InputError, NwaasError


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.commands)

    def invoke(self, ctx: click.Context) -> None:
        try:
            super().invoke(ctx)
        except NwaasError as error:
            warn(error)
            ctx.exit(exit_code(error))
        except MemoryError:
            warn(InputError("That takes more memory than this machine gives. Nothing was written."))
            ctx.exit(BAD_INPUT)
        except ModuleNotFoundError as error:
            warn(
                InputError(f"This needs {error.name}, which a court's small install leaves out. Install nwaas in full.")
            )
            ctx.exit(BAD_INPUT)


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="nwaas")
def main() -> None:
    """Prove where an image model came from.

    An owner commits to a model, a third party audits a suspect, and a court verifies the transcript offline.
    Keys are kept in NWAAS_HOME (default ~/.nwaas), and NWAAS_PASSPHRASE encrypts them.
    """


for command in (
    *(owner.keygen, owner.commit, owner.stamp, owner.disclose, owner.key, verifier.audit),
    *(court.verify, court.report, court.replay, court.digest, operator.serve, operator.scan, demo.demo),
):
    main.add_command(command)
