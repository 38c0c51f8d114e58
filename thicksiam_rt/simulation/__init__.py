"""Seeded synthetic overhead video with exact truth."""
