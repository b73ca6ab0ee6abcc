"""The global settings of torch that change which kernel an operator runs, and so its result."""

from __future__ import annotations

from typing import Any

import torch


def backend_settings() -> tuple[Any, ...]:
    backends: Any = torch.backends
    matmul, cudnn = backends.cuda.matmul, backends.cudnn
    # Once a program has used the newer switches, torch refuses to read the older ones.
    if hasattr(cudnn, "conv"):
        precision = matmul.fp32_precision, cudnn.conv.fp32_precision
    else:
        precision = torch.get_float32_matmul_precision(), cudnn.allow_tf32
    return (
        *precision,
        matmul.allow_fp16_reduced_precision_reduction,
        matmul.allow_bf16_reduced_precision_reduction,
        cudnn.enabled,
        backends.mkldnn.enabled,
    )


def stream_of(device: torch.device) -> Any:
    return torch.cuda.current_stream(device) if device.type == "cuda" else None
