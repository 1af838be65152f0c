"""The one error that the writer reports."""


class Failure(Exception):
    def __init__(self, where: object, wrong: str, remedy: str) -> None:
        super().__init__(f"{where}: {wrong}; {remedy}")


def check_version(where: object, what: str, found: int, known: int) -> None:
    if found != known:
        raise Failure(where, f"the version of its {what} is {found}, and this nexus reads {known}", "upgrade nexus")
