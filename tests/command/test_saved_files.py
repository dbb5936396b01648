"""Each kind of text file, as editors, shells and pasting leave it."""
import pytest

from tests.samples import BASE
from tests.support import profkit, write

REMAP = "remap --list -r rules -s symbols cxx"
# The command that reads each file, and its content.
FILES = {
    "instr": ("merge --text instr", "# c\nmain\n1\n1\n7\n1\n0\n1\n1\ngröße:3\n\ngröße\n2\n1\n4\n"),
    "sample": ("merge --text sample", BASE),
    "list": ("merge --text -f list", "# c\nsample\n3,a b\n"),
    "names": ("merge --prof-sym-list=names sample", "größe\nwork\n"),
    "pairs": ("merge --text -r pairs sample", "# c\nwork größe\nleaf twig\n"),
    "rules": (REMAP, "# c\ntype i l\nname 3old 5fresh\n"),
    "symbols": (REMAP, "main\n_ZN5fresh1fEl\n"),
}
WAYS = {
    "windows": lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
    "powershell": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "stray spaces": lambda text: text.replace("\n", " \t\n") + " \n\n",
    "no last newline": lambda text: text[:-1],
    "pasted": lambda text: text.replace("\n", "\xa0\u200b \n"),
    "joined": lambda text: "".join(
        line if line[0] in " #" else "\ufeff" + line for line in text.splitlines(True)
    ),
}


@pytest.fixture(autouse=True)
def clean_files(own_folder):
    for name, (_, text) in FILES.items():
        write(name, text)
    write("a b", BASE)
    write("cxx", "_ZN3old1fEi:4:4\n 1: 4\n")


@pytest.mark.parametrize("name", FILES)
def test_reads_as_the_clean_file(name):
    command, text = FILES[name]
    clean = profkit(*command.split(), text=False)
    assert clean.stdout
    for way, save in WAYS.items():
        write(name, save(text))
        saved = profkit(*command.split(), text=False)
        assert (saved.stdout, saved.stderr) == (clean.stdout, clean.stderr), way


@pytest.mark.parametrize("name", FILES)
def test_lone_carriage_returns_are_named(name):
    command, text = FILES[name]
    write(name, text.replace("\n", "\r"))
    message = profkit(*command.split(), status=1).stderr
    assert f"{name}: its lines end in a carriage return alone" in message


@pytest.mark.parametrize("way", ["windows", "powershell", "stray spaces", "no last newline"])
def test_a_response_file(way):
    write("arguments", WAYS[way]("--text\nsample\na b\n"))
    assert profkit("merge", "@arguments").stdout.startswith("work:600:20\n")


def test_a_message_shows_an_invisible_character():
    write("pairs", "work\xa0twig\n")
    assert "found 'work<U+00A0>twig'" in profkit(*FILES["pairs"][0].split(), status=1).stderr
