"""How people and programs write numbers, times and durations: one grammar for each."""
