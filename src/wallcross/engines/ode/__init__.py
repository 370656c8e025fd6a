"""The reference engine: the robot on the Open Dynamics Engine (ODE), through PyODE."""

from wallcross.engines.ode_setup import validate_installation

validate_installation()  # before any module of this package runs `import ode`

from wallcross.engines.ode.engine import OdeEngine  # noqa: E402

__all__ = ["OdeEngine"]
