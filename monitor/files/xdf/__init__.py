"""XDF: the monitor's own recordings, and LabRecorder's."""
