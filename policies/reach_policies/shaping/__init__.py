"""Make a result fit for a model: no markup, a bounded length, and failures marked."""
