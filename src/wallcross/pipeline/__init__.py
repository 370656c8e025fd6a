"""Running a study: what each job writes to a replicate's directory, and which jobs are pending."""
