"""Beds that a ward hears over LSL."""

from contextlib import closing, contextmanager

from monitor.lsl.beds import BedOutlet
from monitor.lsl.discovery import Discovery
from monitor.session.opening import Live, open_night
from monitor.session.ward.watch import Ward
from tests.lsl.senders import Sender, reach, wait_for


@contextmanager
def monitored(live, **options):
    session = open_night(live, **options)
    session.start()
    try:
        yield session
    finally:
        session.stop()
        session.wait()


def reports(ward, name):
    return {bed.report.name: bed.report for bed in ward.beds() if name in bed.report.name}


def test_another_computer_sees_only_published_beds_and_no_participant(name, unhurried, tmp_path):
    sender = Sender(name, channels=[{"label": "C3", "unit": "uV"}])
    with (
        monitored(Live([name], participant="P07", bed=f"{name} A"), publish=True) as published,
        monitored(Live([name], participant="P08", bed=f"{name} B")) as private,
    ):
        wait_for(lambda: published.source.device[1] and private.source.device[1])
        sender.noise(65)
        reach(published, 65)
        with closing(Ward()) as here, closing(Ward(tmp_path)) as there:
            wait_for(lambda: [r.state for r in reports(there, name).values()] == ["stalled"])
            far, near = reports(there, name)[f"{name} A"], reports(here, name)
            assert (len(far.hypnogram), far.stage, far.recording) == (2, None, "on")
            assert [alarm.title for alarm in far.alarms if alarm.holds][-1] == "Signal lost"
            assert "P07" not in repr(far)
            assert [report.participant for report in near.values()] == ["P07", "P08"]
            assert not any(bed.file for bed in there.beds())
            with closing(Discovery(results=True)) as search:
                wait_for(lambda: any(far.id in each.source_id for each in search.streams()))
                assert near[f"{name} B"].id not in repr(search.streams())
            published.stop()
            wait_for(lambda: reports(there, name)[f"{name} A"].state == "ended")


def test_a_night_that_had_no_signal_does_not_claim_a_recording(name):
    with monitored(Live([name])) as session:
        pass
    with closing(Ward(network=False)) as ward:
        assert wait_for(lambda: reports(ward, name))[name].recording == "not saved"
    assert session.source.recording_path is None


def test_a_published_report_that_cannot_be_read_is_named(tmp_path):
    with closing(BedOutlet("0" * 16)) as outlet, closing(Ward(tmp_path)) as ward:
        wait_for(lambda: outlet.send(b'{"version": 99}') or "format 99" in str(ward.problems))
