"""A real sweep's LaTeX, through pdfLaTeX. `.ci/pages` runs this."""

import json
import os
import string
import subprocess

ODESWEEP = os.environ["ODESWEEP"]
PATIENCE_SECONDS = 120

ACCENTED = "".join(map(chr, range(0xC0, 0x17F)))
HOSTILE = [
    string.punctuation,
    " ".join(string.punctuation),
    "[1em] bracket",
    "* star",
    r"\input{x}",
    "^^5cinput{x} -- ,, << >> !` ?`",
    "".join(map(chr, range(ord("α"), ord("ω") + 1))),
    "".join(map(chr, range(ord("Α"), ord("Ω") + 1))),
    # In words short enough for a caption to break its lines.
    *(ACCENTED[start : start + 16] for start in range(0, len(ACCENTED), 16)),
    "±×≤≥–—‘’“”…°µ²³",
    "中文",
    "🙂",
]

ARTICLE = r"""\documentclass{article}
\usepackage{booktabs,graphicx}
\begin{document}
\input{table-1}
\end{document}
"""


def table(title, labels):
    """With a row for each label, the first of which is the baseline."""
    rows = [
        {"label": label, "where": {"epochs": epochs}, "published": {"accuracy": [0.5, 0.1], "nfe": 20}}
        for epochs, label in enumerate(labels, 1)
    ]
    return {"title": title, "columns": ["accuracy", "nfe"], "baseline": {"epochs": 1}, "rows": rows}


def report(folder, tables):
    """Runs a sweep with these tables, and gives the folder of its report."""
    sweep = {
        "name": "typeset",
        "task": "point_cloud",
        "seeds": 2,
        "grid": {"epochs": list(range(1, 1 + max(len(table["rows"]) for table in tables)))},
        "paper": {"seeds": 2},
        "report": tables,
    }
    (folder / "sweep.yaml").write_text(json.dumps(sweep, ensure_ascii=False), encoding="utf-8")
    command = [ODESWEEP, "run", "sweep.yaml", "--dir", "store", "--device", "cpu", "--slots", "1"]
    subprocess.run(command, cwd=folder, check=True, timeout=PATIENCE_SECONDS)
    return folder / "store/reports/typeset"


def assert_compiles(document):
    command = ["pdflatex", "-halt-on-error", "-no-shell-escape", "-interaction=nonstopmode", document.name]
    subprocess.run(command, cwd=document.parent, check=True, timeout=PATIENCE_SECONDS)
    assert document.with_suffix(".pdf").read_bytes().startswith(b"%PDF")
    # Each of these can lose text without an error.
    log = document.with_suffix(".log").read_text(errors="replace")
    for loss in ["Missing character", "Float too large", r"Overfull \hbox"]:
        assert loss not in log


def test_report_with_hostile_labels_compiles(tmp_path):
    # A caption, a heading and a footnote each read their text in another way than a cell does.
    text = " ".join(HOSTILE)
    elsewhere = table(text, ["first", "second"])
    elsewhere["columns"] = [{"name": "accuracy", "label": text}, "nfe"]
    elsewhere["rows"][1]["no_verdict"] = text
    document = report(tmp_path, [table("Hostile labels", HOSTILE), elsewhere]) / "report.tex"

    assert_compiles(document)
    source = document.read_text(encoding="utf-8")
    for shown in [r"\textbackslash{}input\{x\}", r"$\alpha$", "ÀÁÂ", "U+4E2D", "U+1F642", r"$\Delta$"]:
        assert shown in source


def test_table_compiles_with_only_booktabs_and_graphicx(tmp_path):
    labels = ["No reg.", "Step reg. (λ = 0.005)", "step_size & 10% more", "Müller's rtol < 1e-3"]
    document = report(tmp_path, [table("Cost & accuracy", labels)]) / "article.tex"
    document.write_text(ARTICLE)
    assert_compiles(document)
