"""The miner's reports, as text for a terminal."""

import textwrap
from pathlib import Path
from typing import TYPE_CHECKING

from detecture.miner.support import text
from detecture.miner.support.text import counted

if TYPE_CHECKING:
    from detecture.miner.runs.explanation import Explanation
    from detecture.miner.runs.report import MineReport
    from detecture.miner.runs.status import Status
    from detecture.miner.stages.describing import AnnotateReport

BAR = 40


def command(*words: str | Path) -> str:
    return f"  {text.command(*words)}"


def mine_summary(report: MineReport) -> str:
    counts = report.counts
    lines = [
        f"{report.run}: recipe {report.recipe}, threshold {report.threshold:g}, {report.seconds:.1f} s",
        "",
        f"  read      {counts.read:>9,} of {counted(counts.images, 'image')}",
        f"  accepted  {counts.accepted:>9,}",
        f"  rejected  {counts.images - counts.accepted:>9,}",
    ]
    for reason, count in counts.rejected.items():
        example = f"  (first: {report.examples[reason]})" if reason in report.examples else ""
        lines.append(f"            {count:>9,} {reason}{example}")
    if report.kept:
        id_, why = next(iter(report.kept.items()))
        lines.append(
            f"  kept      {len(report.kept):>9,} as stored, since their source cannot be read (first: {id_}: {why})"
        )
    if report.reassigned:
        classes = ", ".join(f"{name} ({pixels:,})" for name, pixels in list(report.reassigned.items())[:5])
        lines.append(f"  joined    {sum(report.reassigned.values()):>9,} pixels to another class, most from {classes}")
    lines += ["", textwrap.fill(report.note, 100)] if report.note else []
    lines += ["", *_histogram(report.histogram), ""]
    if checks := report.verification:
        lines += [f"  verified  {checks.checked:>9,}"]
        lines += [f"            {count:>9,} tagged {tag}" for tag, count in checks.flagged.items()]
    if report.annotation and counts.accepted:
        lines += [*_annotation(report.annotation), ""]

    if not counts.accepted:
        lines += ["No image was accepted, so the run has no samples. Repeat the command with a lower --threshold."]
        lines += ["To see why the best image fell short:", command("explain", report.run, report.best or "")]
    elif report.score_only:
        lines += ["Next, see what makes a score:", command("explain", report.run, report.best or "")]
        lines += ["For samples, mine again without --score-only, into another --out."]
    else:
        lines += _next(report.run, report.annotation)
    return "\n".join(lines)


def augment_summary(report: MineReport) -> str:
    lines = [f"{report.run}: {counted(report.counts.accepted, 'variant')}, {report.seconds:.1f} s", ""]
    for reason, count in report.counts.rejected.items():
        lines.append(f"  rejected  {count:>9,} {reason}  (first: {report.examples[reason]})")
    lines += [*_annotation(report.annotation), ""] if report.annotation else []
    return "\n".join(lines + _next(report.run, report.annotation))


def annotate_summary(report: AnnotateReport) -> str:
    return "\n".join([f"{report.run}:", *_annotation(report), "", *_next(report.run, report)])


def status_summary(status: Status) -> str:
    origin = f"{status.source} {status.split}" + ", augmented" * status.augmented
    lines = [f"{status.run}: {origin}, recipe {status.recipe}, threshold {status.threshold:g}", ""]
    if status.counts:
        lines += [f"  {'read':<14}{status.counts.read:>9,} of {counted(status.counts.images, 'image')}"]
        lines += [f"  {'accepted':<14}{status.counts.accepted:>9,} by their score"]
    else:
        lines += ["  It is not finished. The command that made it resumes it."]
    counts = [
        ("samples", status.samples, "after review"),
        ("pending", status.pending, "with no descriptions yet"),
        ("edited", status.edited, ""),
        ("dropped", status.dropped, ""),
        ("near misses", status.near_misses, ""),
        ("kept", status.without_source, "as stored, since their source cannot be read"),
        *(("described", count, f"regions by {name}") for name, count in status.annotators.items()),
        *(("tagged", count, tag) for tag, count in status.tags.items()),
    ]
    lines += [f"  {title:<14}{count:>9,} {words}".rstrip() for title, count, words in counts if count]
    if status.dollars is not None:
        lines.append(f"  {'spent':<14}{f'${status.dollars:,.4f}':>9} of a limit of ${status.max_cost:,g}")
    return "\n".join(lines + (["", "Next:", *(f"  {line}" for line in status.next)] if status.next else []))


def explain_summary(explanation: Explanation) -> str:
    lines = [f"{explanation.id}", explanation.verdict]
    for total, terms in explanation.terms.items():
        lines += ["", f"{total:<52}{explanation.row[total]:>8.2f}"]
        lines += [f"  {term.name:<22}{term.basis:<28}{term.points:>+8.2f}" for term in terms]
    lines += [""] if explanation.regions else []
    for region in explanation.regions:
        words = region.description or region.class_name or ""
        lines.append(f"region {region.label}  {region.area_fraction:>6.1%}  {words}")
    return "\n".join(lines)


def _histogram(bins: list[int]) -> list[str]:
    # Most scenes score nothing. The bars are scaled to the other bins, and that one is cut short.
    width, tallest = 100 // len(bins), max(*bins[1:], 1)
    lines = ["  score        images"]
    for index, count in enumerate(bins):
        bar = "#" * -(-BAR * count // tallest) if count <= tallest else "#" * BAR + ">>"
        lines.append(f"  {index * width:>3}-{(index + 1) * width:<3}   {count:>9,} {bar}".rstrip())
    return lines


def _annotation(report: AnnotateReport) -> list[str]:
    lines = [f"  described {report.described:>9,} ({report.new:,} just now, by {report.annotator})"]
    if report.pending:
        lines.append(f"  pending   {report.pending:>9,}")
    lines += [f"  failed    {count:>9,} {reason}" for reason, count in list(report.problems.items())[:8]]
    if spent := report.spending:
        lines.append(
            f"  spent     {'$' + format(spent['dollars'], ',.4f'):>9} on {counted(spent['answers'], 'answer')} in all: "
            f"{spent['input_tokens']:,} tokens in, {spent['output_tokens']:,} out"
        )
        if spent["unconfirmed_dollars"]:
            lines.append(f"            and at most ${spent['unconfirmed_dollars']:,.4f} on requests with no reply yet")
    return lines


def _next(run: Path, annotation: AnnotateReport | None) -> list[str]:
    if annotation is None:
        return ["Next, describe the regions:", command("annotate", run)]
    if annotation.pending or annotation.problems or annotation.stopped or annotation.dry_run:
        kind = annotation.annotator.partition(":")[0]
        upgrade = ["--replace"] if not annotation.pending else []
        return ["Next, describe what is left:", command("annotate", run, "--annotator", kind, *upgrade)]
    return ["Next, look through the samples or export them:", command("review", run), command("export-hf", run)]
