"""Tables that could be taken for something else are read right, or refused."""

import pytest

from monitor.errors import InputError
from monitor.sleep.scoring import Span
from monitor.sleep.vocabulary import is_arousal
from tests.files.test_scoring import CODES, LATE, NAMES, RK, at, bouts, epochs, scoring


@pytest.mark.parametrize(
    "lines",
    [
        ["onset,predicted_stage", *(f"{t},{s}" for t, s in epochs())],
        ["epoch,Stage,Confidence", *(f"{t // 30},{s},0.8" for t, s in epochs())],
    ],
)
def test_a_stagers_table_is_not_a_scorers(tmp_path, lines):
    found = scoring(tmp_path, {"n_hypno.csv": lines})
    assert found.hypnogram is None and "a model's" in found.notices[0]


REFUSED = {
    "cannot be read": ["Heure;Stade", *(f"{at(t):%Hh%M:%S};{s}" for t, s in epochs(NAMES, LATE))],
    "write them as": [f"{at(t):%Hh%Mm%S};{s}" for t, s in epochs(NAMES, LATE)],
    "scores none of it": ["Time,Stage", *(f"{at(t):%I:%M:%S},{s}" for t, s in epochs())],
    "cannot be seconds": ["time,stage", *(f"{t / 86400:.8f},{s}" for t, s in epochs())],
    "'A'.*--legend": [s for _, s in epochs(["A", *NAMES[1:]])],
    "'L'.*--legend": [s for _, s in epochs(["W", "L", "L", "N3", "R"])],
}


@pytest.mark.parametrize("cause", REFUSED)
def test_what_is_not_certain_is_an_error_whatever_the_files_name(tmp_path, cause):
    with pytest.raises(InputError, match=cause):
        scoring(tmp_path, {"n.csv": REFUSED[cause]})


def test_a_legend_settles_a_letter(tmp_path):
    found = scoring(tmp_path, {"n.csv": REFUSED["'A'.*--legend"]}, legend="A=W")
    assert found.hypnogram.stages.tolist() == CODES


@pytest.mark.parametrize("second", ["0.8{t}", "{s}"])
def test_confidences_or_a_second_scorer_are_not_excluded_epochs(tmp_path, second):
    lines = [f"{s}\t{second.format(t=t % 7, s=s)}" for t, s in epochs(RK)]
    with pytest.raises(InputError, match="first line"):
        scoring(tmp_path, {"n_hypno.txt": lines})


@pytest.mark.parametrize(("header", "step"), [("From,To", 1), ("First epoch,Last epoch", 30)])
def test_ranges_keep_their_ends(tmp_path, header, step):
    rows = [f"{t // step + (step > 1)},{(t + n) // step},{s}" for t, n, s in bouts()]
    onset_s, length_s, _ = bouts()[3]
    expected = [-1 if 0 <= 30 * i - onset_s < length_s else code for i, code in enumerate(CODES)]
    found = scoring(tmp_path, {"n.csv": [f"{header},Stage", *rows[:3], *rows[4:]]})
    assert found.hypnogram.stages.tolist() == expected


def test_columns_of_flags_become_events(tmp_path):
    rows = [f"{t // 30 + 1},{s},{int(t == 900)},{t == 600},{t % 7}" for t, s in epochs()]
    found = scoring(tmp_path, {"n.csv": ["epoch,stage,arousal,artefact,arousal_kind", *rows]})
    assert found.hypnogram.stages.tolist() == CODES
    assert found.artefacts == (Span(600, 630),)
    assert [m.time_s for m in found.markers if is_arousal(m.text)] == [900]
    assert "'arousal_kind' is not read" in found.notices[0]


def test_an_l_that_is_sleep_switches_no_lights(tmp_path):
    lines = [s for _, s in epochs(["W", "L", "L", "N3", "R"])]
    assert not scoring(tmp_path, {"n.csv": [*lines[:-1], "L"]}, legend="L=N2").markers
