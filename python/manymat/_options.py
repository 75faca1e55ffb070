"""The options that several ops share, as the compiled module takes them."""

from typing import Any, Literal

Transpose = Literal[0, 1, 2, "N", "T", "C"]
Assumption = Literal["gen", "pos"]

_TRANSPOSES: dict[object, int] = {0: 0, 1: 1, 2: 2, "N": 0, "T": 1, "C": 2}


def transpose_number(op: str, trans: Transpose) -> int:
    try:
        return _TRANSPOSES[trans]
    except (KeyError, TypeError):
        raise ValueError(
            f"{op}: expected trans to be 0, 1, 2, 'N', 'T' or 'C', got {trans!r}"
        ) from None


def is_positive(assume_a: Assumption) -> bool:
    if not isinstance(assume_a, str) or assume_a not in ("gen", "pos"):
        raise ValueError(f"solve: expected assume_a to be 'gen' or 'pos', got {assume_a!r}")
    return assume_a == "pos"


def lu_and_pivots(factors: Any) -> tuple[Any, Any]:
    if not isinstance(factors, tuple | list) or len(factors) != 2:
        raise TypeError(
            f"lu_solve: expected factors to be (lu, pivots), got {type(factors).__name__}"
        )
    return factors[0], factors[1]
