"""Wieting and Kiela's grids, tables and published figures."""
