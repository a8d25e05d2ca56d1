"""Small generated tasks in SentEval's file formats, with word vectors to match."""

from untrained.tasks.demo.recipes import RECIPES
from untrained.tasks.demo.writing import demo_data_folder, demo_vectors_file

DEMO_TASKS = tuple(RECIPES)

__all__ = ["DEMO_TASKS", "demo_data_folder", "demo_vectors_file"]
