"""What was run, and what a reader must know before trusting the tables."""

from reports.measured import Measured
from reports.model import Block, Command, Paragraph, Section
from reports.text import count


def overview(measured: Measured) -> Section:
    run = measured.run
    summary = (
        f"{count(len(measured.main.entries), 'system')} at {run.scale} scale, tested on "
        f"{count(measured.main.documents.num_rows, 'document')} of {run.data.name}"
        f"{f' ({run.data.note})' if run.data.note else ''}."
    )
    blocks: list[Block] = [Command(run.command), Paragraph(summary)]
    caveats = measured.caveats(any(result.description.stand_in for result in run.results))
    if caveats and run.report == "paper-tables":
        blocks.append(
            Paragraph(
                f"This is not the paper's experiment ({', '.join(caveats)}). Compare the measured "
                "systems with each other. The published figures are for the whole of CNN/DailyMail."
            )
        )
    if failed := [result for result in run.results if result.status == "failed"]:
        names = ", ".join(dict.fromkeys(result.system for result in failed))
        text = f"{count(len(failed), 'cell')} failed ({names}). The tables' notes say why."
        blocks.append(Paragraph(text, warning=True))
    if collapsed := [r.system for r in run.results if r.training and r.training.collapsed]:
        text = (
            f"Training collapsed for {', '.join(dict.fromkeys(collapsed))}: the tested checkpoint "
            "gives every sentence nearly the same score, so its ROUGE says little about the "
            "method. Try a lower learning rate or a longer warm-up."
        )
        blocks.append(Paragraph(text, warning=True))
    return Section("The run", blocks)
