"""Keeps an average over some of MTEB's tasks from passing for that benchmark's mean."""

from untrained.auditing.sections.section import Section
from untrained.results.entries import unlike_mtebs_mean

SECTION = Section(sentences=lambda audit: unlike_mtebs_mean(audit.gains["task"].unique()))
