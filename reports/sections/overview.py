"""What was run, and what a reader must know before trusting the tables."""

from harness.data.cnn_dailymail.published import CITATION
from harness.reports.measured import Measured
from harness.reports.model import Block, Command, Paragraph, Section
from harness.reports.text import count


def overview(measured: Measured) -> Section:
    run = measured.run
    summary = (
        f"{count(len(measured.main.entries), 'system')} at {run.scale} scale, tested on "
        f"{count(measured.main.documents.num_rows, 'document')} of {run.data.name}"
        f"{f' ({run.data.note})' if run.data.note else ''}."
    )
    if run.data.length_reason:
        length = count(run.data.summary_length, "sentence")
        summary += f" The default summary length is {length}: {run.data.length_reason}."
    blocks: list[Block] = [Command(run.command), Paragraph(summary)]
    if run.report == "paper-tables" and (standing := _standing(measured)):
        blocks.append(Paragraph(standing))
    if run.report == "paper-tables":
        blocks.append(Paragraph(f"The paper is {CITATION}"))
    return Section("The run", [*blocks, *warnings(measured)])


def warnings(measured: Measured) -> list[Paragraph]:
    run = measured.run
    blocks = [Paragraph(notice, warning=True) for notice in run.notices]
    blocks += [Paragraph(m.failure, warning=True) for m in run.metrics if m.failure]
    if failed := [result for result in run.results if result.status == "failed"]:
        names = ", ".join(dict.fromkeys(result.system for result in failed))
        text = f"{count(len(failed), 'cell')} failed ({names}). The full tables say why."
        blocks.append(Paragraph(text, warning=True))
    if collapsed := [r.system for r in run.results if r.training and r.training.collapsed]:
        text = (
            f"Training collapsed for {', '.join(dict.fromkeys(collapsed))}: the tested checkpoint "
            "gives every sentence nearly the same score, so its ROUGE says little about the "
            "method. Try a lower learning rate or a longer warm-up."
        )
        blocks.append(Paragraph(text, warning=True))
    return blocks


def _standing(measured: Measured) -> str:
    """How far the scores can be held against the published ones."""
    run, systems = measured.run, [result.description for result in measured.run.results]
    caveats = ", ".join(
        measured.caveats(any(s.stand_in for s in systems), any(s.trained for s in systems))
    )
    if not measured.is_cnn_dailymail:
        return "The paper's published figures are for CNN/DailyMail, so none is shown."
    if run.data.complete_test:
        text = "The test set is complete, so the scores are comparable with the published ones."
        text += " Most of those were scored as by --rouge perl." * (run.rouge != "perl")
        return text + f" The training is not the paper's ({caveats})." * bool(caveats)
    return caveats and (
        f"This is not the paper's experiment ({caveats}). Compare the measured systems with each "
        "other. The published figures are for the whole of CNN/DailyMail."
    )
