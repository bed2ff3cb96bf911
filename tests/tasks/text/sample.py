"""Small corpora."""

import numpy as np

TEXTS = [
    "The keeper saved a late penalty.",
    "A header won the match in extra time!",
    "The striker missed the goal, and the match was lost.",
    "Simmer the onions in butter.",
    "Bake the bread until the crust is brown.",
    "Whisk eggs, butter and crème fraîche.",
    "明天有大雨",
    "Heavy rain and wind tomorrow.",
    "Завтра дождь и ветер",
]
LABELS = ["sport"] * 3 + ["food"] * 3 + ["weather"] * 3
NEW, EXPECTED = ["a penalty goal", "BREAD with butter", "大雨", "дождь"], ["sport", "food", "weather", "weather"]


def topics(size, n_classes, seed=0):
    """Documents of ten words, of which about half come from their class's own five."""
    random = np.random.RandomState(seed)
    classes = np.arange(size) % n_classes
    own = 5 * classes[:, None] + random.randint(5, size=(size, 10))
    words = np.where(random.rand(size, 10) < 0.5, own, random.randint(5 * n_classes, size=(size, 10)))
    return [" ".join(f"w{word}" for word in row) for row in words], classes
