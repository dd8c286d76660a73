"""The record of a study: its goals, its trials and their scores."""
