"""What everything else stands on: errors, settings, processes, the host and logged steps."""
