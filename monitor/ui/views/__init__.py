"""The tabs that show the models at work, and the vitals label."""
