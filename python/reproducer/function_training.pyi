# In a written reproducer, this module is a copy of attndiff/torch_training.py.
from attndiff.torch_training import *  # noqa: F403
