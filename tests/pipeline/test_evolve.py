"""One replicate's evolution job, run in this process."""

import errno
import fcntl
from concurrent.futures import ThreadPoolExecutor

import pytest

from wallcross.errors import WallcrossError
from wallcross.pipeline.evolve import StoppedError, evolve_replicate
from wallcross.pipeline.signals import StopRequest
from wallcross.storage.files import read_arrays_metadata
from wallcross.storage.progress import read_progress


def read_generation_count(path):
    return read_arrays_metadata(path)["reached"]["generations"]


def evolve_one_generation(replicate, **options):
    with pytest.raises(StoppedError, match="stopped by SIGTERM after generation"):
        evolve_replicate(replicate, stop_request=StopRequest("SIGTERM"), **options)


def test_evolve_resumes_after_stop_request_and_sums_cpu_clocks(launch):
    replicate = launch()[0]
    evolve_one_generation(replicate, cpu_clock=lambda: 5.0)
    assert read_progress(replicate.paths).machine["device"] == "cpu"
    # A signal handler cannot be installed outside the main thread.
    with ThreadPoolExecutor() as executor:
        executor.submit(evolve_replicate, replicate, cpu_clock=lambda: 2.0, device="cuda").result()
    progress = read_progress(replicate.paths)
    assert (progress.generation, progress.cpu_seconds, progress.machine["device"]) == (6, 7.0, "cuda")


def test_restart_backs_up_checkpoint_of_unfinished_replicate(launch):
    replicate = launch()[0]
    for _ in range(3):
        evolve_one_generation(replicate)
    for _ in range(2):
        evolve_one_generation(launch(restart=True)[0])
        assert read_generation_count(replicate.paths.checkpoints[0]) == 1
        assert read_generation_count(replicate.paths.previous.checkpoints[0]) == 3


def test_restart_replaces_backup_with_longer_population(launch):
    evolve_replicate(launch()[0])
    evolve_replicate(launch(restart=True, generations=9)[0])
    replicate = launch(restart=True, generations=9)[0]
    evolve_one_generation(replicate)
    assert read_generation_count(replicate.paths.previous.population) == 9


@pytest.mark.parametrize("error_number", [errno.ENOSYS, errno.ENOLCK, errno.EOPNOTSUPP])
def test_evolve_rejects_file_system_without_flock(launch, monkeypatch, error_number):
    def fail(*_):
        raise OSError(error_number, "Not supported")

    replicate = launch()[0]
    monkeypatch.setattr(fcntl, "flock", fail)
    with pytest.raises(WallcrossError, match=f"{replicate.paths.path} does not support flock"):
        evolve_replicate(replicate)
