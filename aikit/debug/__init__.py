"""Why an agent did what it did: explanations, recordings, replays, diagrams and lint."""

from aikit.debug.diagrams import to_dot, to_mermaid
from aikit.debug.flicker import Flicker
from aikit.debug.lint import Finding, lint
from aikit.debug.logs import log_changes
from aikit.debug.recorder import Happening, Recorder
from aikit.debug.recording import Recording
from aikit.debug.rehearsal import why_not
from aikit.debug.reports import WhyNot
from aikit.debug.verdicts import Verdict

__all__ = [
    "Finding",
    "Flicker",
    "Happening",
    "Recorder",
    "Recording",
    "Verdict",
    "WhyNot",
    "lint",
    "log_changes",
    "to_dot",
    "to_mermaid",
    "why_not",
]
