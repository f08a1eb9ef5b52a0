"""Changes of state. Python plans each one once, as a script that compiled code then replays."""
