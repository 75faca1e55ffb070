"""Calls from users' reports, and others of their kind."""

from dataclasses import dataclass

Shape = tuple[int, ...]


@dataclass(frozen=True)
class Workload:
    name: str
    op: str
    type: str
    shapes: tuple[Shape, ...]  # Members repeat along the last batch axis.
    against_closed_form: bool = False


WORKLOADS = (
    Workload("per-pixel", "solve", "float32", ((86268, 3, 3), (86268, 3, 1))),
    Workload("per-pixel", "inv", "float32", ((153531, 4, 4),)),
    Workload("microphones", "inv", "complex64", ((100000, 4, 4),)),
    Workload("microphones", "solve", "complex64", ((2, 129, 4, 4), (2, 129, 4, 1))),
    Workload("monte-carlo", "det", "float32", ((1500000, 20, 20),)),
    Workload("monte-carlo", "slogdet", "float64", ((4096, 2, 2),)),
    Workload("tiny-products", "matmul", "float16", ((500000, 8, 8),) * 2),
    Workload("tiny-products", "matmul", "float16", ((500000, 16, 16),) * 2),
    Workload("tiny-products", "matmul", "float32", ((12, 1, 3, 3), (12, 6416667, 3, 1))),
    Workload("shared-matrix", "solve", "float32", ((1, 8, 8), (500000, 8, 1))),
    Workload("shared-matrix", "solve", "float32", ((1, 8, 8), (1, 8, 500000))),
    Workload("shared-matrix", "solve", "float64", ((1, 24, 24), (500000, 24, 1))),
    Workload("skinny", "matmul", "float32", ((200000, 16, 16), (200000, 16, 1))),
    Workload("skinny", "matmul", "float32", ((200000, 16, 1), (200000, 1, 16))),
    Workload("skinny", "matmul", "float32", ((8, 1000000, 4), (8, 4, 3))),
    Workload("skinny", "matmul", "float32", ((2000, 1, 4, 4), (1, 2000, 4, 4))),
    Workload("skinny", "vecdot", "float32", ((10000000, 3),) * 2),
    Workload("skinny", "vecdot", "complex64", ((100000, 200),) * 2),
    *(
        Workload("robots", "solve_pos", "float32", ((count, n, n), (count, n, 1)))
        for count, n in ((8192, 48), (8192, 96), (1024, 159), (1024, 318))
    ),
    Workload("attention", "unit_trsm", "float32", ((16384, 64, 64),) * 2),
    *(
        Workload("optimisers", "qr", "float32", (shape,))
        for shape in ((40, 176, 176), (640, 512, 512), (10000, 256, 32))
    ),
    Workload("filters", "cholesky", "float32", ((10, 16, 16),)),
    Workload("filters", "cholesky", "float32", ((12, 130, 130),)),
    Workload("factor-once", "lu_solve", "complex128", ((384, 140, 140), (384, 140, 1))),
    Workload("factor-once", "lu", "float64", ((2553, 24, 24),)),
    *(
        Workload("closed-form", op, "float32", ((count, n, n), (count, n, 1))[:arrays], True)
        for op, arrays in (("solve", 2), ("inv", 1))
        for n, count in ((3, 8000000), (4, 4000000))
    ),
)


NAMES = tuple(dict.fromkeys(workload.name for workload in WORKLOADS))
