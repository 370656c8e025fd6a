"""A queue of episodes in shared memory, through which many replicates use one device."""
