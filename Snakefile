import os
import sys
from pathlib import Path

if sys.version_info < (3, 15):
    sys.exit("wallcross: Snakemake must run on Python 3.15 or later.")


conda: "envs/planning.yaml"


# A checkout's package takes precedence over an installed one, both here and in its jobs.
SOURCE_DIRECTORY = Path(workflow.basedir, "src")
if (SOURCE_DIRECTORY / "wallcross").is_dir():
    sys.path.insert(0, str(SOURCE_DIRECTORY))
    python_path = filter(None, [str(SOURCE_DIRECTORY), os.getenv("PYTHONPATH")])
    os.environ.update(PYTHONPATH=os.pathsep.join(python_path))

from wallcross.pipeline.project import get_workflow_path


# The rules are installed with the package, so they always match its version.
include: get_workflow_path()


rule all:
    default_target: True
    input:
        rules.write_report.output,
