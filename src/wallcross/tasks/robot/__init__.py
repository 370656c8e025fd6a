"""The paper's task: a quadruped that crosses walls."""
