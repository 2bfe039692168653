"""The jobs that read stored runs and quiz files, and ask no player."""
