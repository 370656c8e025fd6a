"""The upgrade error for a project that holds its own copy of the rules, which import this name first."""

raise ImportError(
    "wallcross.settings is now wallcross.config. If an earlier `wallcross init` created this project, its "
    "copy of the rules no longer matches the installed wallcross. Run `wallcross init --upgrade .` in the "
    "project directory. That keeps your configs and results."
)
