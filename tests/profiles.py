"""Small profiles in the text formats."""


def instr_text(functions, header=":ir"):
    """functions maps a name, or (name, hash), to its counters or to (counters, call targets)."""
    lines = [header] if header else []
    for key, body in functions.items():
        name, function_hash = key if isinstance(key, tuple) else (key, 1)
        counters, targets = body if isinstance(body, tuple) else (body, None)
        lines += [name, function_hash, len(counters), *counters]
        if targets:
            lines += [1, 0, 1, len(targets), *(f"{callee}:{n}" for callee, n in targets.items())]
        lines.append("")
    return "".join(f"{line}\n" for line in lines)


def sample_text(weights):
    """Functions of one line each."""
    return "".join(f"{name}:{weight}:0\n 1: {weight}\n" for name, weight in weights.items())


def traces_text(traces, weights=None):
    lines = [":ir", ":temporal_prof_traces", len(traces), len(traces)]
    for trace, weight in zip(traces, weights or [1] * len(traces)):
        lines += [weight, ",".join(trace)]
    names = sorted({name for trace in traces for name in trace})
    return instr_text({name: [1] for name in names}, "\n".join(map(str, lines)) + "\n")
