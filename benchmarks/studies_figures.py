"""Write the figures of docs/studies.md from the folder of docs/study/mix.toml, and print its table."""

import sys
from pathlib import Path

import islands

study = islands.Study.load(sys.argv[1])
figures = study.figures()
for name in ("runtimes", "boxes"):
    figures[name].savefig(Path(__file__).parent.parent / "docs" / "study" / f"{name}.png", dpi=90)

problems = list(study.design.problems)
print(f"| Arm | Mean rank | {' | '.join(f'`{name}`' for name in problems)} |\n|{'---|' * (2 + len(problems))}")
marks = {(test.problem, test.other): test.winner for test in study.comparisons}
for arm, rank in study.ranks.items():
    cells = []
    for row in (row for row in study.table if row.arm == arm):
        mark = {None: "", "mixed": " (worse)", arm: " (**better**)"}[marks.get((row.problem, arm))]
        cells.append((f"{row.ert:,.0f}" if row.successes else "∞") + mark)
    print(f"| {arm.removeprefix('mixed: ')} | {rank:.1f} | {' | '.join(cells)} |")
