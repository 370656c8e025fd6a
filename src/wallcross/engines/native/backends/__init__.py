"""Each back end supplies the primitives of the physics, and schedules episodes on its processor."""
