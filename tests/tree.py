"""What kind of build is under test."""
from tests.support import PROFKIT

# What starts a program of a cross build; nothing for a native one.
EMULATOR = list(PROFKIT.parent.glob("emulate"))
