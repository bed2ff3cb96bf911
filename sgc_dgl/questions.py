"""What input cannot settle is asked. A question carries its answers as data, so each interface can spell them."""

from collections.abc import Callable

Speller = Callable[[str, object], str]


class Choice:
    """Keywords of `read_graph` that answer a question, and `when` they are right. `...` stands for any value."""

    def __init__(self, when: str = "", /, **keywords: object) -> None:
        self.when, self.keywords = when, keywords

    def spelt(self, spell: Speller) -> str:
        return " ".join([*(spell(name, value) for name, value in self.keywords.items()), self.when]).strip()


def as_keyword(name: str, value: object) -> str:
    return f"`{name}=`" if value is ... else f"`{name}={value!r}`"


class Advice(str):
    """A remark, and the choices that follow from it. As a string, it spells those as keywords."""

    remark: str
    choices: tuple[Choice, ...]

    def __new__(cls, remark: str, *choices: Choice) -> "Advice":
        advice = super().__new__(cls, _sentence(remark, choices, as_keyword))
        advice.remark, advice.choices = remark, choices
        return advice

    def spelt(self, spell: Speller) -> str:
        return _sentence(self.remark, self.choices, spell)


class Question(ValueError):
    """A `ValueError` for input that cannot be read until it is corrected, or until a choice is made.

    Args:
        problem: What is in doubt.
        *choices: The answers. Each has the `keywords` to pass, and says `when` they are right.
        cell: The text in doubt, if it is one cell's.

    Examples:
        >>> import pandas as pd
        >>> from sgc_dgl.tables import Question, read_graph
        >>> try:
        ...     read_graph(pd.DataFrame({"source": ["a", "b"], "target": ["b", "a"], "weight": [1, 2]}))
        ... except Question as question:
        ...     print([choice.keywords for choice in question.choices])
        [{'sum_weights': True}, {'directed': True}]
    """

    def __init__(self, problem: str, *choices: Choice, cell: str | None = None) -> None:
        self.advice = Advice(problem, *choices)
        super().__init__(self.advice)
        self.problem, self.choices, self.cell = problem, choices, cell


def _sentence(remark: str, choices: tuple[Choice, ...], spell: Speller) -> str:
    answers = ", or ".join(choice.spelt(spell) for choice in choices)
    return f"{remark} Pass {answers}." if choices else remark
