"""Writing HTML in which text stays text: a plain string is always escaped."""

import json
from collections.abc import Callable, Iterable
from functools import lru_cache
from html import escape
from typing import Any, TypeVar

Method = TypeVar("Method", bound=Callable[..., Any])
_VOID = {"br", "hr", "img", "input"}


class Html(str):
    """Markup that `tag` takes as it is. Wrap only what this package wrote, like `picture.svg`."""


def tag(name: str, /, *children: Any, **attributes: Any) -> Html:
    """An element. Classes follow its name after dots, and `data_x` is the attribute `data-x`.

    Children may be nested in lists. None and False are left out, as children or as attributes.

    >>> tag("p.note", "a < b", [tag("b", 1), None], data_x='"', hidden=True)
    '<p class="note" data-x="&quot;" hidden="">a &lt; b<b>1</b></p>'
    """
    name, written = _opening(name)
    for key, value in attributes.items():
        if value is not None and value is not False:
            written += _attribute(key, "" if value is True else str(value))
    return Html(f"{written}>" if name in _VOID else f"{written}>{_joined(children)}</{name}>")


# A page that plays writes much the same elements in every frame.
@lru_cache(maxsize=256)
def _opening(name: str) -> tuple[str, str]:
    name, _, classes = name.partition(".")
    return name, f'<{name} class="{classes.replace(".", " ")}"' if classes else f"<{name}"


@lru_cache(maxsize=4096)
def _attribute(key: str, value: str) -> str:
    return f' {key.replace("_", "-")}="{escape(value)}"'


def _joined(children: Iterable[Any]) -> str:
    parts: list[str] = []
    for child in children:
        if isinstance(child, str):
            parts.append(child if isinstance(child, Html) else escape(child))
        elif hasattr(child, "__iter__"):
            parts.append(_joined(child))
        elif child is not None and child is not False:
            parts.append(escape(str(child)))
    return "".join(parts)


def action(method: Method) -> Method:
    """Mark a page's method as one that the front end may call."""
    method.is_action = True  # type: ignore[attr-defined]
    return method


def pressable(method: Callable[..., Any], *arguments: Any) -> dict[str, Any]:
    """The attributes with which any element calls `method(*arguments)` on a click or on Enter."""
    call = json.dumps([method.__name__, *arguments])
    return {"data_do": call, "role": "button", "tabindex": 0}


def button(
    label: str, method: Callable[..., Any], *arguments: Any, primary: bool = False, **more: Any
) -> Html:
    """A button that calls `method(*arguments)`. `data_key="ArrowRight"` gives it a key."""
    call = pressable(method, *arguments)["data_do"]
    return tag("button.primary" if primary else "button", label, data_do=call, **more)
