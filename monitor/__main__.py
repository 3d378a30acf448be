"""Lets `python -m monitor` stand for `sleep-monitor`."""

from monitor.cli.main import main

if __name__ == "__main__":
    main()
