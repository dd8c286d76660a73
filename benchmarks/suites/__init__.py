"""The problems of each track."""
