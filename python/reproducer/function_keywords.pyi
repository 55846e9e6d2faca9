# In a written reproducer, this module is a copy of attndiff/keywords.py.
from attndiff.keywords import *  # noqa: F403
