"""The ground, the wall, the target and the constants of the physics, in metres, kilograms and seconds.

Where `Model` has a setting for a value, the constant is that setting's default.
"""

TIME_STEP = 0.02
MAX_STEPS = 1000
GRAVITY = 1.2  # downward, along -z

ERP = 0.2  # fraction of a joint's drift or a contact's depth that one step corrects
CFM = 5e-5  # softness of joints, stops and contacts
FRICTION = 2.0
MAX_CONTACTS_PER_PAIR = 8

HEIGHT_COUNT = 100  # height index 0 is no wall
HEIGHT_STEP = 0.001
WALL_X = 1.0
WALL_THICKNESS = 0.05
WALL_LENGTH = 5.0

TARGET_X = 2.0
TARGET_Y = 0.0
TARGET_RADIUS = 0.2
TURN_CASE_COUNT = 100  # target directions, over half a circle

MAX_SPEED = 1000.0  # a higher linear or angular speed means that the simulation has diverged
