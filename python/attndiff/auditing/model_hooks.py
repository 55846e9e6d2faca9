"""The hooks on transformers, whose models ask an interface for their attention function by name."""

from __future__ import annotations

import functools
import inspect
from typing import Any

from torch.compiler import is_compiling, is_dynamo_compiling

from attndiff.auditing.listeners import Source
from attndiff.auditing.observing import (
    Function,
    at_compile_time,
    hooked,
    is_hooked,
    tell_compiled,
)
from attndiff.conventions.hugging_face import convention_of, eager_objection
from attndiff.conventions.model_masks import note_chunked_mask

# Each layer asks for its function twice. By the function's name and its id, which its hook keeps.
_given_out: dict[tuple[str, int], Function] = {}


def hook_of(attention: str, function: Function) -> Function:
    if not callable(function):
        return function
    hook = function
    if not is_hooked(function):
        objection = eager_objection(function) if attention == "eager" else ""
        module = getattr(function, "__module__", None) or "?"
        hook = hooked(function, convention_of(attention), module, objection)
    _given_out[attention, id(function)] = hook
    return hook


@at_compile_time
def _note_compiled_attention(attention: str) -> bool:
    tell_compiled(Source(convention_of(attention), attention))
    return True


def interface_hooks(interface: Any) -> dict[str, Function]:
    """For the methods of AttentionInterface, so that whatever is registered later is seen too."""
    get_item, get_interface = interface.__getitem__, getattr(interface, "get_interface", None)

    def item_hook(table: Any, attention: str) -> Function:
        function: Function = get_item(table, attention)
        if not is_dynamo_compiling():
            return _given_out.get((attention, id(function))) or hook_of(attention, function)
        if get_interface is None:  # which asks twice
            _note_compiled_attention(attention)
        return function

    if get_interface is None:
        return {"__getitem__": item_hook}

    @functools.wraps(get_interface)
    def interface_hook(table: Any, attn_implementation: str, default: Function) -> Any:
        function = get_interface(table, attn_implementation, default)
        if is_dynamo_compiling():
            if function is not default:  # which has a hook in the model's module
                _note_compiled_attention(attn_implementation)
        elif function is default:
            return _given_out.get(("eager", id(default))) or hook_of("eager", default)
        return function

    return {"__getitem__": item_hook, "get_interface": interface_hook}


def noting_chunks(create: Function) -> Function:
    """For create_chunked_causal_mask."""
    signature = inspect.signature(create)

    @functools.wraps(create)
    def hook(*arguments: Any, **keywords: Any) -> Any:
        mask = create(*arguments, **keywords)
        if not is_compiling():
            given = signature.bind(*arguments, **keywords).arguments
            is_plain = not given.get("or_mask_function") and not given.get("and_mask_function")
            if is_plain and mask is not given.get("attention_mask"):
                size = given["config"].attention_chunk_size
                note_chunked_mask(mask, size, given.get("attention_mask"))
        return mask

    return hook
