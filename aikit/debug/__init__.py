"""Why an agent did what it did: explanations, recordings, a live inspector, diagrams and lint."""

from aikit.common.exports import adopt_exports as _adopt_exports
from aikit.debug.diagram.api import to_dot, to_mermaid
from aikit.debug.explain.dry_run import why_not
from aikit.debug.explain.reports import WhyNot
from aikit.debug.explain.verdicts import Verdict
from aikit.debug.inspector.inspector import Inspector
from aikit.debug.linting.findings import Finding, lint
from aikit.debug.logs import log_changes
from aikit.debug.provenance import origins
from aikit.debug.record.flicker import Flicker
from aikit.debug.record.recorder import Happening, Recorder
from aikit.debug.replay.recording import Recording
from aikit.debug.wakefulness import why_awake

__all__ = [
    "Finding",
    "Flicker",
    "Happening",
    "Inspector",
    "Recorder",
    "Recording",
    "Verdict",
    "WhyNot",
    "lint",
    "log_changes",
    "origins",
    "to_dot",
    "to_mermaid",
    "why_awake",
    "why_not",
]

_adopt_exports(__name__)
