"""Reading and writing recordings, hypnograms and reports."""
