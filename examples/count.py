"""Counts a block of Python: what each element of a sorted list costs.

    pip install bindings/python
"""

import hptop

ELEMENTS = 200_000

with hptop.Counters() as counters:
    ordered = sorted(str(number) for number in range(ELEMENTS))

print(counters.report(operations=len(ordered)), end="")
print(counters["page-faults"], "page faults in all")
