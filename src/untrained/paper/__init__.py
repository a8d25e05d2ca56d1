"""Wieting and Kiela (2019): their grids, tables and published figures."""
