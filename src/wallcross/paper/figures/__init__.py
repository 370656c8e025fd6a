"""The figures of the reproduction, with their captions and report templates. `paper.report` lists them."""
