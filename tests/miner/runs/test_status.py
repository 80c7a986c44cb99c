import json
import shlex

from detecture.miner import ClaudeOptions, annotate, mine, status
from detecture.schemas import Decision, Run
from tests.support import run_miner


def follow(run):
    assert run_miner(*shlex.split(status(run).next[0])[1:]).exit_code == 0


def test_the_next_commands_lead_from_an_unfinished_run_to_an_export(corpus):
    run = mine("ade20k", root=corpus, limit=5, annotator="none", out="my run").run
    assert (status(run).samples, status(run).pending) == (5, 5)
    follow(run)
    Run(run).update(counts=None)
    assert "not finished" in run_miner("status", run).stdout
    follow(run)
    first = next(Run(run).samples())
    Run(run).decisions.append([Decision(id=first.id, digest=first.digest, dropped=True)])

    found = json.loads(run_miner("status", run, "--json").stdout)
    assert [found[name] for name in ("samples", "pending", "dropped", "annotators")] == [4, 0, 1, {"measured": 12}]
    assert found["next"] == ["detecture-miner review 'my run'", "detecture-miner export-hf 'my run'"]


def test_it_states_what_was_spent(corpus, claude):
    run = mine("ade20k", root=corpus, annotator="none").run
    annotate(run, "claude", claude=ClaudeOptions(max_cost=2))
    assert f"${claude.dollars:.4f} of a limit of $2" in run_miner("status", run).stdout
