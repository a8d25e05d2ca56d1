"""Small generated tasks in the real tasks' file formats, with word vectors to match."""

from untrained.tasks.demo.embedding import EMBEDDING_RECIPES
from untrained.tasks.demo.recipes import RECIPES
from untrained.tasks.demo.writing import demo_data_folder, demo_embedding_folder, demo_vectors_file

DEMO_TASKS = tuple(RECIPES)
EMBEDDING_DEMO_TASKS = tuple(EMBEDDING_RECIPES)

__all__ = [
    "DEMO_TASKS",
    "EMBEDDING_DEMO_TASKS",
    "demo_data_folder",
    "demo_embedding_folder",
    "demo_vectors_file",
]
