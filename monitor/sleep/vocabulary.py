"""The words for stages, lights and events, in English, German, French, Dutch and Spanish."""

import re
import unicodedata
from functools import lru_cache

from monitor.errors import InputError
from monitor.signals.streams import LIGHTS_OFF, LIGHTS_ON, Marker
from monitor.sleep.events.event import DETECTED
from monitor.sleep.stages import N1, N2, N3, REM, UNKNOWN, WAKE

MODEL_STAGES = "Stages by sleep-monitor"
"""The annotation that tells the stages in an exported file from a scorer's."""
SCORED_BY = "Scored by "
"""With a name, the annotation that spans the epochs to which a person gave their stages."""
CORRECTED_EVENTS = "Events corrected by a person"
"""The annotation of an export whose arousals were added to the detector's, and are not all."""
SHORTEST_EPOCH_S = 10.0
"""What lasts less is an event, whatever stage is written beside it."""
EVENT = -2
"""What a legend gives for a word that is no stage."""

STAGE_WORD = re.compile(
    "sleep|stage|schlaf|stadium|sommeil|stade|slaap|(?:de)?sueno|estadio|etapa|fase|phase"
)
"""The words around a stage's name, as in `Sleep stage 2` and `Stade 2`."""
_NREM = "(n|s|nrem|nonrem|nremn|nmor)?"
_SPELLINGS = {
    WAKE: "w|wk|wake|awake|waking|wakefulness|s?0|wach|[er]*veil(le)?|wakker|waak|vigilia"
    "|despierto",
    N1: f"{_NREM}(1|i)",
    N2: f"{_NREM}(2|ii)",
    N3: f"{_NREM}(3|4|34|iii|iv)|n3n4|s3s4|sws",
    REM: "r|rem|5|sp|paradoxal|mor",
    UNKNOWN: r"\?+|u|uns|un(known|scored|staged|defined|scorable)|no(t?scored|tstaged)?|ns|na|nan|m"
    "|mt|mvt|movement(time)?|a|art(([ei]fa[ck]t)o?)?|l|unbekannt|nichtbewertet|bewegung|inconnu"
    "|non(score|cote)|mouvement|onbekend|(niet|on)gescoord|beweging|desconocido|sinpuntuar"
    "|movimiento",
}
_LIGHT = "(lights?|lichte?[rn]?|lumieres?|luz|luces)"
_LIGHTS = {
    LIGHTS_OFF: f"{_LIGHT}(off|out|aus|uit|eteintes?|apagadas?|fuera)|lo(ff|ut)"
    f"|(extinction|eteindre|apagado|apagar)(de)?(l?[ae]?s?){_LIGHT}",
    LIGHTS_ON: f"{_LIGHT}(on|an|ein|aan|allumees?|encendidas?)|lon"
    f"|(allumage|allumer|encendido|encender)(de)?(l?[ae]?s?){_LIGHT}",
}
_AROUSAL = re.compile("arousal|micro.?(r?eveil|despertar)|weckreaktion|mikro.?erwachen")
# As in `Hypopnea with arousal`, whose arousal has a row of its own, or `PLM without arousal`.
_ANOTHER_EVENTS_AROUSAL = re.compile(r"(with|w/).*arousal|\b(no|related) arousal|^rera")
_ARTEFACT = re.compile(r"art[ei]fa[ck]t|^bad(_|\b)")
# An artefact of one of these sensors says nothing about the EEG.
_OTHER_SENSOR = re.compile(
    "s[ap]o2|o2 |co2|ox[iy]|resp|flow|fluss|pulse?|pleth|e[ck]g|blood|pressure|temp|ph\\b"
)
_OTHER_EVENT = re.compile(
    "pno?ea|pnoe|pnee|desat|snor|schnarch|ronfl|snurk|ronqu|spind|fuseau|huso|complex|komplex"
    r"|cap-|\bp?lms?\b|limb|\bleg\b|position|supine|prone|cardia|calib|analys|record|imped"
)


