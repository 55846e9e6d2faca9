version: 1
name: gradients
description: backward without the forward cases that have no dropout, for running beside fused
extends: backward
options: {forward: dropout}
scope:
  operator: attention-backward
