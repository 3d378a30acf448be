"""Ready protocols, to start a study's own from."""

from monitor.protocol import CLICK, Cue, Rule

SLOW_WAVES = "Slow-wave stimulation"
PROTOCOLS = {
    # The click stands in for the sounds that were paired with the material.
    "Memory reactivation": (
        Rule(
            stage=("N2", "N3"),
            name="reactivation",
            cue=Cue(sounds=(CLICK,), shuffle=True, interval=5, jitter=1, after_spindle=2.5),
        ),
    ),
    SLOW_WAVES: (
        Rule(
            stage=("N2", "N3"),
            name="slow waves",
            cue=Cue(sounds=(CLICK,), phase=0, interval=2.5, block_on=5, block_off=5),
        ),
    ),
    "Dream reports": (
        Rule(
            stage=("N2", "REM"),
            name="dream report",
            hold=30,
            into_episode=300,
            max_count=6,
            alert=True,
            draw=True,
            prompt="What was going through your mind?",
        ),
    ),
}
