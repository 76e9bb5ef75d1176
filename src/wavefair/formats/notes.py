"""What was merged, dropped, assumed or left unread in the file that is being read."""

from contextvars import ContextVar

from wavefair.core.words import listed


class Notes:
    def __init__(self) -> None:
        self.texts: dict[str, None] = {}
        self.used: set[str] = set()
        self.unread: dict[str, str] = {}
        """Columns, each with the role that it resembles, if any."""

    def take(self) -> tuple[str, ...]:
        """Return the notes so far, and forget them."""
        unread = {name: role for name, role in self.unread.items() if name not in self.used}
        texts = list(self.texts) + [
            f"Left out {name!r}. If it holds the {role}, pass `column='{role}={name}'`."
            for name, role in unread.items()
            if role
        ]
        others = [repr(name) for name, role in unread.items() if name and not role]
        if others:
            names = listed(others[:8], len(others))
            texts.append(f"Left out {names}. To give a column a role, pass `column='ROLE=NAME'`.")
        self.texts = {}
        self.unread = {}
        return tuple(texts)


NOTES: ContextVar[Notes] = ContextVar("notes")


def note(text: str) -> None:
    NOTES.get(Notes()).texts[text] = None


def use(*columns: str) -> None:
    NOTES.get(Notes()).used.update(columns)


def pass_over(column: str, role: str = "") -> None:
    unread = NOTES.get(Notes()).unread
    unread[column] = unread.get(column) or role
