"""One-line bugs for each path of the engines' kernels.

    python tests/engines/planted_bugs.py INSTALLED COPY

INSTALLED is a folder that holds vLLM 0.36.0 or SGLang 1.0.1. COPY becomes one for PYTHONPATH, with
all of that package's bugs.
"""

import sys
from pathlib import Path
from typing import NamedTuple

VLLM = "vllm/v1/attention/ops"
SGLANG = "sglang/kernels/ops/attention"


class Bug(NamedTuple):
    impl: str
    file: str
    kernel: str
    right: str  # its first occurrence in the kernel is replaced
    wrong: str
    witness: dict  # the axes of cases in engines-small that run this line, and no other bug's


BUGS = [
    Bug(
        "vllm-unified", f"{VLLM}/triton_unified_attention.py", "kernel_unified_attention",
        "acc = acc / L[:, None]", "acc = acc / (L[:, None] + 0.1)",
        {"sequences": "1/70+19/19+11/90+0/0"},
    ),
    Bug(
        "vllm-unified", f"{VLLM}/triton_unified_attention.py", "reduce_segments",
        "segm_output *= segment_scale[:, None]", "segm_output *= 1.0",
        {"sequences": "1/40+1/75"},
    ),
    Bug(
        "vllm-paged", f"{VLLM}/chunked_prefill_paged_decode.py", "kernel_paged_attention_2d",
        "seq_offset[None, :] < boundary", "seq_offset[None, :] < boundary - 1",
        {"sequences": "1/40"},
    ),
    Bug(
        "vllm-paged", f"{VLLM}/prefix_prefill.py", "_fwd_kernel",
        "< cur_batch_ctx_len, qk,", "< cur_batch_ctx_len - 1, qk,",
        {"sequences": "9/50"},
    ),
    Bug(
        "vllm-mla", f"{VLLM}/triton_decode_attention.py", "_fwd_kernel_stage2",
        "acc *= old_scale", "acc *= 1.0",
        {"sequences": "1/1030"},
    ),
    Bug(
        "vllm-merge", f"{VLLM}/triton_merge_attn_states.py", "merge_attn_states_kernel",
        "s_scale = s_se / out_se", "s_scale = p_se / out_se",
        {"operator": "merge-states"},
    ),
    Bug(
        "vllm-cache-write", f"{VLLM}/triton_reshape_and_cache_flash.py",
        "reshape_and_cache_kernel_flash",
        "slot_idx % block_size", "slot_idx % (block_size // 2)",
        {"operator": "cache-write"},
    ),
    Bug(
        "sglang-decode", f"{SGLANG}/decode_attention.py", "_fwd_kernel_stage1",
        "kv_len_per_split, cur_batch_seq_len)", "kv_len_per_split, cur_batch_seq_len - 1)",
        {"sequences": "1/150+1/1", "kv_heads": 4},
    ),
    Bug(
        "sglang-decode", f"{SGLANG}/decode_attention.py", "_fwd_grouped_kernel_stage1",
        "e_max + tl.log(e_sum)", "e_max + tl.log2(e_sum)",
        {"sequences": "1/150+1/1", "kv_heads": 2},
    ),
    Bug(
        "sglang-extend", f"{SGLANG}/extend_attention.py", "_fwd_kernel",
        "offs_m[:, None]) >= (", "offs_m[:, None]) > (",
        {"sequences": "1/70+19/19+11/90+0/0"},
    ),
    Bug(
        "sglang-extend", f"{SGLANG}/extend_attention.py", "_fwd_kernel",
        "final_mask &= custom_mask\n", "final_mask &= mask_n[None, :]\n",
        {"mask": "tree"},
    ),
    Bug(
        "sglang-merge", f"{SGLANG}/merge_state.py", "merge_state_kernel",
        "s_scale = tl.exp(s_lse)", "s_scale = tl.exp(p_lse)",
        {"empty_parts": "some"},
    ),
]  # fmt: skip


def plant(installed, copy):
    """All that has no bug is a link, so the copy is quick and shares the compiled bytecode."""
    texts = {}
    for bug in BUGS:
        if (installed / bug.file).exists():
            text = texts.get(bug.file) or (installed / bug.file).read_text()
            start = text.index(bug.right, text.index(f"\ndef {bug.kernel}("))
            texts[bug.file] = text[:start] + bug.wrong + text[start + len(bug.right) :]
    folders = {folder for file in texts for folder in Path(file).parents}
    for folder in sorted(folders):
        (copy / folder).mkdir()
        for entry in (installed / folder).iterdir():
            name = folder / entry.name
            if str(name) in texts:
                (copy / name).write_text(texts[str(name)])
            elif name not in folders and entry.name != "__pycache__":
                (copy / name).symlink_to(entry.resolve())


if __name__ == "__main__":
    plant(*map(Path, sys.argv[1:]))
