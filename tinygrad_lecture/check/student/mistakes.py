"""The usual mistakes in a first engine, and what to tell the student about each."""

VALUE = "wrong value"
LOCAL = "wrong local rule"
UPSTREAM = "forgetting the upstream gradient"
ASSIGNING = "assigning instead of adding"
UNLINKED = "operand not recorded"
ORDER = "wrong order"
SEED = "no gradient flows"
EQUAL = "equal nodes taken for one"
CRASH = "crash"
LOOP = "never finishes"
IN_PLACE = "changing a node in place"
MIXTURE = "wrong in combination"
NONE = "no result returned"
PLAIN = "plain number returned"
NO_NUMBER = "not a number"
LACKS = "relying on something missing"
MISSING = "missing"
CONSTRUCTOR = "no leaf from a number"
NOT_FOUND = "not found"

ADVICE = {
    VALUE: "The forward result is wrong, before any gradient is involved.",
    LOCAL: "The gradient is wrong for this operation on its own: check its derivative, and that "
    "the result is given its backward step.",
    UPSTREAM: "It is right as the last operation but not inside an expression: multiply the local "
    "derivative by the result's own gradient.",
    ASSIGNING: "A value that is used twice keeps only one contribution: add to its gradient "
    "with +=, not =.",
    UNLINKED: "The gradient reaches this operation's operand and goes no further: list every "
    "operand among the result's children.",
    ORDER: "Each node must pass its gradient on exactly once, after all the nodes that use it: "
    "sort the graph topologically and walk it from the output back. If you do, see that each "
    "step is stored on the result, and not on an operand.",
    SEED: "Every gradient stays 0: set the output's gradient to 1, then run each node's step.",
    EQUAL: "Two nodes with the same data are still two nodes: tell them apart by identity.",
    CRASH: "This raises an exception.",
    LOOP: "This was stopped after running far too long: look for a loop that cannot end.",
    IN_PLACE: "The augmented assignment leaves the graph behind: return a new node, or delete that "
    "method and Python will use the plain operator.",
    MIXTURE: "Each operation is right on its own, but not this combination: look for state that "
    "they share, or data changed in place.",
    NONE: "The operation gives None: end it with `return`, in every branch.",
    PLAIN: "The result is a plain number, so it has left the graph: return a new node.",
    NO_NUMBER: "This should be a plain number: compute it from the operands' numbers, as in "
    "`other.{data}`, and not from the nodes themselves.",
    LACKS: "It needs {lacks}, which the class does not have: add that, or do without it.",
    MISSING: "This operation is required, and is not written yet.",
    CONSTRUCTOR: "The class must make a variable from one number, with no other argument.",
    NOT_FOUND: "The class has no {part}. If it goes by another name, say so: "
    'names={{"{part}": "NAME"}} in Python, or --names {part}=NAME on the command line.',
}
