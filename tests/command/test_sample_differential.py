"""Sample commands with seeded mixes of options: output, exit code and wording beside LLVM's."""
import random
from pathlib import Path

import pytest

from tests.samples import EXT_MAGIC, random_text
from tests.support import assert_same_messages, drop_in, llvm_profdata, run, write

LAYOUT = "--convert-sample-profile-layout"
READING = ["--profile-isfs", "--fs-discriminator-pass=Base", "--profile-summary-contextless"]
OPTIONS = {
    "merge": f"""--use-md5 --compress-all-sections --gen-partial-profile --prof-sym-list=list
        --drop-profile-symbol-list --output-size-limit=2500 {LAYOUT}=nest {LAYOUT}=flat
        --generate-merged-base-profiles --sample-trim-cold-context --profile-summary-cold-count=900
        --profile-summary-cutoff-cold=900000 --function=1 --no-function=2 --failure-mode=all""",
    "show": """--all-functions --function=absent --detailed-summary --topn=2 --json
        --show-format=yaml --show-sec-info-only --profile-summary-cutoff-hot=500000""",
    "overlap": """--function=_Z1 --similarity-cutoff=990000 --value-cutoff=100 --cs
        --profile-summary-cutoff-hot=500000""",
}
# LLVM crashes on these without contexts, or loses what they touch with contexts or probes.
WITH_CONTEXTS = ["--sample-merge-cold-context", "--sample-frame-depth-for-cold-context=2"]
WITH_LINES = ["--remapping-file=map", "--split-layout"]
KINDS = [{}, {"probes": True}, {"contexts": True}, {"contexts": True, "probes": True}]
ROUNDS = 20


def draw_command(rng, name, kind):
    choices = OPTIONS[name].split() + READING
    inputs = [rng.choice(["a", "a.ext"])]
    if name == "merge":
        choices += WITH_CONTEXTS if "contexts" in kind else [] if kind else WITH_LINES
        inputs += rng.choice([[], ["b"], ["--weighted-input=3,b.ext"]])
        inputs += rng.choice([[], ["--text"], ["--binary"]])
    elif name == "show" and "contexts" not in kind:
        choices.append("--function=_Z1f")  # LLVM has no listing of a function's contexts
    elif name == "overlap":
        inputs.append(rng.choice(["b", "b.ext", "a"]))
    options = {option.split("=")[0]: option for option in rng.sample(choices, rng.randrange(4))}
    return [name, "--sample", *inputs, *options.values(), "-o", "out"]


def outcome(tool, command):
    """LLVM orders ext-binary metadata and overlap's ties by a hash table, and packs differently."""
    Path("out").unlink(missing_ok=True)
    result = run(tool, *command, status=None)
    if result.returncode:
        return result, None
    content = Path("out").read_bytes()
    if command[0] == "overlap":
        return result, sorted(content.splitlines())
    if not content.startswith(EXT_MAGIC):
        return result, content
    listings = ["merge", "--text"], ["show", "--detailed-summary"]
    decoded = [llvm_profdata(*listing, "--sample", "out").stdout for listing in listings]
    return result, (decoded, "--compress-all-sections" in command or len(content))


@pytest.mark.parametrize("kind", KINDS, ids=lambda kind: "+".join(kind) or "lines")
@pytest.mark.parametrize("name", OPTIONS)
def test_matrix(name, kind):
    write("list", "zed\nabc\n")
    write("map", "_Z1f _Z2f\n_Z3f fresh\n")
    for source in "ab":
        # LLVM ends a frame's name at its first colon.
        write(source, random_text(source, functions=20, **kind).replace("a::b", "ab"))
        llvm_profdata("merge", "--sample", source, "-o", f"{source}.ext")
    rng = random.Random(f"{name}{kind}")
    for _ in range(ROUNDS if name == "merge" else ROUNDS // 2):
        command = draw_command(rng, name, kind)
        ours, our_output = outcome(drop_in("llvm-profdata-22"), command)
        theirs, their_output = outcome("llvm-profdata-22", command)
        assert (ours.returncode, ours.stdout) == (theirs.returncode, theirs.stdout), command
        assert our_output == their_output, command
        assert_same_messages(ours, theirs, command)
