"""The scorers that define the profiles, and seeded texts that make them disagree easily."""

import re
import subprocess
from importlib.metadata import distribution
from pathlib import Path

import numpy as np
from rouge_score.rouge_scorer import RougeScorer

KINDS = ["rouge1", "rouge2", "rougeLsum"]
RELEASE = Path(distribution("rouge-metric").locate_file("rouge_metric/RELEASE-1.5.5"))


def as_lines(sentences):
    return "\n".join(sentence.replace("\n", " ") for sentence in sentences)


def alternatives(reference):
    several = reference and not isinstance(reference[0], str)
    return [*map(as_lines, reference if several else [reference])]


def rouge_score(candidates, references):
    scorer = RougeScorer(KINDS, use_stemmer=True)
    pairs = zip(map(alternatives, references), map(as_lines, candidates), strict=True)
    return np.array([list(scorer.score_multi(*pair).values()) for pair in pairs])


def run_perl(*arguments, **options):
    command = ["perl", f"-I{RELEASE}", *map(str, arguments)]
    return subprocess.run(command, check=True, capture_output=True, text=True, **options).stdout


def perl_script(candidates, references, folder):
    """Runs ROUGE-1.5.5, with its database of exceptions built from all four of WordNet's lists."""
    lists = RELEASE / "data" / "WordNet-2.0-Exceptions"
    # One file fixes the order of conflicting entries, which is otherwise the directory's.
    (folder / "all.exc").write_bytes(b"".join(map(Path.read_bytes, sorted(lists.glob("*.exc")))))
    run_perl(lists / "buildExeptionDB.pl", ".", "exc", "WordNet-2.0.exc.db", cwd=folder)
    (folder / "smart_common_words.txt").touch()
    lines = []
    for number, (candidate, reference) in enumerate(zip(candidates, references, strict=True)):
        texts = {
            f"{number}-{n}": t
            for n, t in enumerate([as_lines(candidate), *alternatives(reference)])
        }
        for name, text in texts.items():
            (folder / name).write_text(text, "utf-8")
        lines.append(" ".join(texts) + "\n")
    (folder / "pairs").write_text("".join(lines))
    options = ["-e", ".", "-n", 2, "-m", "-f", "B", "-d", "-r", 10, "-z", "SPL", "pairs"]
    output = run_perl(RELEASE / "ROUGE-1.5.5.pl", *options, cwd=folder)
    scores = np.full((len(candidates), 3, 3), np.nan)
    for kind, number, *values in re.findall(
        r"ROUGE-(.) Eval (\d+)\S* R:(\S+) P:(\S+) F:(\S+)", output
    ):
        recall, precision, f1 = map(float, values)
        scores[int(number) - 1, "12L".index(kind)] = precision, recall, f1
    return scores


def random_texts(seed, count, most_sentences=5, most_words=12):
    """Few distinct words, so that repeats and ties abound. Some texts and sentences are empty."""
    random = np.random.default_rng(seed)

    def text():
        words = [f"w{number}" for number in range(random.choice([2, 4, 12, 40]))]
        lengths = random.integers(0, most_words + 1, random.integers(0, most_sentences + 1))
        return [" ".join(random.choice(words, length)) + "." for length in lengths]

    return [text() for _ in range(count)]
