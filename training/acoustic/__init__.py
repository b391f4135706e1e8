"""Training of the streaming CTC acoustic models. README.md has the commands."""
