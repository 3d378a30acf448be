import io
import subprocess
import sys

import pytest

from monitor.cli import options
from monitor.cli.main import main
from monitor.errors import InputError
from monitor.simulator.demo import demo_path
from tests.commands import COMMAND, json_lines, sleep_monitor


def test_json_has_a_line_for_each_update_and_nothing_else():
    flags = ("--json", "--speed", "max", "--duration", 32, "--order", 4, "--hop", 0.5)
    done = sleep_monitor("replay", demo_path(), *flags, "--channels", "C4-F4,ECG")
    lines = json_lines(done)
    assert [line["time_s"] for line in lines] == [5 + step / 2 for step in range(55)]
    assert lines[0]["stage"] is lines[0]["probabilities"] is None
    assert list(lines[-1]["probabilities"]) == ["W", "N1", "N2", "N3", "REM"]
    assert list(lines[-1]["channels"]) == ["C4-F4", "ECG"]
    channel = lines[-1]["channels"]["C4-F4"]
    assert len(channel["coefficients"]) == len(channel["coefficient_std"]) == 4
    assert channel["noise_std"] > 0 and channel["quality"] == "good"
    assert "simulated" in done.stderr


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux can lack a display")
def test_with_no_display_the_demo_says_so_and_carries_on():
    no_screen = dict.fromkeys(("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM"), "")
    done = sleep_monitor("demo", "--speed", "max", "--duration", 60, environment=no_screen)
    assert "in the terminal" in done.stderr
    assert "0:01:00  simulated  finished" in done.stdout


def test_a_reader_that_leaves_early_ends_it_quietly():
    command = [*COMMAND, "demo", "--json", "--speed", "max"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        assert process.stdout.readline().startswith(b"{")
        process.stdout.close()
        assert b"Traceback" not in process.stderr.read()


@pytest.fixture
def in_process(monkeypatch):
    def call(*arguments):
        monkeypatch.setattr("signal.signal", lambda *_: None)
        monkeypatch.setattr(sys, "argv", ["sleep-monitor", *map(str, arguments)])
        main()

    return call


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (("replay", demo_path(), "--json", "--channels", "Cx"), "no channel 'Cx'; choose from"),
        (("demo", "--window", "abc"), "--window"),
        (("demo", "--bogus"), "--bogus"),
        (("demo", "--json", "--duration", "0"), "duration"),
        (("nope",), "nope"),
        (("analyze", demo_path()), "--out"),
        (("analyze", demo_path(), "--out", __file__), "give --out a folder"),
        (("analyze", demo_path(), "--out", "out", "--model", "absent"), "cannot read the model"),
    ],
)
def test_a_mistake_gets_one_line_and_a_failing_status(in_process, capsys, arguments, cause):
    with pytest.raises(SystemExit) as ended:
        in_process(*arguments)
    status, printed = ended.value.code, capsys.readouterr()
    told = printed.err + (status if isinstance(status, str) else "")
    (line,) = told.replace("This night is simulated.\n", "").splitlines()
    assert status and line.startswith("Error: ") and cause in line and not printed.out


def test_the_status_is_drawn_on_a_windows_code_page_with_labels_as_text(in_process, monkeypatch):
    class Console(io.BytesIO):
        def isatty(self):
            return True

    monkeypatch.setattr(sys, "stdout", io.TextIOWrapper(Console(), "cp1252"))
    monkeypatch.setenv("TERM", "xterm")
    flags = ("--headless", "--speed", "max", "--duration", 45)
    in_process("replay", demo_path(), *flags, "--labels", "C3→\x1b[5m,C4")
    sys.stdout.flush()
    shown = sys.stdout.buffer.getvalue().decode("cp1252")
    assert "µV" in shown and "C3? [5m" in shown and "\x1b[5m" not in shown


def test_each_sound_device_has_a_line_of_its_own(in_process, monkeypatch, capsys):
    monkeypatch.setattr("monitor.audio.card.output_devices", lambda: {0: "Bed 1", 3: "USB\x1b[5m"})
    in_process("sound")
    assert capsys.readouterr().out == "Bed 1\nUSB [5m\n"


def test_help_loads_nothing_heavy():
    done = sleep_monitor("--help", environment={"PYTHONPROFILEIMPORTTIME": "1"})
    assert "analyze" in done.stdout and "typer" in done.stderr
    assert not any(name in done.stderr for name in ("numpy", "PyQt", "pylsl"))


def test_options_override_the_config_file(tmp_path):
    (tmp_path / "lab.toml").write_text('Order = 8\nwindow = 10\n[input]\nunit = "mV"\n')
    settings = options.settings_from(
        {"config": tmp_path / "lab.toml", "order": "AUTO", "rate": 200}
    )
    assert (settings.order, settings.window) == ("auto", 10)
    assert (settings.input.unit, settings.input.rate) == ("mV", 200)


@pytest.mark.parametrize(
    "parameters", [{"order": "six"}, {"order": "0"}, {"window": 0.1}, {"hop": float("nan")}]
)
def test_a_wrong_setting_is_named(parameters):
    with pytest.raises(InputError, match=next(iter(parameters))):
        options.settings_from(parameters)
