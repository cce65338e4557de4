"""The built-in agents. Each is a module here, and a line in `cyquest.builtin`."""
