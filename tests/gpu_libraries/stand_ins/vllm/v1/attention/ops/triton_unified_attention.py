"""Stands in for vLLM 0.35.0. AITER's function derives from it, and has the same keywords."""

from aiter.dense import unified_attention

__all__ = ["unified_attention"]
