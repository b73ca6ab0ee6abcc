"""Times flash-attn's first forward and backward call, and checks them against torch's attention."""

import json
import time

import torch
import torch._dynamo  # The first call of a custom operator would import it.
from flash_attn import flash_attn_func

shape = (2, 2048, 16, 128)
inputs = [
    torch.randn(shape, device="cuda", dtype=torch.bfloat16, requires_grad=True) for _ in "qkv"
]
q, k, v = (tensor.float().transpose(1, 2) for tensor in inputs)
expected = torch.nn.functional.scaled_dot_product_attention(q, k, v, is_causal=True).transpose(1, 2)
expected_gradients = torch.autograd.grad(expected, inputs, torch.ones_like(expected))

times = {}
for name in ("First forward and backward", "Second"):
    torch.cuda.synchronize()
    start = time.monotonic()
    output = flash_attn_func(*inputs, causal=True)
    gradients = torch.autograd.grad(output, inputs, torch.ones_like(output))
    torch.cuda.synchronize()
    times[name] = f"{time.monotonic() - start:.3f} s"

for found, wanted in zip([output, *gradients], [expected, *expected_gradients]):
    torch.testing.assert_close(found.float(), wanted.float(), atol=0.1, rtol=0.05)
print(json.dumps(times))
