"""How the robot is simulated: `native` is fast, and `ode` is the reference."""

from wallcross.engines.devices import get_active_client, use_device
from wallcross.engines.interface import Engine, EngineName
from wallcross.robot.model import Model
lazy from wallcross.engines.native import NativeEngine
lazy from wallcross.engines.native.job_queue.client import QueueEngine
lazy from wallcross.engines.ode import OdeEngine  # PyODE is optional

__all__ = ["PHYSICS_VERSIONS", "create_engine", "use_device"]

# Incremented whenever an engine's arithmetic changes, so that old results are never mixed with new ones.
PHYSICS_VERSIONS: dict[EngineName, int] = {"native": 1, "ode": 1}


def create_engine(name: EngineName, model: Model) -> Engine:
    """Return engine `name` for `model`. Inside `use_device`, the native engine runs on that device."""
    if name == "ode":
        return OdeEngine(model)
    client = get_active_client()
    return QueueEngine(client, model) if client else NativeEngine(model)
