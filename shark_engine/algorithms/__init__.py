"""One file for each algorithm, and the seeding and iteration that they share.

The paper's Algorithm 1 is `lloyd.iterate`, with the weights of `shark_weights.paper_weighting`.
"""
