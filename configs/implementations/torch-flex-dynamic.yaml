version: 1
name: torch-flex-dynamic
description: PyTorch FlexAttention, compiled for dynamic shapes
extends: torch-flex
options: {compile: dynamic}
