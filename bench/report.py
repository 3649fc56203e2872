"""Prints a figure beside its target."""


def report(what: str, figure: float, at_least: float | None = None, at_most: float | None = None) -> None:
    verdict = ""
    if at_least is not None:
        verdict = f"  (target: at least {at_least:g}: {'met' if figure >= at_least else 'MISSED'})"
    if at_most is not None:
        verdict = f"  (target: at most {at_most:g}: {'met' if figure <= at_most else 'MISSED'})"
    print(f"    {what} {figure:.2f}{verdict}", flush=True)
