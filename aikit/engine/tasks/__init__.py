"""What every task runs on. The forms of task themselves are in `aikit.tasks`."""
