"""How any stage of compiling says no."""


class Untraceable(BaseException):
    """This job must run on the plain path. The message says why, and ends up in the history.

    It passes through other code, so it is not an `Exception`, which that code might catch.
    """


RANDOM = "draws random numbers"


def refusal(what: str) -> Untraceable:
    """The refusal of code that does `what`."""
    return Untraceable(f"the model or the loss {what}")


def unseen(thing: object) -> Untraceable:
    """The refusal of code that uses something, such as an iterator, that cannot be looked into."""
    name = f"{type(thing).__module__}.{type(thing).__qualname__}"
    return refusal(f"uses a {name.removeprefix('builtins.')}, whose state cannot be seen")
