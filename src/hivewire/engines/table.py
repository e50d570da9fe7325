"""What works on each engine, for `hivewire engines` and the manual alike."""

from typing import Any

from hivewire.engines.descriptor import Engine

COLUMNS = {
    "ENGINE": "name",
    "ATTACHED BY": "attached_by",
    "DENY, ASK": "deny",
    "HALT": "halt",
    "STEER": "steer",
    "RESUME": "resume",
    "USAGE": "usage",
    "TESTED": "tested",
}


def describe(engine: Engine) -> dict[str, Any]:
    can = engine.abilities(engine.prefers_bridge)
    sources = {
        "traffic": engine.prefers_bridge,
        "transcript, telemetry": engine.transcripts and engine.read_log_record,
        "transcript": engine.transcripts,
        "plugin": engine.hooks_carry_usage,
    }
    refuses = "refuses, interrupts" if engine.interrupt_keys else "refuses calls"
    untested = "not run against the real CLI" if engine.attach else "yours"
    return {
        "name": engine.name,
        "title": engine.title,
        "attached_by": engine.how,
        "deny": "yes" if can.deny else "no",
        "halt": "ends the turn" if can.end_turn else refuses,
        "steer": "mid-turn" if can.steer_mid_turn else "at turn's end",
        "resume": "yes" if engine.resume_flags else "no",
        "usage": next((name for name, there in sources.items() if there), "no"),
        "tested": engine.release.version if engine.release else untested,
    }
