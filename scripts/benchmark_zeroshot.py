"""lm_zeroshot against scoring one whole prompt at a time, on MovieLens, in float32.

python scripts/benchmark_zeroshot.py [--users 75] [--catalogue-users 2] [OVERRIDE...]
"""

import argparse
import time

import numpy as np
import torch
from common import DATA, fit, prepare, say_machine
from transformers import AutoModelForCausalLM, AutoTokenizer

from bakeoff.tasks.recommending_lists import Catalogue

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--users", type=int, default=75)
parser.add_argument("--catalogue-users", type=int, default=2)
parser.add_argument("--cpu-time", action="store_true", help="for one thread on a busy machine")
parser.add_argument("overrides", nargs="*")
arguments = parser.parse_args()
clock = time.process_time if arguments.cpu_time else time.perf_counter
source = ["data=movielens", f"data.path={DATA / 'ml-latest-small'}", *arguments.overrides]
run = prepare(*source, "model=lm_zeroshot", "trainer=cpu", "trainer.precision=fp32")
fit(run)
names, users = Catalogue.of(run.dataset.schema).names, run.dataset.test.inputs[: arguments.users]
tokenizer = AutoTokenizer.from_pretrained(run.model.name)
network = AutoModelForCausalLM.from_pretrained(run.model.name, dtype=torch.float32).eval()


@torch.inference_mode()
def alone(history, item):
    prefix = f"Movies like {', '.join(names[i] for i in history)},"
    ids = tokenizer(f"{prefix} {names[item]}", return_tensors="pt").input_ids
    each = network(ids, use_cache=False).logits[0, :-1].log_softmax(-1).gather(1, ids[0, 1:, None])
    return each[len(tokenizer(prefix).input_ids) - 1 :].sum().item()


def timed(work):
    start = clock()
    result = work()
    return clock() - start, result


say_machine()
alone(users["history"].iloc[0], 0), run.model.predict(users[:2])  # both warm
pairs = [
    (h, item) for h, own in zip(users["history"], users["candidates"], strict=True) for item in own
]
ours, predicted = timed(lambda: run.model.predict(users))
loop, expected = timed(lambda: [alone(*pair) for pair in pairs])
gap = np.abs(np.concatenate(predicted["prediction"].tolist()) - expected).max()
print(
    f"Paper's protocol, {len(users)} users: {ours:.1f} s against {loop:.1f} s, {loop / ours:.1f}x"
)
print(f"Largest difference in a score: {gap:.1e}", flush=True)

if arguments.catalogue_users:
    few = users[: arguments.catalogue_users].assign(candidates=None)
    each = timed(lambda: run.model.predict(few))[0] / len(few)
    looped = loop / len(pairs) * len(names)
    print(
        f"Whole catalogue, {len(names):,} items: {each:.0f} s a user. At its rate above the loop "
        f"would take {looped:.0f} s: {looped / each:.0f}x"
    )
    print("The estimate given beforehand:", run.model.cost(few)[1])
