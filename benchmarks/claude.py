"""Throughput and cost of the Claude annotator, on a loopback server that takes one second a call."""

import json
import shutil
import statistics
from pathlib import Path

from detecture.miner import mine
from detecture.miner.annotators.claude.options import PAPER_MODEL, PRICES
from detecture.miner.annotators.claude.request import CHARACTERS_PER_TOKEN, PIXELS_PER_TOKEN, PROMPT, order_for
from detecture.schemas import Run, Sample
from tests.claude_server import ClaudeServer

from .measure import DATA, MINER, report, run_benchmark, scratch, timed

MOST_IMAGE_TOKENS = 1600  # the API shrinks a larger picture


def throughput(run: Path, server: ClaudeServer, *options: object) -> float:
    """Samples a second, for the whole process, with nothing stored from before."""
    with scratch() as folder:
        command = MINER, "annotate", shutil.copytree(run, folder / "run"), "--annotator", "claude", "--no-batch"
        cost = timed(*command, "--json", *options, env=server.environment | {"DETECTURE_CACHE": str(folder / "cache")})
    return json.loads(cost.output)["described"] / cost.seconds


def cost_ratio(sample: Sample) -> float:
    """Ours in a batch over the authors' request. Theirs is given our prompt without its schema, and our answer."""
    order, price = order_for(sample, PAPER_MODEL), PRICES[PAPER_MODEL]
    pictures = 2 * min(MOST_IMAGE_TOKENS, sample.width * sample.height / PIXELS_PER_TOKEN)
    theirs = price.cost(pictures + len(PROMPT) / CHARACTERS_PER_TOKEN, order.output_tokens)
    return price.batched().cost(order.input_tokens, order.output_tokens) / theirs


def main() -> None:
    with scratch() as folder, ClaudeServer(latency=1.0) as server:
        many = mine("ade20k", root=DATA / "ade20k", out=folder / "many", threshold=20, annotator="none").run
        few = mine("ade20k", root=DATA / "ade20k", out=folder / "few", limit=400, annotator="none").run
        serial, concurrent = throughput(few, server, "--concurrency", 1), throughput(many, server)
        samples = list(Run(many).samples())

    print(f"One call at a time: {serial:.2f} samples a second. Concurrent, on {len(samples)}: {concurrent:.1f}.")
    report("Throughput against one call at a time", concurrent / serial, least=15)
    report("Cost of a batched sample against the authors', mean", statistics.mean(map(cost_ratio, samples)), most=0.5)
    price = PRICES[PAPER_MODEL].batched()
    orders = [order_for(sample, PAPER_MODEL) for sample in samples]
    dollars = statistics.mean(price.cost(order.input_tokens, order.output_tokens) for order in orders)
    report("Estimated cost of 1,000 batched samples", 1000 * dollars, "dollars")


if __name__ == "__main__":
    run_benchmark(main)
