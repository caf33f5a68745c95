"""Cython's command, for builds with bounds checks: it checks every read and write, but not `&view[i]`.

Kernels pass an array as an address and a length, and may take the address of an empty one or of its end.
That reads nothing, and AddressSanitizer checks whatever is later read through the pointer.
"""

from typing import Any

from Cython.Compiler.ExprNodes import AmpersandNode
from Cython.Compiler.Main import setuptools_main

evaluate = AmpersandNode.generate_evaluation_code


def evaluate_unchecked(node: AmpersandNode, code: Any) -> None:
    directives = code.globalstate.directives
    code.globalstate.directives = directives | {"boundscheck": False}
    evaluate(node, code)
    code.globalstate.directives = directives


if __name__ == "__main__":
    AmpersandNode.generate_evaluation_code = evaluate_unchecked
    setuptools_main()
