"""EDF, EDF+ and BDF: reading and export."""
