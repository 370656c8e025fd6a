"""Software rendering of the robot, without a display or a GPU: figures 1 and 2, and replays."""
