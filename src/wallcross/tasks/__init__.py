"""The built-in tasks. Each has one entry in `wallcross.config.registry.TASKS`."""
