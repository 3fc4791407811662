"""Calls from one kernel to another by address.

A kernel that names its callee is compiled anew for each one, with all the callee's code inside it. One that
takes an address is compiled once, which takes seconds off the first start.
"""

from typing import Any

from numba import typeof, types
from numba.extending import intrinsic

from monitor.jit.plain import twin


@twin(lambda function, *_examples: function)
def address_of(function: Any, *examples: object) -> int:
    """Where the kernel `function` begins, compiled for arguments of the examples' types."""
    signature = tuple(map(typeof, examples))
    function.compile(signature)
    compiled = function.overloads[signature]
    return compiled.library.get_pointer_to_function(compiled.fndesc.llvm_func_name)


@twin(lambda function, *_examples: function)
def entry_of(function: Any, *examples: object) -> Any:
    """The compiled function itself: Numba's choice of one by the arguments' types takes as long as a call."""
    return function.compile(tuple(map(typeof, examples)))


@twin(lambda function, arguments: function(*arguments))
@intrinsic
def call(_context: Any, address: Any, arguments: Any) -> Any:
    """Call what `address_of` found, with a tuple of the examples' types. It returns and raises nothing."""

    def generate(context: Any, builder: Any, _signature: Any, values: Any) -> None:
        kind = context.call_conv.get_function_type(types.none, arguments.types)
        unpacked = [builder.extract_value(values[1], position) for position in range(len(arguments))]
        callee = builder.inttoptr(values[0], kind.as_pointer())
        context.call_conv.call_function(builder, callee, types.none, arguments.types, unpacked)

    return types.none(address, arguments), generate
