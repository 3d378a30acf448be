"""The Review page, on which a person checks and corrects a night."""
