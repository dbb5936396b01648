"""Draws docs/images/speed.svg from the table in docs/performance.md: python3 -m bench.chart"""
from html import escape

from bench.corpus import ROOT

BARS = {
    "cov: raw files to lcov and HTML, one program, 32 shards": "From raw files to reports",
    "llvm-cov JSON, one program": "Export coverage as JSON",
    "merge cov-runs": "Merge 256 coverage runs",
    "merge pgo-ir": "Merge 64 PGO runs",
    "merge cov-many": "Merge the runs of 13 programs",
    "text to ext-binary": "Convert a sample profile",
    "gen lbr.perfscript": "Generate one from perf",
}
WIDTH, LABELS, ROW = 640, 220, 26


def main() -> None:
    lines = (ROOT / "docs/performance.md").read_text().splitlines()
    rows = {cells[1].strip(): cells for cells in (line.split("|") for line in lines) if cells[4:]}
    ratios = {label: float(rows[job][4].strip(" x")) for job, label in BARS.items()}
    scale = (WIDTH - LABELS - 60) / max(ratios.values())
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{ROW * (len(BARS) + 2)}"'
        ' font-family="sans-serif" font-size="13">',
        '<rect width="100%" height="100%" fill="white"/>',
        f'<text x="{LABELS}" y="22" font-weight="bold">Times faster than LLVM 22</text>',
    ]
    for row, (label, ratio) in enumerate(ratios.items()):
        top, length = ROW * (row + 1) + 10, round(ratio * scale)
        parts += [
            f'<text x="{LABELS - 8}" y="{top + 14}" text-anchor="end">{escape(label)}</text>',
            f'<rect x="{LABELS}" y="{top}" width="{length}" height="18" fill="#2b6cb0"/>',
            f'<text x="{LABELS + length + 6}" y="{top + 14}">{ratio:.0f}x</text>',
        ]
    (ROOT / "docs/images/speed.svg").write_text("\n".join([*parts, "</svg>\n"]))


if __name__ == "__main__":
    main()
