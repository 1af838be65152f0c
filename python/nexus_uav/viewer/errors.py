"""The one error that the writer reports."""


class Failure(Exception):
    def __init__(self, where: object, wrong: str, remedy: str) -> None:
        super().__init__(f"{where}: {wrong}; {remedy}")
