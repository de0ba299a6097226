"""Times generate on a GPT-2 with random weights, once for each line on standard input."""

import sys
import time

import torch
from transformers import GPT2Config, GPT2LMHeadModel

PROMPT_TOKENS, NEW_TOKENS = 32, 64


def main() -> None:
    model = GPT2LMHeadModel(GPT2Config()).half().cuda().eval()
    prompt = torch.randint(model.config.vocab_size, (1, PROMPT_TOKENS), device="cuda")
    for _ in sys.stdin:
        torch.cuda.synchronize()
        start = time.perf_counter()
        model.generate(prompt, min_new_tokens=NEW_TOKENS, max_new_tokens=NEW_TOKENS, pad_token_id=0)
        torch.cuda.synchronize()
        print(f"generate: {(time.perf_counter() - start) * 1e6:.0f} us", flush=True)


if __name__ == "__main__":
    main()
