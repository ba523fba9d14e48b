"""A sweep as plain loops over one chain's arrays: a second printer of the same `Program`.

Whatever has no spelling here raises NotImplementedError, and that step is then left to NumPy.
"""
