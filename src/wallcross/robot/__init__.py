"""What is simulated, described once for every engine: terrain, robot, controller and outcome."""
