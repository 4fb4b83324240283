//! A venv in use: its activation scripts, its commands, and a project that has been moved.
