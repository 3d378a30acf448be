"""What people change in a night, kept in files beside its recording."""