def folded(text: str) -> str:
    """Return a text in lower case, without accents or outer spaces."""
    if text.isascii():
        return text.lower().strip()
    letters = unicodedata.normalize("NFKD", text.casefold())
    return "".join(letter for letter in letters if not unicodedata.combining(letter)).strip()


def _name(text: str) -> str:
    """Leave out NSRR's second name, after a bar, and the channel that EDF+ puts after `@@`."""
    return folded(text.partition("|")[0].partition("@@")[0])


@lru_cache(maxsize=1024)
def stage_code(text: str) -> int | None:
    """Return the stage that a text names. A bare number names none."""
    name = _name(text)
    if re.fullmatch(r"[-+\d.,\s]+|s +\d+", name):  # the second is a BrainVision stimulus
        return None
    core = re.sub(r"[\s_:./+()-]", "", STAGE_WORD.sub("", re.sub(r"\b(de|du|of)\b", "", name)))
    return next((code for code, known in _SPELLINGS.items() if re.fullmatch(known, core)), None)


def is_stage_marker(marker: Marker) -> bool:
    """Whether an annotation gives a stage, and not an event that is spelt like one."""
    if (code := stage_code(marker.text)) is None:
        return False
    is_lasting = code != UNKNOWN and marker.duration_s >= SHORTEST_EPOCH_S
    return is_lasting or bool(STAGE_WORD.search(_name(marker.text)))


def is_about_stages(marker: Marker) -> bool:
    """Whether an annotation gives a stage, or says who gave it."""
    says_who = marker.text == MODEL_STAGES or marker.text.startswith(SCORED_BY)
    return marker.kind == "event" and (says_who or is_stage_marker(marker))


@lru_cache(maxsize=1024)
def lights(text: str) -> str | None:
    """Return `LIGHTS_OFF` or `LIGHTS_ON`, if a marker's text says either."""
    if "l" not in text.lower():  # every spelling has one, and most markers are ruled out so
        return None
    letters = "".join(filter(str.isalpha, _name(text)))
    letters = re.sub("^(marker|event|comment)|marker$", "", letters)
    return next((state for state, known in _LIGHTS.items() if re.fullmatch(known, letters)), None)


def is_arousal(text: str) -> bool:
    """Whether an event is a scorer's arousal, and not a breathing or limb event with one."""
    if text.startswith(DETECTED):
        return False
    name = _name(text)
    return bool(_AROUSAL.search(name)) and not _ANOTHER_EVENTS_AROUSAL.search(name)


def is_artefact(text: str) -> bool:
    """Whether an event marks the EEG as unusable."""
    name = _name(text)
    return bool(_ARTEFACT.search(name)) and not _OTHER_SENSOR.search(name)


def is_event(text: str) -> bool:
    """Whether a text is known to name something other than a stage."""
    name = _name(text)
    return bool(lights(text) or _AROUSAL.search(name) or _OTHER_EVENT.search(name))


def legend_key(text: str) -> str:
    """Return the form in which a legend holds a word or number, so that `2.0` is `2`."""
    return re.sub(r"^(-?\d+)[.,]0*$", r"\1", folded(text).replace("−", "-"))


def parse_legend(legend: str | None) -> dict[str, int]:
    """Read `0=W,1=N1,…` as stage codes by `legend_key`. `event` stands for `EVENT`."""
    pair = re.compile(r"[\s,;]*([^=,;]+?)\s*=\s*([^\s=,;]+)[\s,;]*")
    if pair.sub("", legend or ""):
        raise InputError(f"the legend is {legend!r}; write it as 0=W,1=N1,2=N2,3=N3,4=REM")
    codes: dict[str, int] = {}
    for word, name in pair.findall(legend or ""):
        code = EVENT if folded(name) == "event" else stage_code(name)
        if code is None:
            raise InputError(
                f"the legend has {word}={name}; after the = write W, N1, N2, N3, REM, "
                "? for unscored, or event"
            )
        if codes.setdefault(legend_key(word), code) != code:
            raise InputError(f"the legend gives {word} two meanings; keep one")
    return codes
