// Source text: its tokens' colours, and the counts over it.

const [HAS_COUNT, IS_ENTRY, IS_GAP] = [1, 2, 4];

const KEYWORDS = `as async await break case catch class co_await co_return const constexpr continue default delete
  do else enum extern fn for func goto guard if impl inline let loop match mod mut namespace new operator private
  protected pub public return sizeof static struct switch template throw trait try typedef typename union unsafe use
  using var virtual where while`.split(/\s+/);
const TOKENS = new RegExp(
  [
    /(\/\/.*|\/\*[\s\S]*?(?:\*\/|$(?![\s\S])))/,
    /("(?:[^"\\\n]|\\[\s\S])*"|'(?:[^'\\\n]|\\[^\n][^'\n]{0,8})')/,
    new RegExp(`(^[ \\t]*#[ \\t]*[a-z]+|\\b(?:${KEYWORDS.join("|")})\\b)`),
  ]
    .map((part) => part.source)
    .join("|"),
  "gm",
);

// Lines `first` on of a source file. Each has its `text`, and `tokens`: [start, end, class name].
class SourceText {
  constructor(text, first = 1) {
    const whole = text.replace(/\r\n?/g, "\n").replace(/\n$/, "");
    this.first = first;
    this.lines = whole.split("\n").map((line) => ({ text: line, tokens: [] }));
    this.last = first + this.lines.length - 1;
    let [index, start] = [0, 0];
    for (const match of whole.matchAll(TOKENS)) {
      const kind = match[1] ? "comment" : match[2] ? "string" : "keyword";
      for (const end = match.index + match[0].length; ; start += this.lines[index++].text.length + 1) {
        const { text: line, tokens } = this.lines[index];
        if (match.index < start + line.length) tokens.push([Math.max(0, match.index - start), end - start, kind]);
        if (end <= start + line.length || index + 1 === this.lines.length) break;
      }
    }
  }

  line(number) {
    return this.lines[number - this.first] ?? { text: "", tokens: [] };
  }

  // Compilers count columns in bytes of UTF-8. A byte that is not UTF-8 has become U+FFFD.
  offset(number, column) {
    const { text } = this.line(number);
    let [at, bytes] = [0, 1];
    for (; at < text.length && bytes < column; at++) {
      const unit = text.charCodeAt(at);
      bytes += unit < 0x80 || unit === 0xfffd ? 1 : unit < 0x800 || unit >> 11 === 0x1b ? 2 : 3;
    }
    return at;
  }

  excerpt([line, column, endLine, endColumn]) {
    const { text } = this.line(line);
    const start = this.offset(line, column);
    return endLine > line ? `${text.slice(start)} \u2026` : text.slice(start, this.offset(line, endColumn));
  }
}

const compactFormat = new Intl.NumberFormat("en-US", { notation: "compact", maximumSignificantDigits: 3 });
const shortCount = (value) =>
  settings.binary_counts
    ? String(+(value > 0))
    : value < 100000
      ? String(value)
      : value < 1e15
        ? compactFormat.format(value)
        : Number(value).toExponential(0);
const exactCount = (value) => (settings.binary_counts ? shortCount(value) : count(value));

const isUncovered = (segment) => (segment?.kind & (HAS_COUNT | IS_GAP)) === HAS_COUNT && !segment.count;

// Draws one line, given its count, the segment that reaches into it and those that start on it.
// Gives whether any of its text never ran.
function drawCode(parent, source, number, total, wrapped, segments) {
  const { text, tokens } = source.line(number);
  const starts = segments.map((segment) => source.offset(number, segment.column));
  const cuts = [...new Set([0, ...starts, ...tokens.flatMap((token) => token.slice(0, 2))])]
    .filter((cut) => cut < text.length)
    .sort(compare);
  let [segment, nextSegment, nextToken, hasUncovered] = [wrapped, 0, 0, false];
  for (const [i, cut] of cuts.entries()) {
    const before = segment;
    while (starts[nextSegment] <= cut) segment = segments[nextSegment++];
    while (tokens[nextToken]?.[1] <= cut) nextToken++;
    const piece = text.slice(cut, cuts[i + 1]);
    const classes = [tokens[nextToken]?.[0] <= cut && tokens[nextToken][2], isUncovered(segment) && "uncovered"];
    const isCounted = segment?.kind & HAS_COUNT;
    hasUncovered ||= isUncovered(segment) && /\S/.test(piece);
    if (!classes.some(Boolean) && !(isCounted && segments.length)) {
      parent.append(piece);
      continue;
    }
    const span = append(parent, "span", piece, classes.filter(Boolean).join(" "));
    if (!isCounted) continue;
    span.title = `Count: ${exactCount(segment.count)}`;
    const isNewRegion = segment !== before && segment.kind === (HAS_COUNT | IS_ENTRY);
    const isNews = segment.count !== total || !settings.line_counts;
    if (settings.region_counts && isNewRegion && isNews) span.dataset.count = shortCount(segment.count);
  }
  return hasUncovered;
}
