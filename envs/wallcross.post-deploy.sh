#!/usr/bin/env bash "$CONDA_PREFIX.post-deploy.sh" #
# Snakemake runs the line above in the new environment and appends this file's path unquoted, which fails on a
# space. The line therefore passes the quoted path itself, and comments out the appended one.
# wallcross is not installed in the environment: the Snakefile exports its location.
set -euo pipefail
python -P - <<'PYTHON'
import os, sys

sys.path.append(os.environ["WALLCROSS_PACKAGE_PARENT"])
from wallcross.cli import main

sys.exit(main(["setup-ode"]))
PYTHON
