"""The robot's cost model, with evolved genomes to time and the step counts of real runs."""

from wallcross.tasks.robot.cost.model import RobotCost

__all__ = ["RobotCost"]
