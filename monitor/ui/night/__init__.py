"""The page that monitors a night, a module per panel."""
