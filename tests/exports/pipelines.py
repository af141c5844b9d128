"""What our own interpreters of SPL and KQL share: tokens, expressions, and logic with three values.

They stand in for engines that cannot be installed, follow their manuals, and know only what we write.
"""

import operator
from collections import defaultdict

ARITHMETIC = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": operator.truediv,
    "%": operator.mod,
}
ORDERS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}


class Tokens:
    """The tokens of a text, each with its kind: the name of the group of the pattern that it matches."""

    def __init__(self, pattern, text, levels, atom):
        self.levels = levels  # the infix operators, the loosest first
        self.atom = atom  # reads a literal, a name or a prefix operator
        self.left = []
        place = 0
        while place < len(text):
            found = pattern.match(text, place)
            assert found, text[place:]
            if found.lastgroup:
                self.left.append((found.lastgroup, found[0]))
            place = found.end()

    def peek(self, ahead=0):
        return self.left[ahead][1] if ahead < len(self.left) else None

    def pop(self):
        return self.left.pop(0)

    def take(self, text):
        return self.peek() == text and bool(self.pop())

    def expect(self, text):
        assert self.take(text), (text, self.left[:5])

    def at_end(self):
        return self.peek() in ("|", None)

    def listed(self, read):
        items = [read()]
        while self.take(","):
            items.append(read())
        return items

    def arguments(self):
        self.expect("(")
        found = [] if self.peek() == ")" else self.listed(self.expression)
        self.expect(")")
        return found

    def expression(self, level=0):
        """Return a tuple of an operator or a function, and its arguments."""
        if level == len(self.levels):
            return self._operand()
        left = self.expression(level + 1)
        while self.peek() in self.levels[level]:
            sign = self.pop()[1]
            left = (sign, left, *(self.arguments() if sign == "in" else [self.expression(level + 1)]))
        return left

    def _operand(self):
        if self.peek() == "(":
            (inner,) = self.arguments()
            return inner
        if self.take("-"):
            return ("-", ("literal", 0), self._operand())
        return self.atom(self)


def both(left, right):
    return False if left is False or right is False else left and right


def either(left, right):
    return True if left or right else None if None in (left, right) else False


def strict(function):
    """Return the function, but null if any argument is."""
    return lambda *values: None if None in values else function(*values)


def first_case(*values):
    """Return the value after the first test that is true, or else any odd last argument."""
    chosen = [value for test, value in zip(values[::2], values[1::2], strict=False) if test is True]
    return chosen[0] if chosen else values[-1] if len(values) % 2 else None


def grouped(rows, keys):
    groups = defaultdict(list)
    for row in rows:
        groups[tuple(row.get(key) for key in keys)].append(row)
    return groups


def key_names(aggregation):
    return [key.name for key in (*aggregation.keys, aggregation.window) if key]
