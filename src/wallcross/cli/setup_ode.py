"""`wallcross setup-ode`."""

import argparse

from wallcross.engines.ode_setup import install


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Describe the command, which has no arguments."""
    parser.epilog = "A missing libode is installed with micromamba, mamba or conda, or else with apt-get."


def run(arguments: argparse.Namespace) -> None:
    """Install PyODE unless it already works."""
    install()
    print("PyODE is ready.")
