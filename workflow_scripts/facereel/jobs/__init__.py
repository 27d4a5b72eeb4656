"""One module for each kind of job: a dataclass of its arguments, with a `run` method.

Planning imports every spec, so a `run` method imports its slow libraries itself.
"""
