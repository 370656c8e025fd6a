"""The job that advances many replicates together, so that their episodes fill a device."""
