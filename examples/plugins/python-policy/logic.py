"""What needs no host, and so can be tested without one."""


def mentions(name: str, word: str) -> bool:
    return word.casefold() in name.casefold()
