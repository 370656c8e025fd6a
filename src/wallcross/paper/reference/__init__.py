"""`results/reference/`: the committed run of the paper, as digests and the outputs derived from them."""
