"""Mocks of Slurm's commands, which run no job. Usage: mock_commands.py STATE_DIRECTORY COMMAND ARGUMENT...

`scenarios.json` maps a substring of a job's command line to the outcome of each sbatch call. The last
outcome repeats. An outcome has these optional keys:

    error      sbatch prints this message and fails
    squeue     "STATE|reason" in squeue; without it, squeue does not list the job
    sacct      the state in sacct; without it, sacct does not list the job
    succeeds   the job's `touch` commands run, and `outputs` are created
"""

import json
import shlex
import sys
from pathlib import Path

ACCOUNT = "physics"


def read_calls(state_directory, command):
    """Return the recorded calls of `command`, in order."""
    path = Path(state_directory, f"{command}.jsonl")
    return [json.loads(line) for line in path.read_text().split("\n")[:-1]] if path.exists() else []


def record_call(state_directory, command, call):
    with Path(state_directory, f"{command}.jsonl").open("a") as file:
        file.write(json.dumps(call) + "\n")


def run_sbatch(state_directory, arguments):
    scenarios = json.loads(Path(state_directory, "scenarios.json").read_text())
    script = arguments[-1]
    scenario = next(name for name in scenarios if name in script)
    calls = read_calls(state_directory, "sbatch")
    call_index = sum(call["scenario"] == scenario for call in calls)
    outcome = scenarios[scenario][min(call_index, len(scenarios[scenario]) - 1)]
    if outcome.get("succeeds"):
        for path in [*outcome.get("outputs", []), *shlex.split(script.rpartition("&& touch ")[2])]:
            Path(path).parent.mkdir(parents=True, exist_ok=True)
            Path(path).touch()
    job_id = str(len(calls) + 1)
    record_call(
        state_directory, "sbatch", {"id": job_id, "scenario": scenario, "arguments": arguments, **outcome}
    )
    if "error" in outcome:
        sys.exit(outcome["error"])
    print(job_id)


def main(state_directory, command, *arguments):
    if command == "sbatch":
        run_sbatch(state_directory, arguments)
    elif command == "scancel":
        for job_id in arguments:
            record_call(state_directory, command, job_id)
    elif command in ("squeue", "sacct"):
        cancelled_ids = read_calls(state_directory, "scancel")
        for call in read_calls(state_directory, "sbatch"):
            if command in call:
                print(call["id"], "CANCELLED" if call["id"] in cancelled_ids else call[command], sep="|")
    else:
        print({"sinfo": "PARTITION\ntest*", "sacctmgr": ACCOUNT, "scontrol": "MinJobAge = 300 sec"}[command])


if __name__ == "__main__":
    main(*sys.argv[1:])
