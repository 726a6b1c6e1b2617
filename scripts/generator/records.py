"""Loops in which each iteration has a short row or a struct of its own, and touches all of it or a part."""

from .draw import Draw
from .scope import Scope


def records(scope: Scope) -> str:
    draw = scope.draw
    scope.topics.update(["passes", "records"])
    element, length = (
        draw.pick(["unsigned", "unsigned", "unsigned long"]),
        draw.pick([3, 5, 9, 4, 2, 15, 16, 24, 31, 40]),
    )
    width, is_struct = draw.pick([str(length), str(length), "m"]), draw.one_in(3)
    if is_struct:
        width, kind = str(length), f"struct {{ {element} head, rest[{length - 1}]; }}"
    else:
        kind = element

    def at(array: str, column: str) -> str:
        if not is_struct:
            return draw.pick([f"{array}[i * {width} + {column}]", f"({array} + {width} * i)[{column}]"])
        return f"{array}[i].head" if column == "0" else f"{array}[i].rest[{column} - 1]"

    def sweep() -> str:
        """Statements for the first column and a loop over the others, or one loop over all."""
        form = statement(draw)
        start, end = int(is_struct or draw.one_in(3)), draw.pick([width] * 8 + [f"{width} - 1"])
        header = draw.pick([f"int j = {start}; j < {end}; j++"] * 5 + [f"int j = {end} - 1; j >= {start}; j--"])
        first, others = (
            form.format(own=at("to", column), given=at("from", column), mirror=at("to", mirror))
            for column, mirror in [("0", "0"), ("j", f"{width} - {1 - start} - j")]
        )
        return f"{first * (start and not draw.one_in(8))}\nfor ({header}) {{ {others} }}"

    body = "\n".join(sweep() for _ in range(draw.between(1, 3)))
    if draw.one_in(4):
        # A loop that reads the row in each of its turns, if it has any.
        start, given = int(is_struct), at("from", "j")
        turn = f"for (int j = {start}; j < {width}; j++) sum = sum * 3 + ({given} ^ turn);"
        body = f"for (int turn = 0; turn < {draw.pick(['4', 'turns', 'turns'])}; turn++) {{ {turn} }}\n"
        body += draw.maybe(2, sweep())
    count, shift = draw.pick([700, 513, 2100, 9]), draw.below(3)
    counter, start = draw.pick(["int", "int", "long"]), draw.below(2)
    clause, loops, index = "", f"for ({counter} i = {start}; i < count; i++)", ""
    if draw.one_in(3):
        clause, index = draw.maybe(2, " collapse(2)"), f"const {counter} i = y * (count / 3) + x;"
        loops = f"for (int y = 0; y < 3; y++)\nfor ({counter} x = {start}; x < count / 3; x++)"
    return f"""\
typedef {kind} record;
m = {length};
const int turns = {draw.pick([5, 3, 2, 0])} * m / {length};
const int count = {count}, each = {1 if is_struct else length}, all = 2 * count * each + 2;
record *block = malloc(all * sizeof *block), *to = block + {shift};
record *from = {draw.pick(["to + count * each"] * 4 + ["to"])};
{element} total = 0;
for (size_t e = 0; e < all * sizeof *block; e++) ((unsigned char *)block)[e] = e * e % 251;
#pragma omp target data map(block[:all])
#pragma omp target teams distribute parallel for reduction(+: total){clause}
{loops} {{
{index}
{element} sum = i;
{body}
total += sum;
}}
note_bytes(block, all * sizeof *block), note_bytes(&total, sizeof total), free(block);"""


def statement(draw: Draw) -> str:
    forms = ["{own} = sum = sum * 3 + {given};", "sum = sum * 5 + {own};", "sum += {given};", "{own} += sum++;"]
    return draw.pick(
        [*forms, *forms, "if (sum++ % 3) {own} = 7;", "if (sum % 3) sum += {given};", "{own} = sum++; sum += {mirror};"]
    )
