# In a written reproducer, this module is a copy of attndiff/abi.py.
from attndiff.abi import *  # noqa: F403
